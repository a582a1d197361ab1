package world

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxTypeErrors bounds the length of an import's refusal.
const maxTypeErrors = 10

// knownTypes holds, by name, the ways in which the definitions type a variable. A value must fit
// one of them. A variable that only lambdas use has none.
type knownTypes map[string][]nodes.VarSpec

// A writer is a node that names the variable that it sets.
type writer interface{ Writes() nodes.VarSpec }

// ownerTypes returns the types of the owner's variables. One that is listed has only that type.
func ownerTypes(c *catalog.Catalog) knownTypes {
	types := knownTypes{}
	for _, t := range c.Trees {
		for i := range t.Nodes {
			if n, ok := t.Nodes[i].Impl.(writer); ok && !t.ForActors && n.Writes().Place == nodes.OwnerState {
				types[n.Writes().Name] = append(types[n.Writes().Name], n.Writes())
			}
		}
	}
	for name, spec := range c.Variables {
		types[name] = []nodes.VarSpec{spec}
	}
	return types
}

// boardTypes returns the types of the variables on the blackboard that a node holds.
func boardTypes(t *catalog.Tree, holder int32) knownTypes {
	types := knownTypes{}
	for i := range t.Nodes {
		if n, ok := t.Nodes[i].Impl.(writer); ok && t.Nodes[i].Board == holder && n.Writes().Place == nodes.Blackboard {
			types[n.Writes().Name] = append(types[n.Writes().Name], n.Writes())
		}
	}
	if holder == catalog.Root {
		for _, param := range t.Params {
			types[param.Name] = append(types[param.Name], param)
		}
	}
	return types
}

// A typeCheck gathers the values of an export that would fault the trees that read them.
type typeCheck struct {
	owner events.Owner
	errs  []error
}

// checkTypes takes the owner as it will be once it is patched, since a migration may change a
// variable's type. text is the export, in which the errors give each value's path.
func checkTypes(c *catalog.Catalog, o *state.Owner, text []byte) error {
	check := typeCheck{owner: o.Name}
	// A run that is set aside has its migrations still to come, and they may change any variable.
	if !slices.ContainsFunc(o.Aside(), func(saved record.Tree) bool { return awaitsMigration(c, &saved) }) {
		vars, _ := o.All()
		check.vars(vars, ownerTypes(c), func(names []string) string { return pathOf(text, "state.vars", names) })
	}
	for _, in := range o.Trees {
		for _, f := range in.Frames {
			if f.Rare == nil || len(f.Rare.Board) == 0 {
				continue
			}
			check.vars(f.Rare.Board, boardTypes(in.Tree, f.Node), func(names []string) string {
				tree := itemOf(text, "state.trees", "name", func(name string) bool { return c.Successor(name) == in.Tree.Name })
				node := itemOf(text, tree+".nodes", "id", func(id string) bool { return id == in.Tree.Nodes[f.Node].FullID })
				return pathOf(text, node+".board", names)
			})
		}
	}
	if more := len(check.errs) - maxTypeErrors; more > 0 {
		check.errs = append(check.errs[:maxTypeErrors], fmt.Errorf("and %d more", more))
	}
	return errors.Join(check.errs...)
}

func awaitsMigration(c *catalog.Catalog, saved *record.Tree) bool {
	t := c.ByName[c.Successor(saved.Name)]
	return t != nil && slices.ContainsFunc(t.Migrations, func(m nodes.Migration) bool { return m.From >= saved.Version })
}

func (check *typeCheck) vars(vars []record.Var, types knownTypes, locate func(names []string) string) {
	for _, v := range vars {
		specs := types[v.Name]
		fits := func(spec nodes.VarSpec) bool {
			_, err := spec.Normalize(v.Value)
			return err == nil
		}
		if len(specs) == 0 || slices.ContainsFunc(specs, fits) {
			continue
		}
		err := fmt.Errorf("variable %q of %s has the type %s, but holds %v: %.64s", v.Name, check.owner, specs[0].Type, v.Value.Kind(), v.Value)
		if len(check.errs) < maxTypeErrors {
			if path := locate(append([]string{v.Name}, specs[0].Formerly...)); path != "" {
				err = fmt.Errorf("%s: %w", path, err)
			}
		}
		check.errs = append(check.errs, err)
	}
}

// pathOf returns the path of the value that a list of variables has under one of some names,
// or "" if it has none, as when a migration has made the variable.
func pathOf(text []byte, list string, names []string) string {
	for _, name := range names {
		if item := itemOf(text, list, "name", func(found string) bool { return found == name }); item != "" {
			return item + ".value"
		}
	}
	return ""
}

// itemOf returns the path of a list's first item whose field passes a test, or "".
func itemOf(text []byte, list, field string, test func(string) bool) string {
	for i, item := range gjson.GetBytes(text, list).Array() {
		if test(item.Get(field).Str) {
			return fmt.Sprint(list, ".", i)
		}
	}
	return ""
}
