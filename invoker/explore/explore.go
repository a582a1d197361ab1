package explore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/world"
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
	// authored counts the trees but for the quest package's own.
	authored int
	// acquainted says that enough trees have been played alone for them to help each other.
	acquainted bool
	// settings are the state.set moves to try, by variable.
	settings []setting
	gameSet  map[string]bool
	// tables are by seed, and serve every tree, since registration costs as much
	// as the whole game.
	tables map[uint64]*table
	types  *typeAudit
}

// Run plays every tree among the definitions. Its error is the Invoker's refusal
// of them, or a sample or hint that cannot be used.
func Run(definitions []nodes.Definition, cfg Config) (Report, error) {
	if cfg.Effort < 0 || cfg.Effort > maxEffort {
		return Report{}, fmt.Errorf("explore with effort %d: want 1 to %d", cfg.Effort, maxEffort)
	}
	x := &explorer{Config: cfg, definitions: definitions, byName: map[string]*subject{}, tables: map[uint64]*table{}, types: newTypeAudit()}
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
		if !o.ForActors && !t.has(purseKind) {
			x.authored++
		}
	}
	if err := x.advise(); err != nil {
		return Report{}, err
	}
	if err := x.exploreAll(); err != nil {
		return Report{}, err
	}
	report := Report{Findings: []Finding{}, Definitions: x.authored}
	for _, t := range x.trees {
		reached := len(slices.DeleteFunc(slices.Clone(t.reached), func(r bool) bool { return !r }))
		report.Trees = append(report.Trees,
			Coverage{Tree: t.Name, Nodes: len(t.Nodes), Reached: reached, States: t.states, Endless: len(t.laps) > 0, Ended: t.ended})
		for _, f := range append(x.findings(t), x.types.faults[t.Name]...) {
			f.File, f.Line = x.home(t, f.Path).position(f.Path)
			report.Findings = append(report.Findings, f)
		}
		if t.ended && !t.has(purseKind) {
			report.Ended++
		}
	}
	return report, nil
}

// home returns the tree that has a node. A fault may lie in another than t, which was being played.
func (x *explorer) home(t *subject, path string) *subject {
	if _, own := t.index[path]; !own {
		if i := slices.IndexFunc(x.trees, func(other *subject) bool { return other.index[path] > 0 }); i >= 0 {
			return x.trees[i]
		}
	}
	return t
}

// position returns the author's file and line for one of the tree's nodes.
func (t *subject) position(path string) (file string, line int) {
	i := t.index[path]
	// The steps of a choice are in a sequence that the author did not write.
	if file, _ = t.Nodes[i].Source.Position(); file == "" && i > 0 && t.Nodes[i].Kind == "sequence" {
		i++
	}
	for ; i > 0; i = t.Nodes[i].Parent {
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
	t := &table{seed: seed, empty: &state{}, wins: map[winKey]*state{}}
	cfg := invoker.Config{
		Now: time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC), Epoch: 1, Seed: seed,
		Trace: func(trace invoker.Trace) { t.search.trace(trace) },
	}
	var err error
	if t.World, err = world.New(x.definitions, cfg); err != nil {
		return nil, err
	}
	t.WatchTypes(x.types.note)
	t.empty.snapshot, err = t.Snapshot()
	x.tables[seed] = t
	return t, err
}

// budget is the moves that each tree is given.
func (x *explorer) budget() int { return max(x.Effort, 1) * movesPerEffort }

// exploreAll first plays alone the trees that can start in an empty world. That shows
// which variables each uses, and so which of them can help another that is stuck.
func (x *explorer) exploreAll() error {
	for _, t := range x.trees {
		x.checkSends(t)
		if err := x.starts(t); err != nil {
			return fmt.Errorf("explore %s: %w", t.Name, err)
		}
	}
	for _, x.acquainted = range []bool{false, true} {
		for _, t := range x.trees {
			follows := len(t.After)+len(t.Requires) > 0
			if follows != x.acquainted && len(x.helpers(t, t.wants)) == 0 {
				continue
			}
			if err := x.explore(t); err != nil {
				return fmt.Errorf("explore %s: %w", t.Name, err)
			}
		}
	}
	for _, t := range x.trees {
		if t.asks = x.asks(t); len(t.asks) > 0 {
			if err := x.explore(t); err != nil {
				return fmt.Errorf("explore %s: %w", t.Name, err)
			}
		}
	}
	for _, t := range x.trees {
		if !t.reached[0] {
			t.blind(t.Name, "it could not be started: "+t.obstacle())
		}
	}
	return nil
}

// explore searches t in as many worlds as chance calls for, and judges it afresh.
func (x *explorer) explore(t *subject) error {
	t.leads = slices.DeleteFunc(t.leads, func(l lead) bool { return l.Kind == SoftLock || l.Kind == NoEnding })
	t.states, t.bounded = 0, false
	left := x.budget()
	for i := range uint64(worlds) {
		table, err := x.table(x.Seed + i)
		if err != nil {
			return err
		}
		share := left
		if t.chancy() {
			share /= 2
		}
		s := x.newSearch(t, table, t.owner, share)
		if err := s.run(nil); err != nil {
			return err
		}
		t.states += len(s.all)
		// Only the first search has the whole budget, so only that one may complain of the bounds.
		s.judge(i == 0)
		left -= share - s.left
		if again := t.chancy() || t.opaque() && slices.Contains(t.reached, false); !again || s.left <= 0 {
			break
		}
	}
	return nil
}

// obstacle says what to do about a tree that no play started.
func (t *subject) obstacle() string {
	switch p := t.unmet; {
	case p.Quest == "":
		return "meet its conditions with explore.Given"
	case len(p.Outcomes) > 0:
		return fmt.Sprintf("no play completed %s as %s", p.Quest, strings.Join(p.Outcomes, " or "))
	default:
		return "no play completed " + p.Quest
	}
}
