package npcai

import (
	"cmp"
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// Messages from a tree to a zone. Each names the NPC and the claim's token.
const (
	claimEvent   = "npc.claim"
	releaseEvent = "npc.release"
	directEvent  = "npc.direct"
	haltEvent    = "npc.halt"
	summonEvent  = "npc.summon"
	// newsEvent goes the other way, with the token and one of the news below.
	newsEvent = "npc.news"
)

// The first three answer a claim, and the rest are about an errand or a summoned
// body. A claim that the zone ends has the news in endings.
const (
	newsGranted = "granted"
	newsBusy    = "busy"
	newsAbsent  = "npc_absent"
	newsArrived = "arrived"
	newsStuck   = "npc_stuck"
	newsFell    = "fell"
)

var endings = map[string]string{"died": "npc_died", "removed": "npc_removed", "reset": "zone_reset"}

// A claim is one owner's hold on an NPC, as the zone keeps it.
type claim struct {
	Holder events.Owner `json:"holder"`
	Token  string       `json:"token"`
	Errand *errand      `json:"errand,omitempty"`
	// Summoned are the bodies asked for under the claim, which go when it ends.
	Summoned []string `json:"summoned,omitempty"`
}

type errand struct {
	Token string  `json:"token"`
	To    Vec     `json:"to"`
	Speed float64 `json:"speed"`
}

// destination returns where the quest that has claimed it wants it to go. The zone walks
// it there whenever it has no target and senses no threat, whatever its brain.
func (n *NPC) destination() (to Vec, sent bool) {
	if n.claim == nil || n.claim.Errand == nil {
		return Vec{}, false
	}
	return n.claim.Errand.To, true
}

// Claimed reports whether a quest holds it.
func (n *NPC) Claimed() bool { return n.claim != nil }

// runErrand overrides what a think has just asked of the body. Between errands, a
// claimed NPC waits where it is.
func (n *NPC) runErrand() {
	switch {
	case n.claim == nil || n.pushed != nil || n.target != "" || slices.ContainsFunc(n.threats, n.senses):
	case n.claim.Errand == nil:
		n.Stop()
	default:
		n.SetBody(Move(n.claim.Errand.To, n.claim.Errand.Speed))
	}
}

func (n *NPC) senses(t Threat) bool { return n.Entity(t.ID) != nil }

// errandEnded reports whether the move that has ended was the NPC's errand.
func (z *zone) errandEnded(n *NPC, ended Intent, arrived bool) bool {
	if to, sent := n.destination(); !sent || ended.Do != "move" || ended.To != to {
		return false
	}
	news := newsStuck
	if arrived {
		news = newsArrived
	}
	z.news(n.claim, news, n.claim.Errand.Token)
	n.claim.Errand = nil
	n.Touch()
	return true
}

func (z *zone) news(c *claim, news, about string) {
	z.scope.Send(c.Holder, newsEvent, events.Data{"claim": c.Token, "news": news, "about": about})
}

var errNotFromTree = errors.New("only a tree may send this")

func (z *zone) claim(e events.Event) error {
	if e.From == "" {
		return errNotFromTree
	}
	c := &claim{Holder: e.From, Token: e.Data.Get("claim").Text()}
	switch n := z.npcs[e.Data.Get("npc").Text()]; {
	case n == nil || n.dead:
		z.news(c, newsAbsent, "")
	case n.claim != nil:
		z.news(c, newsBusy, "")
	default:
		n.claim = c
		n.Touch()
		n.Wake()
		z.news(c, newsGranted, "")
	}
	return nil
}

// held returns the NPC that a message's claim still holds, or nil.
func (z *zone) held(e events.Event) (*NPC, error) {
	if e.From == "" {
		return nil, errNotFromTree
	}
	n := z.npcs[e.Data.Get("npc").Text()]
	if n == nil || n.claim == nil || n.claim.Holder != e.From || !e.Data.Is("claim", events.String(n.claim.Token)) {
		return nil, nil
	}
	return n, nil
}

func (z *zone) release(e events.Event) error {
	n, err := z.held(e)
	if n != nil {
		z.endClaim(n, "")
		n.Stop()
		z.tell(n, Event{Name: Resumed, Target: n.body.ID})
		n.Wake()
	}
	return err
}

// endClaim frees an NPC, and tells the holder why unless the holder asked.
func (z *zone) endClaim(n *NPC, reason string) {
	c := n.claim
	if c == nil {
		return
	}
	n.claim = nil
	n.Touch()
	for _, id := range c.Summoned {
		delete(z.summoned, id)
		z.scope.Emit(removeCommand, events.Data{"npc": id})
	}
	if reason != "" {
		z.news(c, endings[reason], "")
	}
}

func (z *zone) direct(e events.Event) error {
	n, err := z.held(e)
	if n == nil {
		return err
	}
	next, err := events.Field[errand](e.Data, "errand")
	if err := cmp.Or(err, next.To.validate(), Vec{X: next.Speed}.validate()); err != nil {
		return err
	}
	if last := n.claim.Errand; last != nil {
		z.news(n.claim, newsStuck, last.Token)
	}
	n.setErrand(&next)
	return nil
}

func (z *zone) halt(e events.Event) error {
	n, err := z.held(e)
	if n != nil && n.claim.Errand != nil && e.Data.Is("errand", events.String(n.claim.Errand.Token)) {
		n.setErrand(nil)
	}
	return err
}

func (n *NPC) setErrand(next *errand) {
	n.claim.Errand = next
	n.runErrand()
	n.Touch()
}

func (z *zone) summon(e events.Event) error {
	n, err := z.held(e)
	if n == nil {
		return err
	}
	id, errID := idField(e, "id")
	pos, errPos := events.Field[Vec](e.Data, "pos")
	if err := cmp.Or(errID, errPos, pos.validate()); err != nil {
		return err
	}
	if !slices.Contains(n.claim.Summoned, id) {
		n.claim.Summoned = append(n.claim.Summoned, id)
	}
	z.summoned[id] = n
	n.Touch()
	z.create(id, e.Data.Get("template").Text(), pos)
	return nil
}

// summonDied tells a claim's holder that a body which it summoned has fallen.
func (z *zone) summonDied(id string) {
	if n := z.summoned[id]; n != nil {
		z.news(n.claim, newsFell, id)
	}
}

// summonGone is summonDied for a body that leaves nothing to remove, and reports
// whether it was summoned.
func (z *zone) summonGone(id string) bool {
	n := z.summoned[id]
	if n == nil {
		return false
	}
	z.summonDied(id)
	delete(z.summoned, id)
	n.claim.Summoned = slices.DeleteFunc(n.claim.Summoned, func(s string) bool { return s == id })
	n.Touch()
	return true
}
