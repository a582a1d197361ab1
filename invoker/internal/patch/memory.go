package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file finds the edits that would make owners forget something, such as a reward that
// was paid: an id that they remember is gone, and a new one of the same kind has appeared.

// A memory is something that owners keep under a node's id from one run to the next. A mark
// names one item of it, such as a dialog's option, and is empty for the node as a whole.
type memory struct{ node, mark, kind string }

func (m memory) String() string {
	if m.mark == "" {
		return fmt.Sprintf("%q", m.node)
	}
	return fmt.Sprintf("%q of %q", m.mark, m.node)
}

// An earlierMemory is one of an earlier shape, under the id that migrations have given it.
type earlierMemory struct {
	memory
	// place is that of its node in the earlier shape.
	place int
	// renamedBy is the version that last renamed it, or zero.
	renamedBy uint64
	retired   bool
	// marksSettled says that a migration has dealt with its node's marks.
	marksSettled bool
}

// memories lists those of a shape. In one that does not record them, any node may have one.
func memories(s *record.Shape) (all []earlierMemory) {
	for i, n := range s.Nodes {
		if n.Remembers || !s.Memories && n.ID != "" {
			all = append(all, earlierMemory{memory: memory{n.ID, "", n.Kind}, place: i})
		}
		for mark := range strings.SplitSeq(n.Marks, catalog.MarkSeparator) {
			if mark != "" {
				all = append(all, earlierMemory{memory: memory{n.ID, mark, n.Kind}, place: i})
			}
		}
	}
	return all
}

// followMemories takes the memories of an earlier shape through t's migrations.
func followMemories(t *catalog.Tree, was *record.Shape, all []earlierMemory) []earlierMemory {
	d := draftWithoutRun(&state.Owner{Name: events.MainWorld}, t, nil)
	d.followed = all
	d.runAll(t, was.Version)
	return d.followed
}

// RetireNode and MoveMark carry out the migration steps of the same names in package nodes.
func (d *draft) RetireNode(id string, marks []string) {
	for i := range d.followed {
		m := &d.followed[i]
		if _, inside := cutID(m.node, id); inside {
			m.retired = m.retired || len(marks) == 0 || slices.Contains(marks, m.mark)
			m.marksSettled = true
		}
	}
}

func (d *draft) MoveMark(fromNode, fromMark, toNode, toMark string) {
	for i := range d.followed {
		m := &d.followed[i]
		m.marksSettled = m.marksSettled || m.node == fromNode || m.node == toNode
		if m.node == fromNode && m.mark == fromMark {
			m.node, m.mark, m.renamedBy = toNode, toMark, d.Version
		}
	}
	if d.inUse != nil && slices.ContainsFunc(memories(&d.inUse.Shape), func(m earlierMemory) bool { return m.node == fromNode && m.mark == fromMark }) {
		return
	}
	from, to := state.MemoryName(d.Name, fromNode), state.MemoryName(d.Name, toNode)
	if mark := d.vars.Get(from).Get(fromMark); !mark.IsNil() {
		d.vars.Set(from, d.vars.Get(from).With(fromMark, events.Value{}))
		d.vars.Set(to, d.vars.Get(to).With(toMark, mark))
	}
}

// CheckMemories refuses the edits since some earlier shapes after which owners would have
// forgotten something. [Open] makes the same check against the shapes in a saved world.
func CheckMemories(c *catalog.Catalog, earlier []record.Shape) error {
	_, err := checkMemories(c, earlier, treesOf(c, earlier), nil)
	return err
}

// treesOf returns the set of the current names of some shapes' trees.
func treesOf(c *catalog.Catalog, shapes []record.Shape) map[string]bool {
	names := map[string]bool{}
	for _, was := range shapes {
		names[c.Successor(was.Tree)] = true
	}
	return names
}

// checkMemories returns, by tree, the last version that has renamed a memory. defined holds
// the trees that are not new, and labelled the shared memories that are not, though no shape has them.
func checkMemories(c *catalog.Catalog, earlier []record.Shape, defined map[string]bool, labelled nameSet) (map[string]uint64, error) {
	byName := map[string][]*record.Shape{}
	for i := range earlier {
		if name := c.Successor(earlier[i].Tree); name != "" {
			byName[name] = append(byName[name], &earlier[i])
		}
	}
	var errs []error
	renamedBy := map[string]uint64{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch t := c.ByName[name]; {
		case t == nil:
			errs = append(errs, checkRemoved(c, byName[name], defined))
		case remembers(t):
			var err error
			renamedBy[name], err = checkTreeMemories(t, byName[name])
			errs = append(errs, err)
		}
	}
	return renamedBy, errors.Join(append(errs, checkShared(c, byName, defined, labelled))...)
}

func remembers(t *catalog.Tree) bool {
	return !t.ForActors && slices.ContainsFunc(t.Shape.Nodes, func(n record.ShapeNode) bool { return n.Remembers || n.Marks != "" })
}

func checkTreeMemories(t *catalog.Tree, earlier []*record.Shape) (renamedBy uint64, err error) {
	defined := memories(&t.Shape.Shape)
	current, marksOf := map[memory]bool{}, map[string][]memory{}
	for _, m := range defined {
		if current[m.memory] = true; m.mark != "" {
			marksOf[m.node] = append(marksOf[m.node], m.memory)
		}
	}
	known := map[memory]bool{}
	// lost holds those that are gone, by kind. unlisted are the nodes whose earlier marks are
	// unknown, unless another shape has listed them.
	lost, unlisted, listed := map[string][]memory{}, map[string]bool{}, map[string]bool{}
	for _, was := range earlier {
		followed := followMemories(t, was, memories(was))
		sameMarks := !was.Memories && hasDetailsOf(t, was, followed)
		for _, m := range followed {
			at, exists := t.ByID[m.node]
			exists = exists && t.Nodes[at].Kind == m.kind
			if m.retired {
				continue
			}
			if known[m.memory] = true; current[m.memory] || !was.Memories && len(marksOf[m.node]) > 0 {
				renamedBy = max(renamedBy, m.renamedBy)
			}
			switch {
			case was.Memories && current[m.memory]:
				listed[m.node] = true
			case was.Memories || !exists:
				if !slices.Contains(lost[m.kind], m.memory) {
					lost[m.kind] = append(lost[m.kind], m.memory)
				}
			case sameMarks || m.marksSettled:
				for _, mark := range marksOf[m.node] {
					known[mark] = true
				}
			default:
				unlisted[m.node] = true
			}
		}
	}
	var errs []error
	for _, m := range defined {
		switch old, replaces := lost[m.kind]; {
		case known[m.memory]:
		case replaces:
			errs = append(errs, forgetsError(t, old, m.memory))
		case m.mark != "" && unlisted[m.node] && !listed[m.node]:
			errs = append(errs, fmt.Errorf("%s: cannot tell whether %v had another id, since the earlier shape lists no marks: "+
				"release once with %s unedited, or raise the version and migrate with MoveMark, or with RetireNode(%q) if none was renamed",
				t.Name, m.memory, t.Name, m.node))
		}
	}
	return renamedBy, errors.Join(errs...)
}

func forgetsError(t *catalog.Tree, lost []memory, added memory) error {
	var retire []string
	for _, m := range lost {
		if m.mark == "" {
			retire = append(retire, fmt.Sprintf("RetireNode(%q)", m.node))
		} else {
			retire = append(retire, fmt.Sprintf("RetireNode(%q, %q)", m.node, m.mark))
		}
	}
	// A mark of the same name, if any, shows that it is the node that was renamed.
	old := lost[max(0, slices.IndexFunc(lost, func(m memory) bool { return m.mark == added.mark }))]
	carry := fmt.Sprintf("RenameNode(%q, %q)", old.node, added.node)
	if old.mark != added.mark && old.mark != "" {
		carry = fmt.Sprintf("MoveMark(%q, %q, %q, %q)", old.node, old.mark, added.node, added.mark)
	}
	return fmt.Errorf("%s: the %s %v is gone and %v is new, so what owners had from the one they could have again: "+
		"raise the version and migrate with %s, or with %s if it really is new", t.Name, old.kind, old, added, carry, strings.Join(retire, ", "))
}

// hasDetailsOf reports whether the nodes of an earlier shape had the details that they have
// in t, and so the same marks. A shape does not hold details, but its fingerprint does.
func hasDetailsOf(t *catalog.Tree, was *record.Shape, followed []earlierMemory) bool {
	s, err := catalog.NewShape(*was)
	if err != nil {
		return false
	}
	rebuilt := make([]catalog.Node, len(was.Nodes))
	for _, m := range followed {
		if at, known := t.ByID[m.node]; known {
			rebuilt[m.place].Spec = t.Nodes[at].Spec
		}
	}
	for i, n := range was.Nodes {
		rebuilt[i].FullID, rebuilt[i].Kind, rebuilt[i].Effect, rebuilt[i].Parent = n.ID, n.Kind, n.Effect, int32(s.Parent[i])
	}
	rebuilt[catalog.Root].Parent = catalog.NoParent
	return was.Fingerprint == t.Shape.Fingerprint || was.Fingerprint == catalog.Fingerprint(rebuilt)
}

// checkRemoved refuses a new tree that looks like one that is gone with no successor.
func checkRemoved(c *catalog.Catalog, earlier []*record.Shape, defined map[string]bool) error {
	for _, t := range c.Trees {
		if !defined[t.Name] && remembers(t) && slices.ContainsFunc(earlier, func(was *record.Shape) bool { return resembles(t, was) }) {
			return fmt.Errorf("%[1]s: it is gone and %[2]s is new and like it, so what owners had from the one they could have again: "+
				"list RenameTree(%[1]q, %[2]q), or RetireTree(%[1]q) if it really is new", earlier[0].Tree, t.Name)
		}
	}
	return nil
}

// resembles reports whether a shape has one of t's memories, or nodes of all the same kinds.
func resembles(t *catalog.Tree, was *record.Shape) bool {
	defined := memories(&t.Shape.Shape)
	return sameKinds(t, was) ||
		slices.ContainsFunc(memories(was), func(old earlierMemory) bool {
			return slices.ContainsFunc(defined, func(m earlierMemory) bool { return m.node == old.node && m.kind == old.kind })
		})
}

func sameKinds(t *catalog.Tree, was *record.Shape) bool {
	return slices.EqualFunc(was.Nodes, t.Shape.Nodes, func(a, b record.ShapeNode) bool { return a.Kind == b.Kind })
}
