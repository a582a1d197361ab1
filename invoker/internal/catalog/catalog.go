package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/declared"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Catalog is the registered content.
type Catalog struct {
	// Trees are in order of registration.
	Trees     []*Tree
	ByName    map[string]*Tree
	Variables map[string]nodes.VarSpec
	// WorldVariables share their names with none of those, which belong to owners.
	WorldVariables map[string]nodes.VarSpec
	// RenamedVars are the variables that have former names.
	RenamedVars []nodes.VarSpec
	// Successors maps each former name of a tree to its current name, or to "" if it is retired.
	Successors map[string]string
	// Audiences holds, by the name of a broadcast, the sorted prefixes in the listener index of
	// the nodes that listen for it.
	Audiences map[string][]string
	// Wanted holds, by the name of an event, the steps that wait for it.
	Wanted map[string]*Wanted
	// Warnings are the flaws that registration found and did not refuse.
	Warnings []error
	// Declared holds the declarations of events and commands.
	Declared declared.Set

	// The remaining fields hold the extensions and their [nodes.Hooks].
	Extensions                 map[string]nodes.Extension
	Handlers                   map[string][]func(nodes.Scope, events.Event) error
	Queries                    map[string]nodes.Answer
	Residents                  map[string]func(events.Owner) nodes.Resident
	OnSeen, OnChanged, OnErase []func(nodes.Scope)
	// Alarm is zero unless an extension needs one.
	Alarm Alarm

	Followers []Follower
	// Revisions has a number for each tree that has a follower, which changes with what that shows of it.
	Revisions map[string]uint64
}

// Successor returns a tree's current name, or "" if it is retired.
func (c *Catalog) Successor(name string) string {
	if to, changed := c.Successors[name]; changed {
		return to
	}
	return name
}

// Current returns the tree that wrote a save, or nil if it has been edited or removed since.
func (c *Catalog) Current(saved *record.Tree) *Tree {
	if t := c.ByName[saved.Name]; t != nil && saved.Version == t.Version && saved.Fingerprint == t.Shape.Fingerprint {
		return t
	}
	return nil
}

// GameVariables returns the variables that state.set may change, by name.
func (c *Catalog) GameVariables() []nodes.VarSpec {
	var open []nodes.VarSpec
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		if v := c.Variables[name]; v.GameSet {
			open = append(open, v)
		}
	}
	return open
}

// Shapes returns the structure of every tree, for a manifest.
func (c *Catalog) Shapes() []record.Shape {
	shapes := make([]record.Shape, len(c.Trees))
	for i, t := range c.Trees {
		shapes[i] = t.Shape.Shape
	}
	slices.SortFunc(shapes, func(a, b record.Shape) int { return strings.Compare(a.Tree, b.Tree) })
	return shapes
}

// An Outline describes a registered tree, for tools that draw or explore it.
// Its slices are the definition's own, and must not be changed.
type Outline struct {
	nodes.TreeSpec
	// Nodes are in preorder, the root first.
	Nodes []NodeOutline
}

// A NodeOutline is one node of an [Outline].
type NodeOutline struct {
	// Spec is the node's own, but its ID includes the subtrees around it.
	nodes.Spec
	Path string
	// Parent indexes Outline.Nodes, and is -1 for the root.
	Parent int

	// node is as its parent has it, and top is the tree's first step.
	node, top nodes.Node
	in        nodes.Surroundings
}

// Describe says what the node does, in a designer's words.
func (n NodeOutline) Describe() nodes.Description {
	if n.node == nil {
		return nodes.Description{}
	}
	d := nodes.Describe(n.node, n.in)
	if log, ok := n.top.(stepTexts); ok && d.Text == "" && n.ID != "" {
		d.Text = log.StepText(n.in, n.ID)
	}
	return d
}

// stepTexts is the node around a tree's steps, if it has texts for them as a quest does.
type stepTexts interface {
	StepText(in nodes.Surroundings, id string) string
}

// Outlines returns the registered trees in order of registration.
func (c *Catalog) Outlines() []Outline {
	outlines := make([]Outline, len(c.Trees))
	for i, t := range c.Trees {
		outlines[i].TreeSpec = t.TreeSpec
		for j := range t.Nodes {
			n := &t.Nodes[j]
			spec := n.Spec
			spec.ID = n.FullID
			node := n.Impl
			if n.Parent != NoParent {
				node = t.Nodes[n.Parent].Children[n.Place]
			}
			outlines[i].Nodes = append(outlines[i].Nodes, NodeOutline{
				Spec: spec, Path: n.Path, Parent: int(n.Parent),
				node: node, top: t.Nodes[min(1, len(t.Nodes)-1)].Impl, in: nodes.Surroundings{Tree: t.Name, Extensions: c.Extensions},
			})
		}
	}
	return outlines
}

// A registry is the [nodes.Registry] through which definitions fill a catalog.
type registry struct {
	*Catalog
	// order is that in which extensions were first asked for.
	order      []nodes.Extension
	hooks      []nodes.Hooks
	migrations []nodes.Migration
	errs       []error
}

// New registers definitions, and refuses them with every fault that it finds. The built-in
// hooks run before those of any extension.
func New(definitions []nodes.Definition, builtins nodes.Hooks) (*Catalog, error) {
	r := &registry{
		Catalog: &Catalog{
			ByName:         map[string]*Tree{},
			Variables:      map[string]nodes.VarSpec{},
			Successors:     map[string]string{},
			Audiences:      map[string][]string{},
			Wanted:         map[string]*Wanted{},
			Handlers:       map[string][]func(nodes.Scope, events.Event) error{},
			Residents:      map[string]func(events.Owner) nodes.Resident{},
			Queries:        map[string]nodes.Answer{},
			Extensions:     map[string]nodes.Extension{},
			WorldVariables: map[string]nodes.VarSpec{},
		},
	}
	for i, d := range definitions {
		if d == nil {
			r.Refuse(fmt.Errorf("definition %d is nil", i+1))
			continue
		}
		r.try(fmt.Sprint("definition ", i+1), func() { d.Define(r) })
	}
	r.install(builtins)
	for _, x := range r.order {
		r.try(fmt.Sprintf("the extension %T", x), func() {
			hooks, err := x.Hooks()
			r.Refuse(err)
			r.install(hooks)
			if x, ok := x.(nodes.Answerer); ok {
				r.addQueries(withCheckedArguments(x.Answers()))
			}
			if x, ok := x.(Follower); ok {
				r.addFollower(x)
			}
		})
	}
	for _, t := range r.Trees {
		r.link(t)
		r.indexWants(t)
	}
	r.findAlarm()
	r.linkPatches()
	r.checkDeclared()
	for _, prefixes := range r.Audiences {
		slices.Sort(prefixes)
	}
	return r.Catalog, errors.Join(r.errs...)
}

// try refuses content that panics while it is registered.
func (r *registry) try(what string, register func()) {
	defer func() {
		if p := recover(); p != nil {
			r.Refuse(fmt.Errorf("%s panicked: %v\n%s", what, p, debug.Stack()))
		}
	}()
	register()
}

func (r *registry) Refuse(err error) {
	if err != nil {
		r.errs = append(r.errs, err)
	}
}

func (r *registry) Warn(err error) {
	if err != nil {
		r.Warnings = append(r.Warnings, err)
	}
}

func (r *registry) AddTree(spec nodes.TreeSpec) {
	if r.ByName[spec.Name] != nil {
		r.Refuse(spec.Source.Wrap(fmt.Errorf("%s: two trees have this name", spec.Name)))
		return
	}
	spec.Managed = spec.Managed || spec.ForActors
	t, err := compile(spec)
	r.Refuse(err)
	t.Index = len(r.Trees)
	r.Trees = append(r.Trees, t)
	r.ByName[spec.Name] = t
	for i := range t.Nodes {
		if n, ok := t.Nodes[i].Impl.(nodes.Registrant); ok {
			n.Register(r, t.Name, t.Nodes[i].FullID)
		}
	}
}

func (r *registry) AddVariable(v nodes.VarSpec) {
	same, others := r.Variables, r.WorldVariables
	if v.Place == nodes.WorldState {
		same, others = others, same
	}
	earlier, known := same[v.Name]
	_, clash := others[v.Name]
	switch {
	case v.Err != nil:
		r.Refuse(fmt.Errorf("variable %q: its default: %w", v.Name, v.Err))
	case v.Place != nodes.OwnerState && v.Place != nodes.WorldState:
		if v.GameSet || len(v.Formerly) > 0 {
			r.Refuse(fmt.Errorf("variable %q: only a StateVar can be set by the game or have a former name", v.Name))
		}
	case clash:
		r.Refuse(fmt.Errorf("variable %q: defined as both a StateVar and a WorldVar", v.Name))
	case known && earlier.Type != v.Type:
		r.Refuse(fmt.Errorf("variable %q: defined as both %s and %s", v.Name, earlier.Type, v.Type))
	default:
		v.GameSet = v.GameSet || earlier.GameSet
		same[v.Name] = v
		if len(v.Formerly) > 0 && v.Place == nodes.OwnerState {
			r.RenamedVars = append(r.RenamedVars, v)
		}
	}
}

func (r *registry) AddMigration(m nodes.Migration) { r.migrations = append(r.migrations, m) }

func (r *registry) AddSuccessor(s nodes.Successor) {
	if _, again := r.Successors[s.From]; again {
		r.Refuse(fmt.Errorf("%s: is renamed or retired twice", s.From))
	}
	r.Successors[s.From] = s.To
}

func (r *registry) Extension(name string, create func() nodes.Extension) nodes.Extension {
	if r.Extensions[name] == nil {
		r.Extensions[name] = create()
		r.order = append(r.order, r.Extensions[name])
	}
	return r.Extensions[name]
}

func (r *registry) install(hooks nodes.Hooks) {
	r.hooks = append(r.hooks, hooks)
	for name, handle := range hooks.Events {
		r.Handlers[name] = append(r.Handlers[name], handle)
	}
	answers := map[string]nodes.Answer{}
	for name, ask := range hooks.Queries {
		answers[name] = withoutArguments(ask)
	}
	r.addQueries(answers)
	for _, kind := range slices.Sorted(maps.Keys(hooks.Residents)) {
		if r.Residents[kind] != nil {
			r.Refuse(fmt.Errorf("owners of kind %q: two extensions reside in them", kind))
		}
		r.Residents[kind] = hooks.Residents[kind]
	}
	if hooks.Erase != nil {
		r.OnErase = append(r.OnErase, hooks.Erase)
	}
	if hooks.Seen != nil {
		r.OnSeen = append(r.OnSeen, hooks.Seen)
	}
	if hooks.Changed != nil {
		r.OnChanged = append(r.OnChanged, hooks.Changed)
	}
}

// link ties t to the trees that it follows and the broadcasts that it awaits.
func (r *registry) link(t *Tree) {
	for _, name := range t.After {
		switch earlier := r.ByName[name]; {
		case earlier == nil:
			r.Refuse(t.Source.Wrap(fmt.Errorf("%s: follows the tree %q, which is not registered", t.Name, name)))
		case len(t.Params) > 0:
			r.Refuse(t.Source.Wrap(fmt.Errorf("%s: needs params, which a stage is not given", t.Name)))
		default:
			earlier.Stages = append(earlier.Stages, t)
		}
	}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		for _, sub := range n.Events {
			if sub.Broadcast {
				r.Audiences[sub.Name] = append(r.Audiences[sub.Name], record.ListenerKey(t.Name, n.FullID, ""))
			}
		}
	}
}

// linkPatches gives each tree its migrations, and follows each chain of renames to its end.
func (r *registry) linkPatches() {
	slices.SortStableFunc(r.migrations, func(a, b nodes.Migration) int { return cmp.Compare(a.From, b.From) })
	for _, m := range r.migrations {
		switch t := r.ByName[m.Tree]; {
		case t == nil:
			r.Refuse(fmt.Errorf("%s: has a migration, but no tree has this name", m.Tree))
		case m.From == 0 || m.From >= t.Version:
			r.Refuse(fmt.Errorf("%s: has a migration from version %d, but is at version %d", m.Tree, m.From, t.Version))
		case slices.ContainsFunc(m.Steps, func(s nodes.MigrationStep) bool { return s == nil }):
			r.Refuse(fmt.Errorf("%s: its migration from version %d has a nil step", m.Tree, m.From))
		default:
			t.Migrations = append(t.Migrations, m)
		}
	}
	for _, from := range slices.Sorted(maps.Keys(r.Successors)) {
		to := from
		for range r.Successors {
			to = r.Successor(to)
		}
		if r.Successors[from] = to; r.ByName[from] != nil {
			r.Refuse(fmt.Errorf("%s: is renamed or retired, but a tree still has this name", from))
		} else if to != "" && r.ByName[to] == nil {
			r.Refuse(fmt.Errorf("%s: is renamed to %q, which is no tree", from, to))
		}
	}
}
