package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// idleTime is how long a player stays idle to outlast a cooldown.
const idleTime = 31 * 24 * time.Hour

// A move is a step that could be made next.
type move struct {
	Step
	// guesses name the real data in place of which the step has made-up data.
	guesses []string
	// speculative marks a state.set of a variable that nothing is known to read.
	speculative bool
	// variable is the one that it sets, if it is a setting.
	variable string
}

// A setting is a move that gives one value to a variable which the game may set.
type setting struct {
	move
	scripted bool
}

// plausible returns a few values of a variable's type.
func plausible(v nodes.VarSpec) (values []events.Value) {
	for _, value := range []events.Value{
		events.Int(1), events.Int(0), events.Int(1_000_000), events.Bool(true), events.Bool(false),
		events.String("player.2"), events.List(), events.Map(nil),
	} {
		if _, err := v.Normalize(value); err == nil {
			values = append(values, value)
		}
	}
	return values
}

func settings(variables []nodes.VarSpec) (all []setting) {
	for _, v := range variables {
		for _, value := range plausible(v) {
			body := events.Body(events.Map(map[string]events.Value{v.Name: value}).String())
			m := move{Step: Step{Event: events.StateSet, Data: body, Times: 1}, variable: v.Name}
			if v.Place == nodes.WorldState {
				m.Event, m.Broadcast = events.WorldSet, true
			}
			if v.Type != "bool" {
				m.guesses = []string{fmt.Sprintf("the values that the game gives %q", v.Name)}
			}
			all = append(all, setting{m, v.Scripted})
		}
	}
	return all
}

// A moveLister lists the moves that the game could make in one tree.
type moveLister struct {
	explorer *explorer
	tree     *treeInfo
	// speculates says that the tree may read variables where it cannot be watched, so that
	// speculative moves are worth trying.
	speculates bool
	// used are the variables that earlier searches saw the tree use.
	used map[string]bool
}

// mayMatter reports whether a setting is worth a speculative move. Scripts have too many variables
// to try each in every tree, so theirs wait until a search has seen the tree use them.
func (l *moveLister) mayMatter(s setting) bool { return !s.scripted || l.used[s.variable] }

// presets are the state.set and world.set moves that may come before a tree starts.
func (l *moveLister) presets() (moves []move) {
	for _, e := range l.tree.events {
		if e.Event == events.StateSet || e.Event == events.WorldSet {
			moves = append(moves, move{Step: e})
		}
	}
	for _, s := range l.explorer.settings {
		if l.mayMatter(s) {
			moves = append(moves, s.move)
		}
	}
	return moves
}

// list returns what the game could do next, each once.
func (l *moveLister) list(p exec.View) []move {
	var (
		all    []move
		read   []string
		due    time.Duration
		paused bool
	)
	for _, a := range p.Nodes {
		if home := l.tree.played[a.Tree]; home == nil || answered(&home.Nodes[a.Index], a.State) {
			continue
		}
		all, read = append(all, l.movesFor(a)...), append(read, a.Reads.Vars...)
		paused = paused || !p.Online && (a.Play || a.Reads.Time)
		if a.Timer > 0 && (p.Online || !a.Play) && (due == 0 || a.Timer < due) {
			due = a.Timer
		}
	}
	if due == 0 && l.tree.has("cooldown") {
		due = idleTime
	}
	if due > 0 {
		all = append(all, move{Step: Step{Wait: due, Times: 1}})
	}
	if paused {
		all = append(all, move{Step: Step{Event: events.Online, Times: 1}})
	}
	for _, e := range l.tree.events {
		if e.Event != events.Reply && !l.tree.names(e.Event) {
			all = append(all, move{Step: e})
		}
	}
	for _, set := range l.explorer.settings {
		if set.speculative = !slices.Contains(read, set.variable); !set.speculative || l.speculates && l.mayMatter(set) {
			all = append(all, set.move)
		}
	}
	seen := map[Step]bool{}
	return slices.DeleteFunc(all, func(m move) bool {
		again := seen[m.Step]
		seen[m.Step] = true
		return again
	})
}

// movesFor prefers a node's hints and the author's samples to made-up data.
func (l *moveLister) movesFor(a exec.ActiveNode) (moves []move) {
	n := &l.tree.played[a.Tree].Nodes[a.Index]
	var known []Step
	for _, h := range a.Hints {
		if err := add(&known, l.explorer.fit(h, n, a.State)); err != nil {
			check(fmt.Errorf("hint of %s: %w", n.Path, err))
		}
	}
	guesses := []string{"what data " + n.Path + " wants"}
	guess := func(step Step) {
		moves = append(moves, move{Step: step, guesses: guesses})
		l.tree.blind(n.Path, "a lambda reads its "+step.Event+", whose data was made up: give a real one with explore.Event")
	}
	for _, sub := range n.Events {
		samples := l.samples(sub)
		known = append(known, samples...)
		if len(a.Hints) > 0 {
			continue
		}
		step, err := leastEvent(sub)
		switch {
		case err != nil:
			check(fmt.Errorf("make an event for %s: %w", n.Path, err))
		case hidden(n) == "":
			known = append(known, step)
		case len(samples) == 0:
			guess(step)
		}
	}
	if a.Request != "" && len(a.Hints) == 0 {
		samples := l.samples(nodes.Subscription{Name: events.Reply})
		known = append(known, samples...)
		refusal := Step{Event: events.Reply, Data: `{"ok":false}`, To: n.Path, Times: 1}
		moves = append(moves, move{Step: refusal, guesses: guesses})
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
	return moves
}

// samples returns the author's events that pass a subscription's Where filters.
func (l *moveLister) samples(sub nodes.Subscription) (steps []Step) {
	for _, e := range l.tree.events {
		misses := func(f nodes.Filter) bool { return f.Test == nil && !e.Data.Is(f.Field, f.Want) }
		if e.Event == sub.Name && !slices.ContainsFunc(sub.Filters, misses) {
			e.Broadcast = sub.Broadcast
			steps = append(steps, e)
		}
	}
	return steps
}

// leastEvent makes the smallest event that passes a subscription's Where filters.
func leastEvent(sub nodes.Subscription) (Step, error) {
	data := events.Data{}
	for _, f := range sub.Filters {
		if f.Test == nil {
			data[f.Field] = f.Want
		}
	}
	body, err := data.Body()
	return Step{Event: sub.Name, Data: body, Broadcast: sub.Broadcast, Times: 1}, err
}
