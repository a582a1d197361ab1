package npcai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// A router checks the game's events and passes them to the minds concerned.
type router struct {
	settings *Settings
	npcs     *population
	entities *entityIndex
	minds    *dispatcher
}

func (r *router) attacked(f *fieldReader) error {
	target, attacker := f.id("target"), f.id("attacker")
	damage := f.amount("damage", required[float64](f, "damage"), 0)
	damage += f.amount("critical", optional[float64](f, "critical"), 0)
	if f.err == nil {
		r.minds.tellAll(Event{Name: Attacked, Source: attacker, Target: target, Amount: damage, Data: f.Data},
			slices.Concat([]*NPC{r.npcs.byID[target], r.npcs.byID[attacker]}, r.npcs.pets.of(target), r.npcs.pets.of(attacker))...)
	}
	return f.err
}

func (r *router) healed(f *fieldReader) error {
	target, healer := f.id("target"), f.id("healer")
	amount := f.amount("amount", required[float64](f, "amount"), 0)
	if f.err == nil {
		r.minds.tellAll(Event{Name: Healed, Source: healer, Target: target, Amount: amount, Data: f.Data},
			append(r.npcs.foes.of(target), r.npcs.byID[target])...)
	}
	return f.err
}

func (r *router) provoked(f *fieldReader) error {
	n, source := r.npcs.named(f), f.id("source")
	amount := f.amount("amount", required[float64](f, "amount"), -maxAmount)
	return r.forward(n, f, Event{Name: Provoked, Source: source, Amount: amount, Data: f.Data})
}

func (r *router) speech(f *fieldReader) error {
	speaker := r.entities.byID[f.id("speaker")]
	if required[string](f, "text"); f.err != nil || speaker == nil {
		return f.err
	}
	var hearers []*NPC
	r.entities.others.within(speaker.Pos, r.settings.HearingRange, func(near *Entity) bool {
		if near != speaker {
			hearers = append(hearers, near.npc)
		}
		return true
	})
	r.minds.tellAll(Event{Name: Speech, Source: speaker.ID, Data: f.Data}, hearers...)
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

func (r *router) castInterrupted(f *fieldReader) error {
	return r.forward(r.npcs.named(f), f, Event{Name: f.Name, Data: f.Data})
}

func (r *router) passive(f *fieldReader) error {
	n := r.npcs.named(f)
	required[bool](f, "on")
	return r.forward(n, f, Event{Name: f.Name, Data: f.Data})
}

func (r *router) attackFinished(f *fieldReader) error {
	n := r.npcs.named(f)
	f.check(checkLengths(new(optional[string](f, "target")), new(optional[string](f, "attack"))))
	return r.forward(n, f, Event{Name: f.Name, Data: f.Data})
}

func (r *router) petOrder(f *fieldReader) error {
	n := r.npcs.named(f)
	stance := f.word("stance", "passive", "defensive", "aggressive")
	walk := f.word("walk", "follow", "stay", "gotarget", "comehere")
	target := optional[string](f, "target")
	if walk == "gotarget" || target != "" {
		f.id("target")
	}
	data, err := events.Data{"npc": f.Data.Get("npc"), "stance": stance, "walk": walk, "target": target}.Body()
	f.check(err)
	return r.forward(n, f, Event{Name: f.Name, Data: data})
}

// reservedEvents are the names that npc.event refuses. The list must never grow, since a game may be
// using any other name. A mind tells the zone's other events from a game's by [Event.Custom].
var reservedEvents = []string{
	Spawned, Removed, Died, Gone, Resumed, Attacked, Healed, Provoked, Speech, Arrived, MoveFailed, CastInterrupted,
	PetOrder, Passive, events.Reply, claimEvent, releaseEvent, directEvent, haltEvent, summonEvent,
	"brain.push", "npc.event", "resync", "reset",
}

// custom passes an event of the studio's own to one mind.
func (r *router) custom(f *fieldReader) error {
	n, name := r.npcs.named(f), required[string](f, "name")
	f.check(events.ValidateName(name))
	data := optional[map[string]events.Value](f, "data")
	if f.err == nil && slices.Contains(reservedEvents, name) {
		return fmt.Errorf("%s is an event of the zone's own", name)
	}
	return r.forward(n, f, Event{Name: name, Data: events.Body(events.Map(data).String()), Custom: true})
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

func (r *router) reply(f *fieldReader) error {
	var waiting []*NPC
	for _, n := range r.npcs.byID {
		if is, err := requesting(n.Mind()); err != nil {
			r.minds.report(n, err)
		} else if is {
			waiting = append(waiting, n)
		}
	}
	r.minds.tellAll(Event{Name: f.Name, Data: f.Data}, waiting...)
	return nil
}

const maxAmount = 1e12

// A handler applies an event to a zone, or returns why it is rejected.
type handler func(*fieldReader) error

// A fieldReader reads the fields of an event. It keeps the first error, so that a handler
// can read them all and check once.
type fieldReader struct {
	events.Event
	err error
}

func (f *fieldReader) check(err error) { f.err = cmp.Or(f.err, err) }

func required[T any](f *fieldReader, name string) T {
	value, err := events.Field[T](f.Data, name)
	f.check(err)
	return value
}

func optional[T any](f *fieldReader, name string) T {
	value, err := events.FieldOr(f.Data, name, *new(T))
	f.check(err)
	return value
}

func (f *fieldReader) id(name string) string {
	id := required[string](f, name)
	if err := checkID(id); err != nil {
		f.check(fmt.Errorf("field %q: %w", name, err))
	}
	return id
}

// amount checks the range of a number that was read from a field, and drops its fraction.
func (f *fieldReader) amount(name string, amount, least float64) int64 {
	if amount < least || amount > maxAmount {
		f.check(fmt.Errorf("field %q is %g: want %g to %g", name, amount, least, maxAmount))
	}
	return int64(amount)
}

// word reads an optional field that is one of some words, in any case and with or without underscores.
func (f *fieldReader) word(name string, words ...string) string {
	given := optional[string](f, name)
	word := strings.ToLower(strings.ReplaceAll(given, "_", ""))
	if given != "" && !slices.Contains(words, word) {
		f.check(fmt.Errorf("field %q is %.32q: want one of %s", name, given, strings.Join(words, ", ")))
	}
	return word
}

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return fmt.Errorf("an id must be 1 to %d bytes", maxIDBytes)
	}
	return nil
}

// checkLengths holds each text that is not nil to the length of an id.
func checkLengths(texts ...*string) error {
	for _, text := range texts {
		if text != nil && len(*text) > maxIDBytes {
			return fmt.Errorf("%.32q is over %d bytes", *text, maxIDBytes)
		}
	}
	return nil
}

// withoutGoTypes rewords a decoding error for a reader who does not know Go's type names.
func withoutGoTypes(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("field %q cannot be %.64s", wrong.Field, wrong.Value)
	}
	return err
}
