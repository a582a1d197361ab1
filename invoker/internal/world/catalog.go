package world

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A catalog is the registered content. It does not change after newCatalog.
type catalog struct {
	trees     []*tree
	byName    map[string]*tree
	variables map[string]nodes.VarSpec
	// renamed are the variables that have former names, and successors gives each
	// former name of a tree its last.
	renamed    []nodes.VarSpec
	successors map[string]string
	// audiences holds, for each broadcast, the sorted prefixes in the listener
	// index of the nodes that listen for it.
	audiences map[string][]string

	warnings []error

	extensions           map[string]nodes.Extension
	handlers             map[string][]func(nodes.Scope, events.Event) error
	queries              map[string]func(nodes.Scope) (any, error)
	residents            map[string]func(events.Owner) nodes.Resident
	seen, changed, erase []func(nodes.Scope)
}

// A registry is a catalog being filled.
type registry struct {
	*catalog
	// order is that in which extensions were first asked for.
	order      []nodes.Extension
	migrations []nodes.Migration
	errs       []error
}

func newCatalog(definitions []nodes.Definition) (*catalog, error) {
	r := &registry{
		catalog: &catalog{
			byName:     map[string]*tree{},
			variables:  map[string]nodes.VarSpec{},
			successors: map[string]string{},
			audiences:  map[string][]string{},
			handlers:   map[string][]func(nodes.Scope, events.Event) error{},
			residents:  map[string]func(events.Owner) nodes.Resident{},
			queries:    map[string]func(nodes.Scope) (any, error){},
			extensions: map[string]nodes.Extension{},
		},
	}
	for i, d := range definitions {
		if d == nil {
			r.Refuse(fmt.Errorf("definition %d is nil", i+1))
			continue
		}
		r.try(fmt.Sprint("definition ", i+1), func() { d.Define(r) })
	}
	r.install(builtins())
	for _, x := range r.order {
		r.try(fmt.Sprintf("the extension %T", x), func() {
			hooks, err := x.Hooks()
			r.Refuse(err)
			r.install(hooks)
		})
	}
	for _, t := range r.trees {
		r.link(t)
	}
	r.linkPatches()
	for _, prefixes := range r.audiences {
		slices.Sort(prefixes)
	}
	return r.catalog, errors.Join(r.errs...)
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
		r.warnings = append(r.warnings, err)
	}
}

func (r *registry) AddTree(spec nodes.TreeSpec) {
	if r.byName[spec.Name] != nil {
		r.Refuse(spec.Source.Wrap(fmt.Errorf("%s: two trees have this name", spec.Name)))
		return
	}
	spec.Managed = spec.Managed || spec.ForActors
	t, err := compile(spec)
	r.Refuse(err)
	t.index = len(r.trees)
	r.trees = append(r.trees, t)
	r.byName[spec.Name] = t
}

func (r *registry) AddVariable(v nodes.VarSpec) {
	earlier, known := r.variables[v.Name]
	switch {
	case v.Err != nil:
		r.Refuse(fmt.Errorf("variable %q: its default: %w", v.Name, v.Err))
	case v.Place != nodes.OwnerState:
		if v.GameSet || len(v.Formerly) > 0 {
			r.Refuse(fmt.Errorf("variable %q: only a StateVar can be set by the game or have a former name", v.Name))
		}
	case known && earlier.Type != v.Type:
		r.Refuse(fmt.Errorf("variable %q: defined as both %s and %s", v.Name, earlier.Type, v.Type))
	default:
		v.GameSet = v.GameSet || earlier.GameSet
		r.variables[v.Name] = v
		if len(v.Formerly) > 0 {
			r.renamed = append(r.renamed, v)
		}
	}
}

func (r *registry) Extension(name string, create func() nodes.Extension) nodes.Extension {
	if r.extensions[name] == nil {
		r.extensions[name] = create()
		r.order = append(r.order, r.extensions[name])
	}
	return r.extensions[name]
}

func (r *registry) install(hooks nodes.Hooks) {
	for name, handle := range hooks.Events {
		r.handlers[name] = append(r.handlers[name], handle)
	}
	for _, name := range slices.Sorted(maps.Keys(hooks.Queries)) {
		if r.queries[name] != nil {
			r.Refuse(fmt.Errorf("query %q: two extensions answer it", name))
		}
		r.queries[name] = hooks.Queries[name]
	}
	for _, kind := range slices.Sorted(maps.Keys(hooks.Residents)) {
		if r.residents[kind] != nil {
			r.Refuse(fmt.Errorf("owners of kind %q: two extensions reside in them", kind))
		}
		r.residents[kind] = hooks.Residents[kind]
	}
	if hooks.Erase != nil {
		r.erase = append(r.erase, hooks.Erase)
	}
	if hooks.Seen != nil {
		r.seen = append(r.seen, hooks.Seen)
	}
	if hooks.Changed != nil {
		r.changed = append(r.changed, hooks.Changed)
	}
}

// link ties t to the trees that it follows and the broadcasts that it awaits.
func (r *registry) link(t *tree) {
	for _, name := range t.After {
		switch earlier := r.byName[name]; {
		case earlier == nil:
			r.Refuse(t.Source.Wrap(fmt.Errorf("%s: follows the tree %q, which is not registered", t.Name, name)))
		case len(t.Params) > 0:
			r.Refuse(t.Source.Wrap(fmt.Errorf("%s: needs params, which a stage is not given", t.Name)))
		default:
			earlier.stages = append(earlier.stages, t)
		}
	}
	for i := range t.nodes {
		n := &t.nodes[i]
		for _, sub := range n.Events {
			if sub.Broadcast {
				r.audiences[sub.Name] = append(r.audiences[sub.Name], record.ListenerKey(t.Name, n.id, ""))
			}
		}
	}
}
