package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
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

// An explorer holds what all the searches of one [Run] share.
type explorer struct {
	Config
	// interrupted returns an error once the caller has given up.
	interrupted func() error
	definitions []nodes.Definition
	catalog     *catalog.Catalog
	trees       []*treeInfo
	byName      map[string]*treeInfo
	// authored counts the trees but for the quest package's own.
	authored int
	// reached counts the nodes, of all trees, that some play has started.
	reached int
	// helpersKnown says that enough trees have been played alone for them to help each other.
	helpersKnown bool
	// settings are the state.set moves to try, by variable.
	settings []setting
	// sandboxes are by seed.
	sandboxes map[uint64]*sandbox
	types     *typeChecker
	// visitsRead are the counts of visits that content has asked for.
	visitsRead map[string]bool
}

// Run plays every tree among the definitions. Its error is the Invoker's refusal
// of them, or a sample or hint that cannot be used.
func Run(definitions []nodes.Definition, cfg Config) (Report, error) {
	return RunContext(context.Background(), definitions, cfg)
}

// RunContext is [Run], but stops with the context's error when that ends.
func RunContext(ctx context.Context, definitions []nodes.Definition, cfg Config) (Report, error) {
	if cfg.Effort < 0 || cfg.Effort > maxEffort {
		return Report{}, fmt.Errorf("explore with effort %d: want 1 to %d", cfg.Effort, maxEffort)
	}
	x := &explorer{
		Config: cfg, interrupted: ctx.Err, definitions: definitions, byName: map[string]*treeInfo{}, sandboxes: map[uint64]*sandbox{},
		types: newTypeChecker(), visitsRead: map[string]bool{},
	}
	first, err := x.sandbox(cfg.Seed)
	if err != nil {
		return Report{}, err
	}
	x.catalog = first.Env.Catalog
	// An operator or another owner may set any world variable.
	worldVariables := slices.SortedFunc(maps.Values(x.catalog.WorldVariables), func(a, b nodes.VarSpec) int { return cmp.Compare(a.Name, b.Name) })
	x.settings = settings(append(x.catalog.GameVariables(), worldVariables...))
	for _, o := range x.catalog.Outlines() {
		t := newTreeInfo(o)
		// A brain's tree needs a body and a world, and never ends.
		if x.byName[o.Name] = t; !o.ForActors {
			x.trees = append(x.trees, t)
		}
		if !o.ForActors && !t.has(pendingRewardsKind) {
			x.authored++
		}
	}
	if err := x.applySamples(); err != nil {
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
			source := x.home(t, f.Path).source(f.Path)
			f.File, f.Line = source.Position()
			f.Column = source.Column()
			f.Steps = x.completeAll(f.Steps)
			report.Findings = append(report.Findings, f)
		}
		if t.ended && !t.has(pendingRewardsKind) {
			report.Ended++
		}
	}
	return report, nil
}

// home returns the tree that has a node. A fault may lie in another than t, which was being played.
func (x *explorer) home(t *treeInfo, path string) *treeInfo {
	if _, own := t.index[path]; !own {
		if i := slices.IndexFunc(x.trees, func(other *treeInfo) bool { return other.index[path] > 0 }); i >= 0 {
			return x.trees[i]
		}
	}
	return t
}

func (x *explorer) sandbox(seed uint64) (*sandbox, error) {
	if known := x.sandboxes[seed]; known != nil {
		return known, nil
	}
	t := &sandbox{seed: seed, empty: &state{}, wins: map[winKey]*state{}}
	cat, err := catalog.New(x.definitions, exec.Builtins())
	if err != nil {
		return nil, err
	}
	cfg := invoker.Config{
		Now: startOfPlay(cat), Epoch: 1, Seed: seed,
		Trace: func(trace invoker.Trace) { t.observer.trace(trace) },
	}
	if t.World, err = world.Open(cat, record.Partition{}, cfg); err != nil {
		return nil, err
	}
	t.Runner.OnType, t.SkipDeclarations = x.types.note, true
	t.Env.Funnels.Off = true
	t.empty.snapshot, err = t.Snapshot()
	x.sandboxes[seed] = t
	return t, err
}

// reach notes that a play has started one of a tree's nodes.
func (x *explorer) reach(t *treeInfo, node int) {
	if !t.reached[node] {
		t.reached[node] = true
		x.reached++
	}
}

// budget is the moves that each tree is given.
func (x *explorer) budget() int { return max(x.Effort, 1) * movesPerEffort }

// exploreAll first plays alone the trees that can start in an empty world. That shows
// which variables each uses, and so which of them can help another that is stuck.
func (x *explorer) exploreAll() (err error) {
	var t *treeInfo
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = fmt.Errorf("explore %s: %w", t.Name, cause.err)
		default:
			panic(cause)
		}
	}()
	for _, t = range x.trees {
		x.checkSends(t)
		x.findStarts(t)
	}
	order := x.linkDialogs()
	for _, x.helpersKnown = range []bool{false, true} {
		for _, t = range order {
			follows := len(t.After)+len(t.needs) > 0
			if follows == x.helpersKnown || len(x.helpers(t, t.wants)) > 0 {
				x.explore(t)
			}
		}
	}
	for _, t = range x.trees {
		if t.asks = x.asks(t); len(t.asks) > 0 {
			x.explore(t)
		}
	}
	for _, t = range x.trees {
		if !t.reached[0] {
			t.blind(t.Name, "it could not be started: "+t.obstacle())
		}
	}
	return nil
}

// An abort is the panic by which an error leaves the search for [explorer.exploreAll]. Searches
// start each other to any depth, and none can go on after an error of the Invoker or a bad hint.
// Nothing may abort while the Invoker is calling it, since that would pass for a fault in content.
type abort struct{ err error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// explore searches t in as many worlds as chance calls for, and judges it afresh.
func (x *explorer) explore(t *treeInfo) {
	t.candidates = slices.DeleteFunc(t.candidates, func(c candidate) bool { return c.Kind == SoftLock || c.Kind == NoEnding })
	t.states, t.bounded = 0, false
	t.enteredBefore = t.enteredBefore || t.reached[0] && !t.searched
	t.searched = true
	left := x.budget()
	if t.enteredBefore {
		left /= enteredShare
	}
	// fruitless counts the moves of the later worlds since one reached a new node or used a new variable.
	allowed, fruitless := left/patienceShare, 0
	for i := range uint64(worlds) {
		share := left
		if t.isRandom() {
			share /= 2
		}
		s := x.newSearch(t, must(x.sandbox(x.Seed+i)), t.owner, share)
		reached := x.reached
		s.run(nil)
		t.states += len(s.graph.all)
		// Only the first search has the whole budget, so only that one may report that it ran out.
		s.judge(i == 0 && !t.enteredBefore)
		left -= share - s.left
		if fruitless += share - s.left; i == 0 || x.reached > reached || len(t.usedSoFar()) > len(s.moves.used) {
			fruitless = 0
		}
		again := t.isRandom() || t.opaque() && slices.Contains(t.reached, false)
		if !again || s.left <= 0 || t.isScript() && fruitless > allowed {
			break
		}
	}
}

// Sample gives [Run] what it cannot work out about a tree. List it among the
// definitions; it registers nothing. Several for one tree add up.
func Sample(tree string, options ...Option) nodes.Definition {
	return sample{tree: tree, options: options, source: nodes.Caller()}
}

type sample struct {
	tree    string
	options []Option
	source  nodes.Source
}

func (sample) Define(nodes.Registry) {}

// An Option is one part of a [Sample].
type Option struct{ apply func(*sampleData) error }

// sampleData is all that the samples say of one tree.
type sampleData struct {
	owner         events.Owner
	given, events []Step
	params        []events.Data
}

// Params is one way to start the tree, quest or dialog. Each is tried.
func Params(params events.Data) Option {
	return Option{func(a *sampleData) error {
		a.params = append(a.params, params)
		if _, err := params.Body(); err != nil {
			return fmt.Errorf("params: %w", err)
		}
		return nil
	}}
}

// Event is an event or broadcast to try, whenever a node listens for it. One that
// no node of the tree names, such as state.set, is tried at every turn. A reply
// leaves out "to", and is tried on each request that reads its reply.
func Event(name string, data events.Data) Option {
	return Option{func(a *sampleData) error { return add(&a.events, nodes.Hint{Name: name, Data: data}) }}
}

// Given is an event that comes before the tree is started, to meet a prerequisite.
func Given(name string, data events.Data) Option {
	return Option{func(a *sampleData) error { return add(&a.given, nodes.Hint{Name: name, Data: data}) }}
}

// GivenTo is [Given] for an event to another owner, such as the spawn of an NPC that
// the tree claims.
func GivenTo(owner events.Owner, name string, data events.Data) Option {
	return Option{func(a *sampleData) error {
		return errors.Join(owner.Validate(), add(&a.given, nodes.Hint{Owner: owner, Name: name, Data: data}))
	}}
}

// Owner plays the tree as someone other than player.1.
func Owner(owner events.Owner) Option {
	return Option{func(a *sampleData) error {
		a.owner = owner
		return owner.Validate()
	}}
}

func add(steps *[]Step, h nodes.Hint) error {
	data, err := h.Data.Body()
	if err = errors.Join(err, events.ValidateName(h.Name)); err != nil {
		return fmt.Errorf("event %.64q: %w", h.Name, err)
	}
	*steps = append(*steps, Step{Owner: h.Owner, Event: h.Name, Data: data, Broadcast: h.Broadcast, Times: 1})
	return nil
}

// applySamples hands each sample to its tree.
func (x *explorer) applySamples() error {
	var errs []error
	for _, d := range x.definitions {
		s, ok := d.(sample)
		if !ok {
			continue
		}
		t := x.byName[s.tree]
		if t == nil {
			errs = append(errs, s.source.Wrap(fmt.Errorf("sample for %q: %w", s.tree, x.checkName("tree", s.tree))))
			continue
		}
		for _, o := range s.options {
			given, tried := len(t.given), len(t.events)
			err := o.apply(&t.sampleData)
			if err := errors.Join(err, x.checkSamples(slices.Concat(t.given[given:], t.events[tried:]))); err != nil {
				errs = append(errs, s.source.Wrap(fmt.Errorf("sample for %q: %w", s.tree, err)))
			}
		}
	}
	return errors.Join(errs...)
}
