package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/inside"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	// movesPerEffort is one tree's budget at an Effort of 1.
	movesPerEffort = 200_000
	maxEffort      = 1000
	// worlds is how many seeds a tree gets when chance may steer it.
	worlds = 32
)

// Config bounds a search. The zero Config is the default.
type Config struct {
	// Seed decides the search's choices and the trees' random numbers.
	Seed uint64
	// Effort multiplies the moves that each tree is given, up to 1000. Zero means 1.
	Effort int
}

type explorer struct {
	Config
	definitions []nodes.Definition
	trees       []*subject
	byName      map[string]*subject
	// settings are the state.set moves to try, by variable.
	settings []setting
	gameSet  map[string]bool
	// tables are by seed, and serve every tree, since registration costs as much
	// as the whole game.
	tables map[uint64]*table
}

// Run plays every tree among the definitions. Its error is the Invoker's refusal
// of them, or a sample or hint that cannot be used.
func Run(definitions []nodes.Definition, cfg Config) (Report, error) {
	if cfg.Effort < 0 || cfg.Effort > maxEffort {
		return Report{}, fmt.Errorf("explore with effort %d: want 1 to %d", cfg.Effort, maxEffort)
	}
	x := &explorer{Config: cfg, definitions: definitions, byName: map[string]*subject{}, tables: map[uint64]*table{}}
	first, err := x.table(cfg.Seed)
	if err != nil {
		return Report{}, err
	}
	x.settings, x.gameSet = settings(first.GameVariables()), map[string]bool{}
	for _, v := range first.GameVariables() {
		x.gameSet[v.Name] = true
	}
	for _, o := range first.Outlines() {
		t := newSubject(o)
		// A brain's tree needs a body and a world, and never ends.
		if x.byName[o.Name] = t; !o.ForActors {
			x.trees = append(x.trees, t)
		}
	}
	if err := advise(definitions, x.byName); err != nil {
		return Report{}, err
	}
	for _, t := range x.trees {
		if err := x.explore(t); err != nil {
			return Report{}, fmt.Errorf("explore %s: %w", t.Name, err)
		}
	}
	report := Report{Findings: []Finding{}}
	for _, t := range x.trees {
		reached := len(slices.DeleteFunc(slices.Clone(t.reached), func(r bool) bool { return !r }))
		report.Trees = append(report.Trees,
			Coverage{Tree: t.Name, Nodes: len(t.Nodes), Reached: reached, States: t.states, Endless: len(t.laps) > 0, Ended: t.ended})
		for _, f := range x.findings(t) {
			f.File, f.Line = x.position(t, f.Path)
			report.Findings = append(report.Findings, f)
		}
		if t.has("quest_purse") { // the quest package's own tree
			continue
		}
		if report.Definitions++; t.ended {
			report.Ended++
		}
	}
	return report, nil
}

// position returns the author's file and line for a path. That of a fault may lie in
// another tree than t, which was being played.
func (x *explorer) position(t *subject, path string) (file string, line int) {
	if _, own := t.index[path]; !own {
		if i := slices.IndexFunc(x.trees, func(other *subject) bool { return other.index[path] > 0 }); i >= 0 {
			t = x.trees[i]
		}
	}
	for i := t.index[path]; i > 0; i = t.Nodes[i].Parent {
		if file, line = t.Nodes[i].Source.Position(); file != "" {
			return file, line
		}
	}
	return t.Source.Position()
}

func (x *explorer) table(seed uint64) (*table, error) {
	if known := x.tables[seed]; known != nil {
		return known, nil
	}
	t := &table{seed: seed, paths: map[string][]string{}}
	cfg := invoker.Config{
		Now: time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC), Epoch: 1, Seed: seed,
		Trace: func(trace invoker.Trace) { t.watch(trace) },
	}
	var err error
	if t.Invoker, err = invoker.New(x.definitions, cfg); err != nil {
		return nil, err
	}
	t.Core = inside.Of(t.Invoker)
	t.WatchVariables(func(tree, variable string) {
		x.byName[tree].uses[variable] = true
		t.use(tree, variable)
	})
	for _, o := range t.Outlines() {
		for _, n := range o.Nodes {
			t.paths[o.Name] = append(t.paths[o.Name], n.Path)
		}
	}
	t.blank, err = t.Snapshot()
	x.tables[seed] = t
	return t, err
}

func (x *explorer) explore(t *subject) error {
	if t.visited {
		return nil
	}
	t.visited = true
	openings, err := x.openings(t)
	if err != nil || len(openings) == 0 {
		return err
	}
	left := max(x.Effort, 1) * movesPerEffort
	for i := range uint64(worlds) {
		table, err := x.table(x.Seed + i)
		if err != nil {
			return err
		}
		share := left
		if t.has("random") {
			share /= 2
		}
		s := newSearch(t, table, x.settings, share)
		if err := s.run(openings, i == 0); err != nil {
			return err
		}
		left -= share - s.left
		chancy := t.has("random") || t.opaque() && slices.Contains(t.reached, false)
		if !chancy || s.left <= 0 {
			break
		}
	}
	if !t.reached[0] {
		t.blind(t.Name, "it could not be started: meet its prerequisites with explore.Given")
	}
	return nil
}

// An opening is a way from an empty world to the tree's start.
type opening struct {
	steps   []Step
	guesses []string
}

func (x *explorer) openings(t *subject) ([]opening, error) {
	ways, err := x.starts(t)
	var all []opening
	for _, w := range ways {
		all = append(all, opening{slices.Concat(t.given, w.steps), w.guesses})
		if !t.opaque() {
			continue
		}
		// A condition may be tested before the tree first waits.
		for _, m := range presets(t, x.settings) {
			all = append(all, opening{slices.Concat(t.given, []Step{m.Step}, w.steps), union(w.guesses, m.guesses()...)})
		}
	}
	return all, err
}

func (x *explorer) starts(t *subject) (ways []opening, err error) {
	for _, start := range t.starts {
		ways = append(ways, opening{steps: []Step{start}})
	}
	for _, d := range x.definitions {
		starter, ok := d.(nodes.Starter)
		if !ok {
			continue
		}
		var steps []Step
		for _, h := range starter.Start(t.Name) {
			if err := add(&steps, h); err != nil {
				return nil, err
			}
		}
		if steps != nil {
			ways = append(ways, opening{steps: steps})
		}
	}
	var guesses []string
	for _, name := range t.After {
		earlier := x.byName[name]
		if err := x.explore(earlier); err != nil {
			return nil, err
		}
		if v := earlier.victory; v != nil && earlier.owner == t.owner && !earlier.has("random") {
			ways = append(ways, opening{v.steps(), v.guesses})
		}
		guesses = append(guesses, "what "+name+" leaves behind")
	}
	switch {
	case len(ways) > 0:
		return ways, nil
	case t.Managed && len(t.given) > 0:
		return []opening{{}}, nil
	case t.Managed:
		t.blind(t.Name, "nothing says how it is started: give the events with explore.Given")
		return nil, nil
	}
	data := events.Data{"tree": t.Name}
	if len(t.Params) > 0 {
		params := events.Data{}
		for _, p := range t.Params {
			if values := plausible(p); len(values) > 0 {
				params[p.Name] = values[0]
			}
		}
		data["params"] = params
		guesses = append(guesses, "the real params of "+t.Name)
		t.blind(t.Name, "its params were made up: give real ones with explore.Params")
	}
	var steps []Step
	err = add(&steps, nodes.Hint{Name: events.TreeStart, Data: data})
	return []opening{{steps, guesses}}, err
}
