package npctest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist/record"
)

func (z *Zone) open(now time.Time, source invoker.Source, trace func(invoker.Trace)) *invoker.Invoker {
	z.t.Helper()
	inv, err := invoker.New(z.defs, invoker.Config{Now: now, Epoch: 1, Seed: z.seed, Source: source, Trace: trace})
	z.must(err)
	return inv
}

func (z *Zone) noteFault(t invoker.Trace) {
	if t.Kind == invoker.TraceFault {
		z.faults = append(z.faults, fmt.Errorf("fault at %s %s: %w", t.Owner, t.Path, t.Err))
	}
}

// step has the live run and the twin do one thing and all that is then due. took,
// if not nil, is given the live run's commands.
func (z *Zone) step(title string, act func(*invoker.Invoker) error, took func([]events.Command)) {
	z.t.Helper()
	intents := z.play(z.live, act)
	commands := z.commit()
	z.intents, z.commands = append(z.intents, intents...), append(z.commands, commands...)
	if !z.allowFaults {
		z.must(errors.Join(z.faults...))
	}
	if z.listener != nil {
		z.listener(intents, commands)
	}
	if took != nil {
		took(commands)
	}
	if !z.noRestarts {
		z.check(title, act, intents, commands)
	}
	if slices.ContainsFunc(commands, asksForFullUpdate) && title != crash {
		z.step("zone.resync", z.world.resync, nil)
	}
}

// crash is the title of the step that has the full update in it already.
const crash = "a crash"

func asksForFullUpdate(c events.Command) bool { return c.Owner == Town && c.Name == "zone.resync" }

func (z *Zone) check(title string, act func(*invoker.Invoker) error, intents []Intent, commands []events.Command) {
	z.t.Helper()
	if live, left := z.durable(z.live), z.durable(z.open(z.live.Now(), z.store, nil)); !slices.Equal(live, left) {
		z.t.Fatalf("at %v, after %s, a crash would lose a change: is a Touch missing?\nlive:  %q\nsaved: %q", z.Now(), title, live, left)
	}
	if z.twin != nil {
		z.compareTwin(title, act, intents, commands)
	}
}

func (z *Zone) play(inv *invoker.Invoker, act func(*invoker.Invoker) error) (intents []Intent) {
	z.t.Helper()
	z.must(act(inv))
	z.must(inv.Update(0))
	for _, m := range inv.Live() {
		for fields := range events.Body(m.Data).Get("intents").Items() {
			intents = append(intents, Intent{NPC: fields.Get("npc").Text(), Do: fields.Get("do").Text(), At: z.Now(), Fields: fields})
		}
	}
	return intents
}

// commit writes only when a host would.
func (z *Zone) commit() []events.Command {
	z.t.Helper()
	if !z.live.Changed() {
		return nil
	}
	batch := z.live.Flush()
	z.store.apply(batch.Changes)
	for _, c := range batch.Commands {
		if c.Request {
			z.must(z.live.Sent(c, z.live.Now()))
		}
	}
	return batch.Commands
}

// durable describes what a crash must not lose.
func (z *Zone) durable(inv *invoker.Invoker) (lines []string) {
	z.t.Helper()
	for _, n := range z.list(inv) {
		line := fmt.Sprintf("%s %s %s target=%s claim=%s", n.ID, n.Brain, n.State, n.Target, n.ClaimedBy)
		for _, t := range n.Threat {
			line += fmt.Sprint(" ", t.Threat)
		}
		lines = append(lines, line)
	}
	return lines
}

// compareTwin has the twin take the same step, compares what it sends, and then restarts it from a snapshot.
func (z *Zone) compareTwin(title string, act func(*invoker.Invoker) error, intents []Intent, commands []events.Command) {
	z.t.Helper()
	twinIntents := z.play(z.twin, act)
	// The twin is given a full update after every step, so it asks at other times.
	twinCommands := slices.DeleteFunc(z.twin.Commands(), asksForFullUpdate)
	commands = slices.DeleteFunc(slices.Clone(commands), asksForFullUpdate)
	want, got := describe(intents, commands), describe(twinIntents, twinCommands)
	if !slices.Equal(want, got) {
		z.t.Fatalf("at %v, after %s, a twin that restarts after every step differs:\nlive: %q\ntwin: %q", z.Now(), title, want, got)
	}
	for i, c := range commands {
		z.twinIDs[c.ID] = twinCommands[i].ID
	}

	saved, err := z.twin.Snapshot()
	z.must(err)
	z.twin = z.open(z.twin.Now(), nil, nil)
	z.must(z.twin.Restore(saved))
	// What it says now is only zone.resync and its standing intents again.
	z.play(z.twin, z.world.resync)
	z.twin.Commands()
}

// describe leaves out what a restore is meant to change: ids, and when sight is
// asked about.
func describe(intents []Intent, commands []events.Command) (lines []string) {
	for _, i := range intents {
		if i.Do != "check_sight" {
			lines = append(lines, i.Fields.String())
		}
	}
	for _, c := range commands {
		if c.Name == events.RequestCancelled {
			c.Data = ""
		}
		lines = append(lines, fmt.Sprint(c.Owner, " ", c.Name, " ", c.Key, " ", c.Data))
	}
	return lines
}

// A store is what a host would have on disk.
type store struct {
	keys    btree.Map[string, []byte]
	commits int
}

func (s *store) Get(key string) ([]byte, error) {
	value, _ := s.keys.Get(key)
	return value, nil
}

func (s *store) Scan(from, to string, limit int) (found []record.Change, _ error) {
	s.keys.Ascend(from, func(key string, value []byte) bool {
		if key < to {
			found = append(found, record.Change{Key: key, Value: value})
		}
		return key < to && len(found) < limit
	})
	return found, nil
}

func (s *store) apply(changes []record.Change) {
	s.commits++
	for _, c := range changes {
		if c.Delete {
			s.keys.Delete(c.Key)
		} else {
			s.keys.Set(c.Key, c.Value)
		}
	}
}
