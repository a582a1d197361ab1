package npctest

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// Why returns an NPC's recent decisions, as the query "npc.why" gives them. A crash forgets them.
func (z *Zone) Why(id string) (e npcai.Explanation) {
	z.t.Helper()
	text, err := z.live.QueryWith(Town, npcai.WhyQuery, z.encode(events.Data{"npc": id}, nil))
	z.must(err)
	z.must(events.Unmarshal(text, &e))
	return e
}
