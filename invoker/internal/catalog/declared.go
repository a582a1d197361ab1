package catalog

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/declared"
	"github.com/throughline-engine/throughline/nodes"
)

// Admit says why an event from the game does not fit its declaration. A resident reads the events
// that are built in for it, whose names a studio may have declared for other owners.
func (c *Catalog) Admit(e *events.Event) error {
	err := c.Declared.Admit(e)
	if err != nil && !e.Broadcast && c.IsResidents(e.Owner, e.Name) {
		return nil
	}
	return err
}

// IsResidents reports whether an event is built in, and for an owner that has a resident.
func (c *Catalog) IsResidents(owner events.Owner, event string) bool {
	return c.Residents[owner.Kind()] != nil && c.Handlers[event] != nil
}

// checkDeclared holds every node to the declarations. It comes after all other checks.
func (r *registry) checkDeclared() {
	r.Declared = declared.New(r.hooks)
	r.Refuse(r.Declared.Err)
	checker := r.Declared.NewSpecChecker(r.specs)
	if checker == nil {
		return
	}
	for _, t := range r.Trees {
		for i := range int32(len(t.Nodes)) {
			spec := &t.Nodes[i].Spec
			faults := checker.Sending(spec)
			if !t.ForActors { // an actor hears what its resident tells it, and not the game
				faults = append(faults, checker.Listening(spec)...)
			}
			for _, fault := range faults {
				r.Refuse(t.locate(i, fault))
			}
		}
	}
}

func (c *Catalog) specs(yield func(*nodes.Spec) bool) {
	for _, t := range c.Trees {
		for i := range t.Nodes {
			if !yield(&t.Nodes[i].Spec) {
				return
			}
		}
	}
}

// locate puts a node's place and path before err. It returns nil for nil.
func (t *Tree) locate(at int32, err error) error {
	if err == nil {
		return nil
	}
	return t.SourceOf(at).Wrap(fmt.Errorf("%s: %w", t.Nodes[at].Path, err))
}
