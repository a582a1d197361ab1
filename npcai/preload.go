package npcai

import (
	"unsafe"

	"github.com/throughline-engine/throughline/npcai/internal/prefetch"
)

// preloadLead is how many turns it takes for memory to arrive once it has been asked for.
const preloadLead = 8

// Every turn reads an NPC up to turnBytes and its nearest player up to playerBytes. A think that is
// not skipped reads the NPC up to thinkBytes.
const (
	playerBytes = unsafe.Offsetof(Entity{}.ID)
	turnBytes   = unsafe.Offsetof(NPC{}.body) + unsafe.Offsetof(Entity{}.Kind)
	thinkBytes  = unsafe.Offsetof(NPC{}.sight)
)

// preload fetches what later turns will need while the first runs, since a large crowd does not fit in
// the processor's cache. It must be called before each turn is taken, and isNew says that it has seen none
// of them. It works in two stages, because only the start of an NPC tells what else its turn will read.
func preload(turns []turn, isNew bool) {
	within := func(lead int) []turn {
		if isNew {
			return turns[:min(lead+1, len(turns))]
		}
		return turns[min(lead, len(turns)):min(lead+1, len(turns))]
	}
	for _, t := range within(2 * preloadLead) {
		prefetch.Bytes(t.npc, 0, turnBytes)
	}
	for _, t := range within(preloadLead) {
		t.npc.preloadRest()
	}
}

func (n *NPC) preloadRest() {
	if p := n.nearPlayer; p != nil {
		prefetch.Bytes(p, 0, playerBytes)
	}
	if s := &n.skip; s.until == 0 {
		prefetch.Bytes(n, turnBytes, thinkBytes)
		prefetch.Target(n.own.mind)
	} else if s.who&Players != 0 {
		changes := &n.zone.entities.changes
		for _, c := range [...]cell{s.corner, {s.corner.x + 1, s.corner.y}} {
			prefetch.Bytes(changes.slot(keyOfCell(Players, s.scale, c)), 0, 2*unsafe.Sizeof(changeSlot{}))
		}
	}
}
