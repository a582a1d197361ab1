package instruction

import "github.com/throughline-engine/throughline/npcai"

// maxFlight is how many seconds a projectile may take.
const maxFlight = 120

// A flight is a projectile's path from the origin.
type flight struct {
	launch        npcai.Vec
	gravity, time float64
}

func (f flight) at(time float64) npcai.Vec {
	return f.launch.Scale(time).Sub(npcai.Vec{Z: f.gravity * time * time / 2})
}

// intercept finds the flight that meets a target at offset d with velocity v. That is
// at a time t when |d + vt + gt²/2| = speed × t, which squared is a quartic in t.
func intercept(d, v npcai.Vec, s *npcai.Settings, mode BallisticMode) (flight, bool) {
	gravity := max(s.Gravity, 0)
	a := npcai.Vec{Z: gravity / 2}
	times, n := polynomial{
		d.Dot(d), 2 * d.Dot(v), v.Dot(v) + 2*d.Dot(a) - s.ProjectileSpeed*s.ProjectileSpeed, 2 * v.Dot(a), a.Dot(a),
	}.roots(4)
	if n == 0 {
		return flight{}, false
	}
	t := times[0]
	if mode == Long {
		t = times[n-1]
	}
	return flight{launch: d.Scale(1 / t).Add(v).Add(a.Scale(t)), gravity: gravity, time: t}, true
}

// A polynomial has its constant first.
type polynomial [5]float64

func (p polynomial) negative(x float64) bool { return p[0]+x*(p[1]+x*(p[2]+x*(p[3]+x*p[4]))) < 0 }

// roots returns, in order, where p changes sign up to maxFlight. It does so at most
// once between two roots of its derivative, so bisection misses none.
func (p polynomial) roots(degree int) (roots [4]float64, n int) {
	if degree == 0 {
		return roots, 0
	}
	turns, count := polynomial{p[1], 2 * p[2], 3 * p[3], 4 * p[4]}.roots(degree - 1)
	turns[count] = maxFlight
	from := 0.0
	for _, to := range turns[:count+1] {
		if low, high, below := from, to, p.negative(from); below != p.negative(to) {
			for range 40 {
				if middle := (low + high) / 2; p.negative(middle) == below {
					low = middle
				} else {
					high = middle
				}
			}
			roots[n] = high
			n++
		}
		from = to
	}
	return roots, n
}

// grazes reports whether the flight passes within clearance of a point that is
// neither behind its start nor beyond its end.
func (f flight) grazes(p npcai.Vec, clearance float64) bool {
	const chords = 16
	var from npcai.Vec
	for i := 1; i <= chords; i++ {
		to := f.at(f.time * float64(i) / chords)
		chord := to.Sub(from)
		along := p.Sub(from).Dot(chord) / chord.Dot(chord)
		switch {
		case along <= 0 && i == 1, along > 1 && i == chords:
		case along > 1 && p.Sub(to).Dot(f.at(f.time*float64(i+1)/chords).Sub(to)) > 0: // The next chord is nearer.
		case along <= 0 && p.Sub(from).Dot(from.Sub(f.at(f.time*float64(i-2)/chords))) < 0: // The last chord was nearer.
		case p.Distance(from.Add(chord.Scale(min(max(along, 0), 1)))) < clearance:
			return true
		}
		from = to
	}
	return false
}
