package npcai

// preloadTurns is few enough for their NPCs to stay in the processor's nearest cache.
const preloadTurns = 32

// preload reads a word of each cache line that some turns are about to need. A large crowd does not fit
// in the cache, and the processor overlaps the misses of a tight loop, where each think would wait for
// its own one by one. The caller must keep the sum, or the compiler would leave the reads out.
func preload(turns []turn) (sum uint64) {
	for _, t := range turns {
		n := t.npc
		sum += uint64(n.due) + uint64(n.skip.until) + uint64(len(n.body.Kind))
	}
	for _, t := range turns {
		n := t.npc
		if p := n.nearPlayer; p != nil {
			sum += p.staleFrom + uint64(len(p.Kind))
		}
		if n.skip.until == 0 {
			sum += uint64(len(n.threats) + len(n.target) + len(n.intents.body.Do) + len(n.intents.body.With) + len(n.spawn.Path) + n.body.Level)
		} else if changes := &n.zone.entities.changes; n.skip.who&Players != 0 {
			c := n.skip.corner
			sum += changes.slot(keyOfCell(Players, n.skip.scale, c)).others + changes.slot(keyOfCell(Players, n.skip.scale, cell{c.x + 1, c.y})).others
		}
	}
	return sum
}
