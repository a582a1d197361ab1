package npcai

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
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
	// Squad is the id of its squad, and Activity is what its schedule has it doing.
	Squad    string `json:"squad,omitempty"`
	Activity string `json:"activity,omitempty"`
}

// A ListedThreat is an entry of a threat list, with its weight as of now.
type ListedThreat struct {
	Threat
	Effective int64 `json:"effective"`
}

func listNPCs(s nodes.Scope) (any, error) {
	z, _ := s.Resident().(*zone)
	return z.list(PageRequest{Limit: maxListed}), nil
}

// PageQuery names the query that a zone answers with a part of its [Listing], for a [PageRequest].
// Each NPC has only its greatest threats there, the greatest first.
const PageQuery = "npcs.page"

const defaultPage, maxPage = 50, 100

// A PageRequest chooses the NPCs of a [PageQuery]. Any field may be left out.
type PageRequest struct {
	// After is the last id of the page before.
	After string `json:"after,omitempty"`
	// Find is a part of the id, and Brain the NPC's own brain.
	Find  string `json:"find,omitempty"`
	Brain string `json:"brain,omitempty"`
	// Limit is at most 100, and zero means 50.
	Limit int `json:"limit,omitempty"`
}

func listPage(s nodes.Scope, args events.Body) (any, error) {
	var q PageRequest
	if !parseArguments(args, &q) || q.Limit < 0 || q.Limit > maxPage {
		return nil, fmt.Errorf(`%w: want only texts in "after", "find" and "brain", and a "limit" of up to %d`, nodes.ErrBadArguments, maxPage)
	}
	q.Limit = cmp.Or(q.Limit, defaultPage)
	z, _ := s.Resident().(*zone)
	page := z.list(q)
	for i := range page.NPCs {
		page.NPCs[i].Threat = greatest(page.NPCs[i].Threat)
	}
	return page, nil
}

// list takes a nil zone for an empty one.
func (z *zone) list(q PageRequest) Listing {
	listing := Listing{NPCs: []Listed{}}
	if z == nil {
		return listing
	}
	ids, matched := least(z.matching(q), q.Limit)
	listing.Unlisted = matched - len(ids)
	for _, id := range ids {
		if n := z.npcs.byID[id]; n != nil {
			listing.NPCs = append(listing.NPCs, n.listed())
		} else {
			listing.NPCs = append(listing.NPCs, Listed{ID: id, Brain: z.saves.aside[id].brain, State: "SET_ASIDE", Threat: []ListedThreat{}})
		}
	}
	return listing
}

// matching yields ids in no set order.
func (z *zone) matching(q PageRequest) iter.Seq[string] {
	named := func(id string) bool { return id > q.After && strings.Contains(id, q.Find) }
	return func(yield func(string) bool) {
		for id, n := range z.npcs.byID {
			if named(id) && (q.Brain == "" || n.own.brain.Name == q.Brain) && !yield(id) {
				return
			}
		}
		for id, aside := range z.saves.aside {
			if named(id) && (q.Brain == "" || aside.brain == q.Brain) && !yield(id) {
				return
			}
		}
	}
}

// least returns the first ids in order, and how many there were in all. The zone waits meanwhile,
// so it passes over most of a crowd with one comparison each and does not sort it.
func least(ids iter.Seq[string], limit int) (first []string, all int) {
	bound := ""
	trim := func() {
		slices.Sort(first)
		first = first[:min(len(first), limit)]
	}
	for id := range ids {
		if all++; bound != "" && id > bound {
			continue
		}
		if first = append(first, id); len(first) == 2*limit {
			trim()
			bound = first[limit-1]
		}
	}
	trim()
	return first, all
}

func (n *NPC) listed() Listed {
	l := Listed{ID: n.body.ID, Brain: n.active().brain.Name, State: n.state(), Target: n.target, Pos: n.body.Pos, Threat: []ListedThreat{}}
	l.Squad, l.Activity = n.Squad(), n.Activity()
	if n.claim != nil {
		l.ClaimedBy = string(n.claim.Holder)
	}
	for _, threat := range n.threats {
		l.Threat = append(l.Threat, ListedThreat{Threat: threat, Effective: threat.Base})
	}
	if n.weigh(l.Threat) != nil && !n.dead {
		l.State = "FAULTED"
	}
	return l
}

func (n *NPC) state() (state string) {
	if n.dead {
		return "DEAD"
	}
	state = "FAULTED" // It stands if the mind panics.
	defer recoverTo(new(error))
	return n.Mind().State()
}
