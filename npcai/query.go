package npcai

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// maxListed keeps the answer within one NATS message, and quick to build.
const maxListed = 5000

// A Listing is the answer to a zone's query "npcs".
type Listing struct {
	NPCs []Listed `json:"npcs"`
	// Unlisted is how many more follow these, in order of id.
	Unlisted int `json:"unlisted,omitempty"`
}

// Listed is one NPC of a [Listing].
type Listed struct {
	ID string `json:"id"`
	// Brain is the one in charge, which may be a pushed one.
	Brain string `json:"brain"`
	// State is the mind's, or else "DEAD", "SET_ASIDE", or "FAULTED" if the mind
	// panicked when it was asked.
	State  string         `json:"state"`
	Target string         `json:"target"`
	Threat []ListedThreat `json:"threat"`
	Pos    Vec            `json:"pos"`
	// ClaimedBy is the owner whose quest holds the NPC.
	ClaimedBy string `json:"claimed_by,omitempty"`
}

// A ListedThreat is an entry of a threat list, with its weight as of now.
type ListedThreat struct {
	Threat
	Effective int64 `json:"effective"`
}

func listNPCs(s nodes.Scope) (any, error) {
	listing := Listing{NPCs: []Listed{}}
	z, ok := s.Resident().(*zone)
	if !ok {
		return listing, nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(z.npcs.byID)), maps.Keys(z.saves.aside))
	slices.Sort(ids)
	listing.Unlisted = max(len(ids)-maxListed, 0)
	for _, id := range ids[:len(ids)-listing.Unlisted] {
		if n := z.npcs.byID[id]; n != nil {
			listing.NPCs = append(listing.NPCs, n.listed())
		} else {
			listing.NPCs = append(listing.NPCs, Listed{ID: id, Brain: z.saves.aside[id].brain, State: "SET_ASIDE", Threat: []ListedThreat{}})
		}
	}
	return listing, nil
}

func (n *NPC) listed() Listed {
	t := n.active()
	l := Listed{ID: n.body.ID, Brain: t.brain.Name, Target: n.target, Pos: n.body.Pos, Threat: []ListedThreat{}}
	if n.claim != nil {
		l.ClaimedBy = string(n.claim.Holder)
	}
	for _, threat := range n.threats {
		l.Threat = append(l.Threat, ListedThreat{Threat: threat, Effective: threat.Base})
	}
	if l.ask(n) != nil {
		l.State = "FAULTED"
	}
	if n.dead {
		l.State = "DEAD"
	}
	return l
}

// ask fills in what only the mind knows.
func (l *Listed) ask(n *NPC) (err error) {
	defer recoverTo(&err)
	l.State = n.Mind().State()
	if weigher, weighs := n.Mind().(Weigher); weighs {
		for i := range l.Threat {
			l.Threat[i].Effective = weigher.Effective(n, l.Threat[i].Threat)
		}
	}
	return nil
}
