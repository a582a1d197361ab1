package threat

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// A Leash limits a fight. With a Distance, a Time or an Unreachable, a mob evades when it passes that limit, and
// also when its fight ends: it goes home, takes no threat on the way, and has the game heal it.
type Leash struct {
	// Distance is how far from home a fight may take it. The default, zero, is no limit.
	Distance float64
	// Time is how long a fight may keep it further than Area from home, however often it is
	// hit. The default, zero, is no limit. Area is at least Walk.NearSpawn.
	Time time.Duration
	Area float64
	// Unreachable is how long it goes on after a chase has failed, if it lands no blow. The
	// default, zero, takes no notice of failed chases.
	Unreachable time.Duration
	// Return is how long an evade may take before the game is asked to put the mob home: 30 s.
	Return time.Duration
}

var _ npcai.Evader = (*mind)(nil)

func (m *mind) Evading() bool { return m.Phase == Evading }

// hasHome is false while a quest, a master or a caster decides where the NPC belongs.
func (r *rules) hasHome(n *npcai.NPC) bool { return r.Service.Lord == Nobody && !n.Claimed() }

// mayEvade is false for a pushed brain, whose time could run out before the heal.
func (r *rules) mayEvade(n *npcai.NPC) bool { return r.hasHome(n) && !n.Pushed() }

func (r *rules) leashed(n *npcai.NPC) bool {
	return (r.Leash.Distance > 0 || r.Leash.Time > 0 || r.Leash.Unreachable > 0) && r.mayEvade(n)
}

// leashBroken returns which limit the fight has passed, or "". It also starts and stops the clock of Leash.Time.
func (m *mind) leashBroken(n *npcai.NPC) (reason string) {
	leash, notes := &m.rules.Leash, m.notes()
	// The target must have failed since the clock started, or the mob may be on its way to one that it can reach.
	if until := notes.StuckUntil; until != 0 && n.Now() >= until && notes.Blocked[n.Target()] >= until {
		return fmt.Sprintf("it cannot reach %s", n.Target())
	}
	if !m.rules.leashed(n) {
		return ""
	}
	switch pos := n.Body().Pos; {
	case m.beyondLeash(n, pos):
		return fmt.Sprintf("it is %.0f from home, and its leash is %g", m.fromHome(n, pos), leash.Distance)
	case leash.Time == 0 || m.fromHome(n, pos) <= max(leash.Area, m.rules.Walk.NearSpawn):
		if notes.AwayUntil != 0 {
			m.note(n).AwayUntil = 0
		}
	case notes.AwayUntil == 0:
		m.note(n).AwayUntil = n.Now() + leash.Time
	case n.Now() >= notes.AwayUntil:
		return fmt.Sprintf("it has been away from home for %v", leash.Time)
	}
	return ""
}

func (m *mind) beyondLeash(n *npcai.NPC, p npcai.Vec) bool {
	limit := m.rules.Leash.Distance
	return limit > 0 && m.rules.mayEvade(n) && m.fromHome(n, p) > limit
}

// fromHome returns how far a point is from home, which for a patrol is the leg that it is walking.
func (m *mind) fromHome(n *npcai.NPC, p npcai.Vec) float64 {
	from, to := m.leg(n)
	distance := fromSegment(p, from, to)
	if m.Waypoint == 0 && patrols(n) { // It may still be on its way from the spawn.
		distance = min(distance, fromSegment(p, n.Spawn().Pos, to))
	}
	return distance
}

// leg returns the waypoints behind and ahead of a patrol. For any other mob, both are its home.
func (m *mind) leg(n *npcai.NPC) (from, to npcai.Vec) {
	if path := n.Spawn().Path; patrols(n) {
		return path[(int(m.Waypoint)+len(path)-1)%len(path)], path[m.Waypoint]
	}
	return home(n), home(n)
}

func fromSegment(p, a, b npcai.Vec) float64 {
	way := b.Sub(a)
	if squared := way.Dot(way); squared > 0 {
		a = a.Add(way.Scale(min(max(p.Sub(a).Dot(way)/squared, 0), 1)))
	}
	return p.Distance(a)
}

// nearestHome returns the nearer end of the leg. A point along it would be nearer still, but only a waypoint
// is known to be a place where a body can stand.
func (m *mind) nearestHome(n *npcai.NPC) npcai.Vec {
	from, to := m.leg(n)
	if pos := n.Body().Pos; pos.Distance(from) < pos.Distance(to) {
		return from
	}
	return to
}

// endFight follows a fight that is won, or has died down.
func (m *mind) endFight(n *npcai.NPC, reason string) {
	if m.rules.leashed(n) {
		m.giveUp(n, reason)
	} else {
		m.stopFighting(n, reason)
	}
}

// giveUp begins an evade, or else only ends the fight.
func (m *mind) giveUp(n *npcai.NPC, reason string) {
	switch {
	case m.Phase == Passive || m.Phase == Evading:
		return
	case m.rules.mayEvade(n):
		m.enter(n, Evading, reason)
	default:
		m.stopFighting(n, reason)
	}
	n.Wake()
}

func (m *mind) stopFighting(n *npcai.NPC, reason string) {
	m.standDown(n, reason)
	if n.Stop(); m.rules.isPet() {
		m.walkAsOrdered(n)
	}
}

func (m *mind) beginEvade(n *npcai.NPC) {
	notes := m.note(n)
	notes.Goal, notes.Until = new(m.nearestHome(n)), n.Now()+m.rules.Leash.Return
	n.Stop()
}

func (m *mind) evadeGoal(n *npcai.NPC) npcai.Vec {
	if goal := m.notes().Goal; goal != nil {
		return *goal
	}
	return m.nearestHome(n) // A migration has set the state.
}

func (m *mind) walkHome(n *npcai.NPC) {
	move := npcai.Move(m.evadeGoal(n), m.rules.Walk.ReturnSpeed)
	move.With = `{"evade":true}`
	n.SetBody(move)
}

func (m *mind) endEvadeIfDue(n *npcai.NPC) {
	switch {
	case n.Claimed():
		m.endEvade(n, "a quest claimed it")
	case m.rules.near(n, m.evadeGoal(n)):
		m.endEvade(n, "it is home")
	case n.Now() >= m.notes().Until:
		m.endEvade(n, "the way home took too long")
	}
}

// endEvade is the only way out of an evade. The reset is committed with the change of state, so a crash
// keeps both or neither.
func (m *mind) endEvade(n *npcai.NPC, reason string) {
	if goal := m.evadeGoal(n); m.rules.near(n, goal) || n.Claimed() {
		n.Reset(nil)
	} else {
		n.Reset(&goal)
	}
	n.Stop()
	m.Settled = true
	m.standDown(n, reason)
}

// chaseFailed notes that the game has found no way to the target.
func (m *mind) chaseFailed(n *npcai.NPC) {
	if m.rules.Leash.Unreachable == 0 || n.Target() == "" {
		return
	}
	notes, until := m.note(n), n.Now()+m.rules.Leash.Unreachable
	setDeadline(&notes.Blocked, n.Target(), until)
	if notes.StuckUntil == 0 {
		notes.StuckUntil = until
	}
	n.Wake()
}

// landedBlow shows that an entity can be reached, and that the fight is not stuck.
func (m *mind) landedBlow(n *npcai.NPC, id string) {
	m.Fought = n.Now()
	if n.Touch(); m.Notes != nil {
		m.Notes.StuckUntil = 0
		delete(m.Notes.Blocked, id)
	}
}
