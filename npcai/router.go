package npcai

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/internal/perception"
	"github.com/throughline-engine/throughline/npcai/internal/spatial"
)

// A router checks the game's events and passes them to the minds concerned.
type router struct {
	settings *Settings
	npcs     *population
	entities *entityIndex
	minds    *dispatcher
	claims   *claims
	sync     *perception.Sync
}

func (r *router) attacked(e events.Event) error {
	f := &fieldReader{data: e.Data}
	target, attacker := f.id("target"), f.id("attacker")
	damage := f.amount("damage", required[float64](f, "damage"), 0)
	damage += f.amount("critical", optional[float64](f, "critical"), 0)
	if f.err == nil {
		r.minds.tellAll(Event{Name: Attacked, Source: attacker, Target: target, Amount: damage, Data: e.Data},
			slices.Concat([]*NPC{r.npcs.byID[target], r.npcs.byID[attacker]}, r.npcs.pets.of(target), r.npcs.pets.of(attacker))...)
	}
	return f.err
}

func (r *router) healed(e events.Event) error {
	f := &fieldReader{data: e.Data}
	target, healer := f.id("target"), f.id("healer")
	amount := f.amount("amount", required[float64](f, "amount"), 0)
	if f.err == nil {
		r.minds.tellAll(Event{Name: Healed, Source: healer, Target: target, Amount: amount, Data: e.Data},
			append(r.npcs.foes.of(target), r.npcs.byID[target])...)
	}
	return f.err
}

func (r *router) provoked(e events.Event) error {
	f := &fieldReader{data: e.Data}
	n, source := r.npcs.named(f), f.id("source")
	amount := f.amount("amount", required[float64](f, "amount"), -maxAmount)
	return r.forward(n, f, Event{Name: Provoked, Source: source, Amount: amount, Data: e.Data})
}

func (r *router) speech(e events.Event) error {
	f := &fieldReader{data: e.Data}
	speaker := r.entities.byID[f.id("speaker")]
	if required[string](f, "text"); f.err != nil || speaker == nil {
		return f.err
	}
	var hearers []*NPC
	r.entities.others.Within(spatial.Point(speaker.Pos), r.settings.HearingRange, func(near *Entity) bool {
		if near != speaker {
			hearers = append(hearers, near.npc)
		}
		return true
	})
	r.minds.tellAll(Event{Name: Speech, Source: speaker.ID, Data: e.Data}, hearers...)
	return nil
}

// forward queues an event that is about n for its mind, unless f found a fault in the game's event.
func (r *router) forward(n *NPC, f *fieldReader, e Event) error {
	if f.err == nil {
		e.Target = n.body.ID
		r.minds.tell(n, e)
	}
	return f.err
}

func (r *router) castInterrupted(e events.Event) error {
	f := &fieldReader{data: e.Data}
	return r.forward(r.npcs.named(f), f, Event{Name: e.Name, Data: e.Data})
}

func (r *router) passive(e events.Event) error {
	f := &fieldReader{data: e.Data}
	n := r.npcs.named(f)
	required[bool](f, "on")
	return r.forward(n, f, Event{Name: e.Name, Data: e.Data})
}

// moveEnded ignores the arrival of a move that another intent has since replaced. A paused zone
// cannot know which intent the game had, and so believes the event.
func (r *router) moveEnded(e events.Event) error {
	f := &fieldReader{data: e.Data}
	n := r.npcs.named(f)
	if f.err != nil {
		return f.err
	}
	if ended := n.intents.body; ended.Do == "move" {
		n.intents.body, n.intents.sentBody = Intent{}, Intent{}
		if r.claims.endWalk(n, ended.To, e.Name == Arrived) {
			return nil
		}
	} else if e.Name == Arrived && !r.sync.Paused {
		return nil
	}
	return r.forward(n, f, Event{Name: e.Name, Data: e.Data})
}

func (r *router) petOrder(e events.Event) error {
	f := &fieldReader{data: e.Data}
	n := r.npcs.named(f)
	stance := f.word("stance", "passive", "defensive", "aggressive")
	walk := f.word("walk", "follow", "stay", "gotarget", "comehere")
	target := optional[string](f, "target")
	if walk == "gotarget" || target != "" {
		f.id("target")
	}
	data, err := events.Data{"npc": e.Data.Get("npc"), "stance": stance, "walk": walk, "target": target}.Body()
	f.check(err)
	return r.forward(n, f, Event{Name: e.Name, Data: data})
}

// custom passes an event of the studio's own to one mind.
func (r *router) custom(e events.Event) error {
	f := &fieldReader{data: e.Data}
	n, name := r.npcs.named(f), required[string](f, "name")
	f.check(events.ValidateName(name))
	data := optional[map[string]events.Value](f, "data")
	if f.err == nil && (n.zone.handlers[name] != nil || name == Gone || name == Resumed) {
		return fmt.Errorf("%s is an event of the zone's own", name)
	}
	return r.forward(n, f, Event{Name: name, Data: events.Body(events.Map(data).String())})
}

// A Requester is a [Mind] that is given the zone's reply events.
type Requester interface {
	// Requesting reports whether the mind may be waiting for a reply.
	Requesting() bool
}

func requesting(m Mind) (is bool, err error) {
	defer recoverTo(&err)
	r, ok := m.(Requester)
	return ok && r.Requesting(), nil
}

func (r *router) reply(e events.Event) error {
	var waiting []*NPC
	for _, n := range r.npcs.byID {
		if is, err := requesting(n.Mind()); err != nil {
			r.minds.report(n, err)
		} else if is {
			waiting = append(waiting, n)
		}
	}
	r.minds.tellAll(Event{Name: e.Name, Data: e.Data}, waiting...)
	return nil
}
