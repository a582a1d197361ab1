package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/throughline-engine/throughline/events"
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
	name = name[:min(len(name), 256)] // bounds the cost of comparing
	nearest, least := "", 0
	for _, t := range x.trees {
		if edits := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(t.Name)); t.is(sort) && (nearest == "" || edits < least) {
			nearest, least = t.Name, edits
		}
	}
	if nearest == "" || least > max(len(name), len(nearest))/2 {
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
