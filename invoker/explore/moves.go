package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// rest is how long a player stays idle to outlast a cooldown.
const rest = 31 * 24 * time.Hour

// A move is a step that could be made next.
type move struct {
	Step
	// guess names the real data in place of which the step has made-up data.
	guess string
	// whim marks a state.set of a variable that nothing is known to read.
	whim bool
}

func (m move) guesses() []string {
	if m.guess == "" {
		return nil
	}
	return []string{m.guess}
}

type setting struct {
	move
	variable string
}

// plausible returns a few values of a variable's type.
func plausible(v nodes.VarSpec) (values []events.Value) {
	for _, candidate := range []events.Value{
		events.Int(1), events.Int(0), events.Int(1_000_000), events.Bool(true), events.Bool(false),
		events.String("player.2"), events.List(), events.Map(nil),
	} {
		if _, err := v.Normalize(candidate); err == nil {
			values = append(values, candidate)
		}
	}
	return values
}

func settings(variables []nodes.VarSpec) (all []setting) {
	for _, v := range variables {
		for _, value := range plausible(v) {
			body := events.Body(events.Map(map[string]events.Value{v.Name: value}).String())
			m := move{Step: Step{Event: events.StateSet, Data: body, Times: 1}}
			if v.Type != "bool" {
				m.guess = fmt.Sprintf("the values that the game gives %q", v.Name)
			}
			all = append(all, setting{m, v.Name})
		}
	}
	return all
}

// presets are the state.set moves that may come before a tree starts.
func presets(t *subject, settings []setting) (moves []move) {
	for _, e := range t.events {
		if e.Event == events.StateSet {
			moves = append(moves, move{Step: e})
		}
	}
	for _, s := range settings {
		moves = append(moves, s.move)
	}
	return moves
}

// moves lists what the game could do next, each once.
func (s *search) moves(p exec.View) ([]move, error) {
	var (
		all    []move
		read   []string
		due    time.Duration
		paused bool
	)
	for _, a := range p.Nodes {
		if a.Tree != s.Name || answered(&s.Nodes[a.Index], a.State) {
			continue
		}
		own, err := s.movesFor(a)
		if err != nil {
			return nil, err
		}
		all, read = append(all, own...), append(read, a.Reads.Vars...)
		paused = paused || !p.Online && (a.Play || a.Reads.Time)
		if a.Timer > 0 && (p.Online || !a.Play) && (due == 0 || a.Timer < due) {
			due = a.Timer
		}
	}
	if due == 0 && s.has("cooldown") {
		due = rest
	}
	if due > 0 {
		all = append(all, move{Step: Step{Wait: due, Times: 1}})
	}
	if paused {
		all = append(all, move{Step: Step{Event: events.Online, Times: 1}})
	}
	for _, e := range s.events {
		if e.Event != events.Reply && !s.names(e.Event) {
			all = append(all, move{Step: e})
		}
	}
	for _, set := range s.explorer.settings {
		if set.whim = !slices.Contains(read, set.variable); !set.whim || s.curious {
			all = append(all, set.move)
		}
	}
	seen := map[Step]bool{}
	return slices.DeleteFunc(all, func(m move) bool {
		again := seen[m.Step]
		seen[m.Step] = true
		return again
	}), nil
}

// movesFor prefers a node's hints and the author's samples to made-up data.
func (s *search) movesFor(a exec.ActiveNode) (moves []move, err error) {
	n := &s.Nodes[a.Index]
	var known []Step
	for _, h := range a.Hints {
		if err := add(&known, h); err != nil {
			return nil, fmt.Errorf("hint of %s: %w", n.Path, err)
		}
	}
	guess := func(step Step) {
		moves = append(moves, move{Step: step, guess: "what data " + n.Path + " wants"})
		s.blind(n.Path, "a lambda reads its "+step.Event+", whose data was made up: give a real one with explore.Event")
	}
	for _, sub := range n.Events {
		samples := s.samples(sub)
		known = append(known, samples...)
		if len(a.Hints) > 0 {
			continue
		}
		step, err := fit(sub)
		switch {
		case err != nil:
			return nil, fmt.Errorf("make an event for %s: %w", n.Path, err)
		case hidden(n) == "":
			known = append(known, step)
		case len(samples) == 0:
			guess(step)
		}
	}
	if a.Request != "" && len(a.Hints) == 0 {
		samples := s.samples(nodes.Subscription{Name: events.Reply})
		known = append(known, samples...)
		refusal := Step{Event: events.Reply, Data: `{"ok":false}`, To: n.Path, Times: 1}
		moves = append(moves, move{Step: refusal, guess: "what data " + n.Path + " wants"})
		if len(samples) == 0 {
			guess(Step{Event: events.Reply, Data: `{"ok":true}`, To: n.Path, Times: 1})
		}
	}
	for i, step := range known {
		if step.Event == events.Reply {
			step.To = n.Path
		}
		moves = slices.Insert(moves, i, move{Step: step})
	}
	return moves, nil
}

// samples returns the author's events that pass a subscription's Where filters.
func (t *subject) samples(sub nodes.Subscription) (steps []Step) {
	for _, e := range t.events {
		misses := func(f nodes.Filter) bool { return f.Test == nil && !e.Data.Is(f.Field, f.Want) }
		if e.Event == sub.Name && !slices.ContainsFunc(sub.Filters, misses) {
			e.Broadcast = sub.Broadcast
			steps = append(steps, e)
		}
	}
	return steps
}

// fit makes the least event that passes a subscription's Where filters.
func fit(sub nodes.Subscription) (Step, error) {
	data := events.Data{}
	for _, f := range sub.Filters {
		if f.Test == nil {
			data[f.Field] = f.Want
		}
	}
	body, err := data.Body()
	return Step{Event: sub.Name, Data: body, Broadcast: sub.Broadcast, Times: 1}, err
}
