package npcai

import (
	"cmp"
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// A tree sends these messages to a zone. Each names the NPC and the claim's token.
const (
	claimEvent   = "npc.claim"
	releaseEvent = "npc.release"
	directEvent  = "npc.direct"
	haltEvent    = "npc.halt"
	summonEvent  = "npc.summon"
)

// statusEvent goes from the zone to the tree, with the claim's token and one of the statuses below.
const statusEvent = "npc.news"

const (
	// These answer a claim.
	statusGranted = "granted"
	statusBusy    = "busy"
	statusAbsent  = "npc_absent"
	// These say why the zone has ended a claim.
	statusDied    = "npc_died"
	statusRemoved = "npc_removed"
	statusReset   = "zone_reset"
	// These are about one walk or one summoned body.
	statusArrived      = "arrived"
	statusStuck        = "npc_stuck"
	statusSummonedDied = "fell"
)

// A claim is one owner's hold on an NPC, as the zone keeps it.
type claim struct {
	Holder events.Owner `json:"holder"`
	Token  string       `json:"token"`
	Walk   *walkOrder   `json:"errand,omitempty"`
	// Summoned are the bodies that were created under the claim. They are removed when it ends.
	Summoned []string `json:"summoned,omitempty"`
}

// A walkOrder is what a [Walk] node asks of a claimed NPC.
type walkOrder struct {
	Token string  `json:"token"`
	To    Vec     `json:"to"`
	Speed float64 `json:"speed"`
}

// Claimed reports whether a quest holds the NPC.
func (n *NPC) Claimed() bool { return n.claim != nil }

// steer overrides what a think has asked of the body: a claimed NPC walks where it is told, or
// else waits. A fight or a pushed brain comes first. A nil claim does nothing.
func (c *claim) steer(n *NPC) {
	sensed := func(t Threat) bool { return n.Entity(t.ID) != nil }
	switch {
	case c == nil || n.pushed != nil || n.target != "" || slices.ContainsFunc(n.threats, sensed):
	case c.Walk == nil:
		n.Stop()
	default:
		n.SetBody(Move(c.Walk.To, c.Walk.Speed))
	}
}

func (c *claim) setWalk(n *NPC, next *walkOrder) {
	c.Walk = next
	c.steer(n)
	n.Touch()
}

// claims is the zone's side of [Claim], [Walk] and [Ambush].
type claims struct {
	*step
	npcs  *population
	minds *dispatcher
	// summoned holds, by the id of a summoned body, the NPC whose claim it belongs to.
	summoned map[string]*NPC
}

var errNotFromTree = errors.New("only a tree may send this")

// notify sends a status to a claim's holder. about is the token of a walk, the id of a summoned body, or "".
func (cs *claims) notify(c *claim, status, about string) {
	cs.scope().Send(c.Holder, statusEvent, events.Data{"claim": c.Token, "news": status, "about": about})
}

func (cs *claims) claim(f *fieldReader) error {
	if f.From == "" {
		return errNotFromTree
	}
	c := &claim{Holder: f.From, Token: f.Data.Get("claim").Text()}
	switch n := cs.npcs.byID[f.Data.Get("npc").Text()]; {
	case n == nil || n.dead:
		cs.notify(c, statusAbsent, "")
	case n.claim != nil:
		cs.notify(c, statusBusy, "")
	default:
		n.claim = c
		n.Touch()
		n.Wake()
		cs.notify(c, statusGranted, "")
	}
	return nil
}

// ifHeld makes a handler that ignores a message whose claim no longer holds the NPC that it names.
func (cs *claims) ifHeld(handle func(*NPC, *fieldReader)) handler {
	return func(f *fieldReader) error {
		if f.From == "" {
			return errNotFromTree
		}
		n := cs.npcs.byID[f.Data.Get("npc").Text()]
		if n != nil && n.claim != nil && n.claim.Holder == f.From && f.Data.Is("claim", events.String(n.claim.Token)) {
			handle(n, f)
		}
		return f.err
	}
}

func (cs *claims) release(n *NPC, _ *fieldReader) {
	cs.end(n, "")
	n.Stop()
	cs.minds.tell(n, Event{Name: Resumed, Target: n.body.ID})
	n.Wake()
}

// end frees an NPC, and sends the holder a status if one is given.
func (cs *claims) end(n *NPC, status string) {
	c := n.claim
	if c == nil {
		return
	}
	n.claim = nil
	n.Touch()
	for _, id := range c.Summoned {
		delete(cs.summoned, id)
		cs.removeBody(id)
	}
	if status != "" {
		cs.notify(c, status, "")
	}
}

func (cs *claims) direct(n *NPC, f *fieldReader) {
	next := required[walkOrder](f, "errand")
	if f.check(cmp.Or(next.To.validate(), Vec{X: next.Speed}.validate())); f.err != nil {
		return
	}
	if last := n.claim.Walk; last != nil {
		cs.notify(n.claim, statusStuck, last.Token)
	}
	n.claim.setWalk(n, &next)
}

func (cs *claims) halt(n *NPC, f *fieldReader) {
	if n.claim.Walk != nil && f.Data.Is("errand", events.String(n.claim.Walk.Token)) {
		n.claim.setWalk(n, nil)
	}
}

// endWalk is given a move that has ended. If that was the claim's walk, it tells the holder and reports true.
func (cs *claims) endWalk(n *NPC, to Vec, arrived bool) bool {
	c, status := n.claim, statusStuck
	if c == nil || c.Walk == nil || c.Walk.To != to {
		return false
	}
	if arrived {
		status = statusArrived
	}
	cs.notify(c, status, c.Walk.Token)
	c.Walk = nil
	n.Touch()
	return true
}

func (cs *claims) summon(n *NPC, f *fieldReader) {
	id, pos := f.id("id"), required[Vec](f, "pos")
	if f.check(pos.validate()); f.err != nil {
		return
	}
	if !slices.Contains(n.claim.Summoned, id) {
		n.claim.Summoned = append(n.claim.Summoned, id)
	}
	cs.summoned[id] = n
	n.Touch()
	cs.createBody(id, f.Data.Get("template").Text(), pos)
}

// summonedDied tells a claim's holder of a death, if the claim summoned that body.
func (cs *claims) summonedDied(id string) {
	if n := cs.summoned[id]; n != nil {
		cs.notify(n.claim, statusSummonedDied, id)
	}
}

// summonedGone is summonedDied for a body that leaves nothing to remove. It reports whether
// the body was summoned.
func (cs *claims) summonedGone(id string) bool {
	n := cs.summoned[id]
	if n == nil {
		return false
	}
	cs.summonedDied(id)
	delete(cs.summoned, id)
	n.claim.Summoned = slices.DeleteFunc(n.claim.Summoned, func(s string) bool { return s == id })
	n.Touch()
	return true
}
