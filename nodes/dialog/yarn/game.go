package yarn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// A game is what scripts can reach of the other definitions. It is the [nodes.Registry] that they
// define themselves to, so it also sees those that stand inside another.
type game struct {
	// trees has the kind of each tree's first step, by which quests and dialogs are known.
	trees     map[string]string
	retired   map[string]bool
	variables map[string]nodes.VarSpec
	functions map[string]*binding
	commands  map[string]*binding

	extensions map[string]nodes.Extension
	errs       []error
}

const (
	questKind  = "quest"
	dialogKind = "conversation"

	// maxNodes ends the walk of a tree that contains itself, which registration goes on to refuse.
	maxNodes = 100_000
)

// survey reports only the faults of bindings. Registration reports the others.
func survey(definitions []nodes.Definition) (*game, error) {
	g := &game{
		trees: map[string]string{}, retired: map[string]bool{}, variables: map[string]nodes.VarSpec{},
		functions: map[string]*binding{}, commands: map[string]*binding{}, extensions: map[string]nodes.Extension{},
	}
	for _, d := range definitions {
		if d != nil {
			d.Define(g)
		}
	}
	return g, errors.Join(g.errs...)
}

func (g *game) AddTree(t nodes.TreeSpec) {
	if g.trees[t.Name] = ""; len(t.Steps) > 0 && t.Steps[0] != nil {
		g.trees[t.Name] = t.Steps[0].Spec().Kind
	}
	// A node can define a variable too, as quest.Hold does.
	queue := slices.Clone(t.Steps)
	for i := 0; i < len(queue) && len(queue) <= maxNodes; i++ {
		if queue[i] == nil {
			continue
		}
		spec := queue[i].Spec()
		if n, ok := queue[i].(nodes.Registrant); ok && spec.Err == nil {
			n.Register(g, t.Name, spec.ID)
		}
		queue = append(queue, spec.Children...)
	}
}

func (g *game) AddVariable(v nodes.VarSpec) {
	if v.Place == nodes.OwnerState || v.Place == nodes.WorldState {
		g.variables[v.Name] = v
	}
}

func (g *game) AddSuccessor(s nodes.Successor) { g.retired[s.From] = s.To == "" }
func (*game) AddMigration(nodes.Migration)     {}
func (*game) Refuse(error)                     {}
func (*game) Warn(error)                       {}

func (g *game) Extension(name string, create func() nodes.Extension) nodes.Extension {
	if g.extensions[name] == nil {
		g.extensions[name] = create()
	}
	return g.extensions[name]
}

func (g *game) bind(b *binding) {
	all, err := g.functions, b.err
	if b.command {
		all = g.commands
	}
	if err == nil && all[b.name] != nil {
		err = errors.New("is bound twice")
	}
	if all[b.name] = b; err != nil {
		g.errs = append(g.errs, b.source.Wrap(fmt.Errorf("%s %w", b, err)))
	}
}

// named yields the names of the trees of one kind.
func (g *game) named(kind string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for name, is := range g.trees {
			if is == kind && !yield(name) {
				return
			}
		}
	}
}
