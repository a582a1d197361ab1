package partition

import "time"

// loadsBetweenEvictions is how many owners may be loaded before an eviction comes early.
const loadsBetweenEvictions = 500_000

// An eviction drops idle owners from memory at a deadline, or once there are more than a number.
type eviction struct {
	at    time.Duration
	above int
}

func (e *eviction) advance(p *Partition) {
	due := p.reached(e.at)
	if due || p.world.Loaded() > e.above {
		e.above = p.world.Evict() + loadsBetweenEvictions
	}
	if due {
		e.at = p.after(p.cfg.IdleAfter)
		p.reached(e.at)
	}
}
