package npcai

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// A changeTable says when an entity last changed, by its id or by the cell that it was in. Keys are hashed and
// may share a slot, which can cost a needless think but never a missed one. In return, noting a change costs
// the same however many NPCs follow it. The zero table notes nothing, as nobody follows it.
type changeTable struct {
	// version counts the changes. since is the version at which every skip last ended, and latest is
	// that of the last change to any of the Players, and to any of the Others.
	version, since uint64
	latest         [Everyone]uint64
	slots          []changeSlot
	// scales has bit i set if any NPC has followed cells that are 2^i wide.
	scales uint64
}

type changeSlot struct {
	// key was the last to change, at version. Any other key of this slot last changed at others, or before.
	key             uint32
	version, others uint64
}

// follow makes the table fit a zone of some size, and returns its version. Growing ends every skip.
func (t *changeTable) follow(entities int) uint64 {
	if want := entities/entitiesPerSlot + minSlots; len(t.slots) < want {
		t.version++
		t.since, t.slots = t.version, make([]changeSlot, 1<<bits.Len(uint(want)))
	}
	return t.version
}

// endSkips follows a change to something that any NPC may have read.
func (t *changeTable) endSkips() {
	t.version++
	t.since = t.version
}

const entitiesPerSlot, minSlots = 2, 8

// note must follow any change to an entity. If that has moved or changed its kind, it must be
// given a copy from before the change too.
func (t *changeTable) note(e *Entity) {
	if t.slots == nil {
		return
	}
	if e.npc != nil {
		e.npc.skip.until = 0
	}
	who := Others
	if e.IsPlayer() {
		who = Players
	}
	t.version++
	t.latest[who] = t.version
	t.mark(keyOfID(e.ID))
	for scales := t.scales; scales != 0; scales &= scales - 1 {
		scale := uint8(bits.TrailingZeros64(scales))
		t.mark(keyOfCell(who, scale, cellAt(e.Pos.X, e.Pos.Y, float64(uint64(1)<<scale))))
	}
}

func (t *changeTable) mark(key uint32) {
	s := t.slot(key)
	if s.key != key {
		s.key, s.others = key, s.version
	}
	s.version = t.version
}

// lastChange may be later than the truth, but not earlier.
func (t *changeTable) lastChange(key uint32) uint64 {
	s := t.slot(key)
	if s.key == key {
		return s.version
	}
	return s.others
}

func (t *changeTable) slot(key uint32) *changeSlot { return &t.slots[key&uint32(len(t.slots)-1)] }

// keyOfID is never zero.
func keyOfID(id string) uint32 { return uint32(xxhash.Sum64String(id)) | 1<<31 }

// keyOfCell gives the cells of one column consecutive keys, so that neighbours share a cache line.
func keyOfCell(who Who, scale uint8, c cell) uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	column := uint64(uint32(c.x))<<16 | uint64(scale)<<8 | uint64(who)
	return uint32(column*goldenRatio>>32) + uint32(c.y)
}
