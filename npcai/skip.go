package npcai

import (
	"math/bits"
	"time"
)

// SkipUntil, called in Think, says that this think has changed nothing in the mind, and that each one before
// the deadline would go the same way, given the same answers from the NPC's own methods. The zone then skips
// those thinks, until an event comes, or the NPC or an entity that it looked for changes. It skips none after a
// think that did anything through the NPC, or drew a random number. It does not follow what a think learns
// through another NPC.
func (n *NPC) SkipUntil(deadline time.Duration) {
	if d := &n.zone.minds; d.running.npc == n {
		d.inputs.repeats = true
		d.inputs.expire(deadline)
	}
}

// endSkip has the NPC's next think run. A think that is under way is not one to repeat either.
func (n *NPC) endSkip() { n.skip.until, n.zone.minds.inputs.until = 0, 0 }

// inputs are what one think has read, beyond its own NPC.
type inputs struct {
	// repeats says that the mind has called SkipUntil, and until is when the inputs expire.
	repeats bool
	until   time.Duration
	// who and radius cover all its searches.
	who    Who
	radius float64
	// entity is the one that it asked for by id.
	entity string
}

func (in *inputs) expire(at time.Duration) { in.until = min(in.until, at) }

func (in *inputs) readNear(radius float64, who Who) {
	if in.who |= who; radius > in.radius {
		in.radius = min(radius, 4*MaxCoordinate)
	}
}

// readEntity follows one entity. An NPC that deals with more is not at peace, and gains little from skipping.
func (in *inputs) readEntity(id string) {
	if in.entity != "" && in.entity != id {
		in.expire(0)
	}
	in.entity = id
}

// A skip stands in for an NPC's thinks while their inputs do not change.
type skip struct {
	// until is zero if the NPC is not skipping, and delay is what each skipped think would return.
	until, delay time.Duration
	// version is that of the change table at the last think.
	version uint64
	// entity is the key of the one that the think asked for, or zero.
	entity uint32
	// The think searched for who, within the square of four cells that has corner as its lowest.
	corner cell
	scale  uint8
	who    Who
}

func (n *NPC) beginSkip(in *inputs, delay time.Duration) {
	if in.until <= n.zone.now {
		return
	}
	n.skip = skip{until: in.until, delay: delay, who: in.who}
	if in.entity != "" {
		n.skip.entity = keyOfID(in.entity)
	}
	changes := &n.zone.entities.changes
	if in.who != 0 {
		// The margin outweighs any rounding of the distances that the search compared.
		reach := in.radius + 0.5
		n.skip.scale = uint8(bits.Len64(uint64(2*reach + 0.5)))
		n.skip.corner = cellAt(n.body.Pos.X-reach, n.body.Pos.Y-reach, float64(uint64(1)<<n.skip.scale))
		changes.scales |= 1 << n.skip.scale
	}
	n.skip.version = changes.follow(len(n.zone.entities.byID))
}

// holds reports whether the think that is due can be skipped.
func (s *skip) holds(t *changeTable, now time.Duration) bool {
	if now >= s.until {
		return false
	}
	latest := t.since
	if s.entity != 0 {
		latest = max(latest, t.lastChange(s.entity))
	}
	for who := Players; who <= Others; who <<= 1 {
		if s.who&who != 0 && t.latest[who] > s.version {
			left, right := keyOfCell(who, s.scale, s.corner), keyOfCell(who, s.scale, cell{s.corner.x + 1, s.corner.y})
			latest = max(latest, t.lastChange(left), t.lastChange(left+1), t.lastChange(right), t.lastChange(right+1))
		}
	}
	return latest <= s.version
}
