package explore

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/declared"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// naming gives, for each event that names a definition, the field that holds the name.
// The field is also the sort of definition.
var naming = map[string]string{
	events.TreeStart: "tree", events.TreeStop: "tree",
	"quest.accept": "quest", "quest.abandon": "quest", "dialog.start": "dialog",
}

// checkSends tries the names that nodes declare, whether or not a play gets to them.
func (x *explorer) checkSends(t *treeInfo) {
	for _, n := range t.Nodes {
		for _, h := range n.Sends {
			body, _ := h.Data.Body() // registration refuses the data of a node that cannot send it
			if err := x.checkEvent(h.Name, body); err != nil {
				t.note(candidate{Finding: Finding{Kind: Fault, Path: n.Path, Message: err.Error()}})
			}
		}
	}
}

// checkEvent refuses an event that names a definition which does not exist.
func (x *explorer) checkEvent(event string, data events.Body) error {
	sort := naming[event]
	if sort == "" || data.Get(sort).Kind() != events.KindString {
		return nil
	}
	if err := x.checkName(sort, data.Get(sort).Text()); err != nil {
		return fmt.Errorf("its %s cannot work: %w", event, err)
	}
	return nil
}

// checkPast is checkName for a question about the past, which may well name a definition
// that has been retired.
func (x *explorer) checkPast(sort, name string) error {
	err := x.checkName(sort, name)
	former := func(d nodes.Definition) bool {
		s, is := d.(nodes.Successor)
		return is && s.From == name && s.To == ""
	}
	if err != nil && slices.ContainsFunc(x.definitions, former) {
		return nil
	}
	return err
}

// checkName refuses a name that no "tree", "quest" or "dialog" has, and suggests the nearest.
func (x *explorer) checkName(sort, name string) error {
	if t := x.byName[name]; t != nil && t.is(sort) {
		return nil
	}
	var names []string
	for _, t := range x.trees {
		if t.is(sort) {
			names = append(names, t.Name)
		}
	}
	name = name[:min(len(name), events.MaxNameBytes)]
	nearest := declared.Nearest(name, slices.Values(names))
	if nearest == "" {
		return fmt.Errorf("no %s is named %q", sort, name)
	}
	return misspelling{sort, name, nearest}
}

// A misspelling is so near a real name that made-up data cannot be to blame for it.
type misspelling struct{ sort, name, nearest string }

func (m misspelling) Error() string {
	return fmt.Sprintf("no %s is named %q: did you mean %q?", m.sort, m.name, m.nearest)
}

func (t *treeInfo) is(sort string) bool {
	switch sort {
	case "quest":
		return t.has(questKind)
	case "dialog":
		return t.has(dialogKind)
	}
	return true
}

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
		if use.Listed != v.Type && (use.Listed != nodes.AnyNumber || !isNumber(use.Value)) {
			a.fault(use, fmt.Sprintf("%s has the type %s here, and %s among the definitions", what, v.Type, use.Listed))
		}
	case !known:
		a.first[v.Name] = use
	case first.Variable.Type != v.Type:
		a.fault(use, fmt.Sprintf("%s has the type %s here, and %s at %s", what, v.Type, first.Variable.Type, first.Path))
	}
}

func isNumber(x any) bool {
	v := reflect.ValueOf(x)
	return v.CanInt() || v.CanUint() || v.CanFloat()
}

func (a *typeChecker) fault(use exec.TypeUse, message string) {
	if key := cmp.Or(use.Variable.Name, use.Path) + message; !a.reported[key] {
		a.reported[key] = true
		a.faults[use.Tree] = append(a.faults[use.Tree], Finding{Kind: Fault, Tree: use.Tree, Path: use.Path, Message: message})
	}
}
