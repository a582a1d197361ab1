package npcai

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Past these, input is rejected.
const (
	maxEntities = 1_000_000
	maxIDBytes  = 128
	// maxCalls bounds the events that NPCs may pass each other in one step.
	maxCalls = 100_000
)

// A zone is the [nodes.Resident] of one zone owner.
type zone struct {
	*extension
	name events.Owner
	// scope is the running step's, between enter and leave.
	scope nodes.Scope
	// now never runs backward, though events and thinks bring different clocks.
	now time.Duration

	npcs map[string]*NPC
	// aside holds the saved NPCs that fit no brain, as they were read.
	aside map[string]setAside
	// retired and migrated wait, from Load, for the first step.
	retired  []string
	migrated []*NPC
	// unsaved are the ids whose parts are out of date.
	unsaved map[string]struct{}
	// unsavable holds the errors of Save until there is a step to report them in.
	unsavable []error
	// foes and pets find, by an entity's id, the NPCs that have it as a target or
	// threat, and as their master. summoned finds the claimed NPC that called it.
	foes, pets links
	summoned   map[string]*NPC
	// attackers counts, by an entity's id, the NPCs that have it as their target.
	attackers map[string]int

	picture
	schedule
	outbox

	// calls wait to be handled, and woken to think, before the step ends.
	calls []call
	woken []*NPC
	// running is the call being made, and run the method that makes it, bound once
	// so that a think allocates nothing.
	running call
	run     func() error
	delay   time.Duration
}

// A call is an event for a mind, or a think if the event has no name.
type call struct {
	npc   *NPC
	event Event
}

func newZone(x *extension, name events.Owner) *zone {
	z := &zone{extension: x, name: name, unsaved: map[string]struct{}{}}
	z.run = z.callMind
	z.clear()
	return z
}

func (z *zone) clear() {
	z.npcs, z.aside = map[string]*NPC{}, map[string]setAside{}
	z.foes, z.pets, z.summoned = links{}, links{}, map[string]*NPC{}
	z.attackers = map[string]int{}
	z.picture = picture{entities: map[string]*Entity{}}
	z.schedule = schedule{sleepers: map[cell][]*NPC{}}
}

func (z *zone) enter(s nodes.Scope) {
	z.scope, z.now = s, max(z.now, s.Clock())
	for _, err := range z.unsavable {
		s.Report(err)
	}
	z.unsavable = nil
}

// leave ends a step: it runs what was set off in it, then sends the intents.
func (z *zone) leave() {
	z.settle()
	z.flush()
}

func (z *zone) settle() {
	for i, w := 0, 0; i < len(z.calls) || w < len(z.woken); {
		switch {
		case i == maxCalls && i < len(z.calls):
			z.scope.Report(errors.New("NPCs keep telling each other things; the rest are dropped"))
			z.calls = z.calls[:i]
		case i < len(z.calls):
			z.handle(z.calls[i].npc, z.calls[i].event)
			i++
		default:
			z.wake(z.woken[w])
			w++
		}
	}
	// Cleared only now, so that an NPC thinks once however often it is woken.
	for _, n := range z.woken {
		n.woken = false
	}
	clear(z.calls)
	clear(z.woken)
	z.calls, z.woken = z.calls[:0], z.woken[:0]
}

// tell queues an event for an NPC, which may be nil.
func (z *zone) tell(n *NPC, e Event) {
	if n != nil {
		z.calls = append(z.calls, call{n, e})
	}
}

// handle gives an event to a living NPC's mind now.
func (z *zone) handle(n *NPC, e Event) {
	if !z.living(n) {
		return
	}
	if n.pushed != nil {
		n.keep(e)
	}
	z.try(call{n, e})
}

func (z *zone) living(n *NPC) bool { return !n.removed && !n.dead }

// try reports whether the mind came through the call.
func (z *zone) try(c call) bool {
	z.running = c
	z.visits += len(c.npc.threats)
	err := z.scope.Try(z.run)
	if err != nil {
		z.report(c.npc, err)
	}
	z.nearby = z.nearby[:0]
	return err == nil
}

func (z *zone) report(n *NPC, fault error) {
	z.scope.Report(fmt.Errorf("npc %q with brain %s: %w", n.body.ID, n.active().brain.Name, fault))
}

func (z *zone) callMind() error {
	if n := z.running.npc; z.running.event.Name == "" {
		z.delay = n.active().mind.Think(n)
	} else {
		n.active().mind.Handle(n, z.running.event)
	}
	return nil
}

// named returns the NPC that an event's "npc" field names.
func (z *zone) named(e events.Event) (*NPC, error) {
	id, err := events.Field[string](e.Data, "npc")
	if err != nil {
		return nil, err
	}
	if z.npcs[id] == nil {
		return nil, fmt.Errorf("unknown npc %.64q", id)
	}
	return z.npcs[id], nil
}

// all returns the NPCs in order of id, so that a restore changes no order.
func (z *zone) all() []*NPC { return slices.SortedFunc(maps.Values(z.npcs), byID) }

// links finds NPCs by the id of an entity that they care about.
type links map[string]map[*NPC]struct{}

func (l links) set(id string, n *NPC, linked bool) {
	switch {
	case id == "":
	case !linked:
		if delete(l[id], n); len(l[id]) == 0 {
			delete(l, id)
		}
	case l[id] == nil:
		l[id] = map[*NPC]struct{}{n: {}}
	default:
		l[id][n] = struct{}{}
	}
}

func (l links) of(id string) []*NPC {
	if len(l[id]) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(l[id]), byID)
}
