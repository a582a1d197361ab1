package npcai

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// This file checks the game's events and passes them to the minds concerned.

const maxAmount = 1e12

// amountField reads a number, and drops its fraction.
func amountField(e events.Event, name string, least float64, required bool) (int64, error) {
	amount, err := events.FieldOr(e.Data, name, 0.0)
	if required {
		amount, err = events.Field[float64](e.Data, name)
	}
	if err == nil && (amount < least || amount > maxAmount) {
		err = fmt.Errorf("field %q is %g: want %g to %g", name, amount, least, maxAmount)
	}
	return int64(math.Trunc(amount)), err
}

// tellAll tells each NPC once, in order of id.
func (z *zone) tellAll(e Event, npcs ...*NPC) {
	npcs = slices.DeleteFunc(npcs, func(n *NPC) bool { return n == nil })
	slices.SortFunc(npcs, byID)
	for _, n := range slices.Compact(npcs) {
		z.tell(n, e)
	}
}

func (z *zone) attacked(e events.Event) error {
	target, errTarget := idField(e, "target")
	attacker, errAttacker := idField(e, "attacker")
	damage, errDamage := amountField(e, "damage", 0, true)
	critical, errCritical := amountField(e, "critical", 0, false)
	if err := cmp.Or(errTarget, errAttacker, errDamage, errCritical); err != nil {
		return err
	}
	z.tellAll(Event{Name: Attacked, Source: attacker, Target: target, Amount: damage + critical, Data: e.Data},
		slices.Concat([]*NPC{z.npcs[target], z.npcs[attacker]}, z.pets.of(target), z.pets.of(attacker))...)
	return nil
}

func (z *zone) healed(e events.Event) error {
	target, errTarget := idField(e, "target")
	healer, errHealer := idField(e, "healer")
	amount, errAmount := amountField(e, "amount", 0, true)
	if err := cmp.Or(errTarget, errHealer, errAmount); err != nil {
		return err
	}
	z.tellAll(Event{Name: Healed, Source: healer, Target: target, Amount: amount, Data: e.Data},
		append(z.foes.of(target), z.npcs[target])...)
	return nil
}

func (z *zone) provoked(e events.Event) error {
	n, errNPC := z.named(e)
	source, errSource := idField(e, "source")
	amount, errAmount := amountField(e, "amount", -maxAmount, true)
	if err := cmp.Or(errNPC, errSource, errAmount); err != nil {
		return err
	}
	z.tell(n, Event{Name: Provoked, Source: source, Target: n.body.ID, Amount: amount, Data: e.Data})
	return nil
}

func (z *zone) speech(e events.Event) error {
	id, errID := idField(e, "speaker")
	_, errText := events.Field[string](e.Data, "text")
	speaker := z.entities[id]
	if err := cmp.Or(errID, errText); err != nil || speaker == nil {
		return err
	}
	var hearers []*NPC
	z.others.within(speaker.Pos, z.settings.HearingRange, func(near *Entity) bool {
		if near != speaker {
			hearers = append(hearers, near.npc)
		}
		return true
	})
	z.tellAll(Event{Name: Speech, Source: id, Data: e.Data}, hearers...)
	return nil
}

// pass gives an event to the NPC that it names, if nothing was wrong with it.
func (z *zone) pass(e events.Event, wrong error) error {
	n, err := z.named(e)
	if err := cmp.Or(err, wrong); err != nil {
		return err
	}
	z.tell(n, Event{Name: e.Name, Target: n.body.ID, Data: e.Data})
	return nil
}

func (z *zone) castInterrupted(e events.Event) error { return z.pass(e, nil) }

func (z *zone) passive(e events.Event) error {
	_, err := events.Field[bool](e.Data, "on")
	return z.pass(e, err)
}

// moveEnded ignores word of a move that another intent has replaced since. While
// the zone holds, it cannot know which intent the game had, and takes its word.
func (z *zone) moveEnded(e events.Event) error {
	n, err := z.named(e)
	if err != nil {
		return err
	}
	i := &n.intents
	if i.body.Do != "move" && e.Name == Arrived && !z.holding {
		return nil
	}
	ended := i.body
	if ended.Do == "move" {
		i.body, i.sentBody = Intent{}, Intent{}
	}
	if z.errandEnded(n, ended, e.Name == Arrived) {
		return nil
	}
	return z.pass(e, nil)
}

func (z *zone) petOrder(e events.Event) error {
	stance, errStance := wordField(e, "stance", "passive", "defensive", "aggressive")
	walk, errWalk := wordField(e, "walk", "follow", "stay", "gotarget", "comehere")
	target, errTarget := events.FieldOr(e.Data, "target", "")
	err := cmp.Or(errStance, errWalk, errTarget)
	if err == nil && (walk == "gotarget" || target != "") {
		_, err = idField(e, "target")
	}
	if err == nil {
		e.Data, err = events.Data{"npc": e.Data.Get("npc"), "stance": stance, "walk": walk, "target": target}.Body()
	}
	return z.pass(e, err)
}

// wordField reads an optional field that is one of some words, in any case and with
// or without underscores.
func wordField(e events.Event, name string, words ...string) (string, error) {
	given, err := events.FieldOr(e.Data, name, "")
	word := strings.ToLower(strings.ReplaceAll(given, "_", ""))
	if err == nil && given != "" && !slices.Contains(words, word) {
		err = fmt.Errorf("field %q is %.32q: want one of %s", name, given, strings.Join(words, ", "))
	}
	return word, err
}

// custom passes an event of the studio's own to one mind.
func (z *zone) custom(e events.Event) error {
	n, errNPC := z.named(e)
	name, errName := events.Field[string](e.Data, "name")
	data, errData := events.FieldOr(e.Data, "data", map[string]events.Value{})
	if err := cmp.Or(errNPC, errName, events.ValidateName(name), errData); err != nil {
		return err
	}
	if _, ours := zoneEvents()[name]; ours || name == Gone || name == Resumed {
		return fmt.Errorf("%s is an event of the zone's own", name)
	}
	z.tell(n, Event{Name: name, Target: n.body.ID, Data: events.Body(events.Map(data).String())})
	return nil
}

// A Requester is a [Mind] that is given the zone's reply events.
type Requester interface {
	// Requesting reports whether it may be waiting for one.
	Requesting() bool
}

func requesting(m Mind) (is bool, err error) {
	defer contain(&err)
	r, ok := m.(Requester)
	return ok && r.Requesting(), nil
}

func (z *zone) reply(e events.Event) error {
	var waiting []*NPC
	for _, n := range z.npcs {
		if is, err := requesting(n.Mind()); err != nil {
			z.report(n, err)
		} else if is {
			waiting = append(waiting, n)
		}
	}
	z.tellAll(Event{Name: e.Name, Data: e.Data}, waiting...)
	return nil
}
