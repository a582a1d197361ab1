package explore

import (
	"cmp"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// valuesPerUse is how many values are looked into for each node and variable. More than
// one is needed only because an interface may hold another type each time.
const valuesPerUse = 16

// A typeChecker finds state that saves nothing, and variables of one name and two types.
type typeChecker struct {
	looked map[typeSite]int
	// first is the first use of each of the owner's variables.
	first map[string]exec.TypeUse
	// faults are by tree. Each variable, or node's state, is reported once.
	faults   map[string][]Finding
	reported map[string]bool
}

type typeSite struct{ path, variable, typ string }

func newTypeChecker() *typeChecker {
	return &typeChecker{looked: map[typeSite]int{}, first: map[string]exec.TypeUse{}, faults: map[string][]Finding{}, reported: map[string]bool{}}
}

func (a *typeChecker) note(use exec.TypeUse) {
	v := use.Variable
	site := typeSite{use.Path, v.Name, v.Type}
	if a.looked[site]++; a.looked[site] > valuesPerUse {
		return
	}
	what := "node state"
	if v.Name != "" {
		what = fmt.Sprintf("variable %q", v.Name)
	}
	if err := events.CheckSaved(use.Value); err != nil {
		a.fault(use, fmt.Sprintf("%s: %v", what, err))
	}
	if v.Name == "" || v.Place != nodes.OwnerState {
		return
	}
	first, known := a.first[v.Name]
	switch {
	case use.Listed != "":
		if use.Listed != v.Type {
			a.fault(use, fmt.Sprintf("%s has the type %s here, and %s among the definitions", what, v.Type, use.Listed))
		}
	case !known:
		a.first[v.Name] = use
	case first.Variable.Type != v.Type:
		a.fault(use, fmt.Sprintf("%s has the type %s here, and %s at %s", what, v.Type, first.Variable.Type, first.Path))
	}
}

func (a *typeChecker) fault(use exec.TypeUse, message string) {
	if key := cmp.Or(use.Variable.Name, use.Path) + message; !a.reported[key] {
		a.reported[key] = true
		a.faults[use.Tree] = append(a.faults[use.Tree], Finding{Kind: Fault, Tree: use.Tree, Path: use.Path, Message: message})
	}
}
