package world

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file finds the edits that would make owners forget something, such as a reward that
// was paid: an id that they remember is gone, and a new one of the same kind has appeared.

// A memory is something that owners keep under a node's id from one run to the next.
// Its mark is empty for the node as a whole.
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

const markSeparator = "\n"

func describeMemory(n nodes.Node) (whole bool, marks string) {
	r, ok := n.(nodes.Rememberer)
	if !ok {
		return false, ""
	}
	whole, list := r.Remembers()
	return whole, strings.Join(list, markSeparator)
}

// memories lists those of a shape. In one that does not record them, any node may have one.
func memories(s *record.Shape) (all []earlierMemory) {
	for i, n := range s.Nodes {
		if n.Remembers || !s.Memories && n.ID != "" {
			all = append(all, earlierMemory{memory: memory{n.ID, "", n.Kind}, place: i})
		}
		for mark := range strings.SplitSeq(n.Marks, markSeparator) {
			if mark != "" {
				all = append(all, earlierMemory{memory: memory{n.ID, mark, n.Kind}, place: i})
			}
		}
	}
	return all
}

// followMemories takes the memories of an earlier shape through t's migrations, as an
// owner with no run would.
func (t *tree) followMemories(was *record.Shape) []earlierMemory {
	d := idleDraft(&owner{name: events.MainWorld}, t)
	d.followed = memories(was)
	for _, m := range t.migrations {
		d.Version = m.From + 1
		for i := 0; m.From >= was.Version && i < len(m.Steps); i++ {
			_ = d.run(m.Steps[i]) // a step that fails is skipped for such an owner too
		}
	}
	return d.followed
}

// RetireNode and MoveMark are the steps of the same names.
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
	from, to := memoryName(d.Name, fromNode), memoryName(d.Name, toNode)
	if mark := d.vars.get(from).Get(fromMark); !mark.IsNil() {
		d.vars.set(from, d.vars.get(from).With(fromMark, events.Value{}))
		d.vars.set(to, d.vars.get(to).With(toMark, mark))
	}
}

// CheckMemories refuses the edits since some earlier shapes after which owners would have
// forgotten something, such as a reward that was paid under an id that has changed. [New]
// makes the same check against the shapes in a saved world.
func (inv *World) CheckMemories(earlier []record.Shape) error {
	defined := map[string]bool{}
	for _, was := range earlier {
		defined[inv.catalog.successor(was.Tree)] = true
	}
	_, err := inv.catalog.checkMemories(earlier, defined)
	return err
}

// checkMemories returns, by tree, the last version that has renamed a memory. defined holds
// the trees that are not new.
func (c *catalog) checkMemories(earlier []record.Shape, defined map[string]bool) (map[string]uint64, error) {
	byName := map[string][]*record.Shape{}
	for i := range earlier {
		if name := c.successor(earlier[i].Tree); name != "" {
			byName[name] = append(byName[name], &earlier[i])
		}
	}
	var errs []error
	renamedBy := map[string]uint64{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch t := c.byName[name]; {
		case t == nil:
			errs = append(errs, c.checkRemoved(byName[name], defined))
		case t.remembers():
			var err error
			renamedBy[name], err = t.checkMemories(byName[name])
			errs = append(errs, err)
		}
	}
	return renamedBy, errors.Join(errs...)
}

func (t *tree) remembers() bool {
	return !t.ForActors && slices.ContainsFunc(t.shape.Nodes, func(n record.ShapeNode) bool { return n.Remembers || n.Marks != "" })
}

func (t *tree) checkMemories(earlier []*record.Shape) (renamedBy uint64, err error) {
	today := memories(&t.shape.Shape)
	current, marksOf := map[memory]bool{}, map[string][]memory{}
	for _, m := range today {
		if current[m.memory] = true; m.mark != "" {
			marksOf[m.node] = append(marksOf[m.node], m.memory)
		}
	}
	known := map[memory]bool{}
	// lost holds those that are gone, by kind. unlisted are the nodes whose earlier marks are
	// unknown, unless another shape has listed them.
	lost, unlisted, listed := map[string][]memory{}, map[string]bool{}, map[string]bool{}
	for _, was := range earlier {
		followed := t.followMemories(was)
		sameMarks := !was.Memories && t.hasDetailsOf(was, followed)
		for _, m := range followed {
			at, exists := t.byID[m.node]
			exists = exists && t.nodes[at].Kind == m.kind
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
	for _, m := range today {
		switch old, replaces := lost[m.kind]; {
		case known[m.memory]:
		case replaces:
			errs = append(errs, t.forgets(old, m.memory))
		case m.mark != "" && unlisted[m.node] && !listed[m.node]:
			errs = append(errs, fmt.Errorf("%s: cannot tell whether %v had another id, since the earlier shape lists no marks: "+
				"release once with %s unedited, or raise the version and migrate with MoveMark, or with RetireNode(%q) if none was renamed",
				t.Name, m.memory, t.Name, m.node))
		}
	}
	return renamedBy, errors.Join(errs...)
}

func (t *tree) forgets(lost []memory, added memory) error {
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
// today, and so the same marks. A shape does not hold details, but its fingerprint does.
func (t *tree) hasDetailsOf(was *record.Shape, followed []earlierMemory) bool {
	s, err := newShape(*was)
	if err != nil {
		return false
	}
	rebuilt := make([]node, len(was.Nodes))
	for _, m := range followed {
		if at, known := t.byID[m.node]; known {
			rebuilt[m.place].Spec = t.nodes[at].Spec
		}
	}
	for i, n := range was.Nodes {
		rebuilt[i].id, rebuilt[i].Kind, rebuilt[i].Effect, rebuilt[i].parent = n.ID, n.Kind, n.Effect, int32(s.parent[i])
	}
	rebuilt[root].parent = nobody
	return was.Fingerprint == t.shape.Fingerprint || was.Fingerprint == fingerprint(rebuilt)
}

// checkRemoved refuses a new tree that looks like one that is gone with no successor.
func (c *catalog) checkRemoved(earlier []*record.Shape, defined map[string]bool) error {
	for _, t := range c.trees {
		if !defined[t.Name] && t.remembers() && slices.ContainsFunc(earlier, t.resembles) {
			return fmt.Errorf("%[1]s: it is gone and %[2]s is new and like it, so what owners had from the one they could have again: "+
				"list RenameTree(%[1]q, %[2]q), or RetireTree(%[1]q) if it really is new", earlier[0].Tree, t.Name)
		}
	}
	return nil
}

// resembles reports whether a shape has one of t's memories, or nodes of all the same kinds.
func (t *tree) resembles(was *record.Shape) bool {
	today := memories(&t.shape.Shape)
	return slices.EqualFunc(was.Nodes, t.shape.Nodes, func(a, b record.ShapeNode) bool { return a.Kind == b.Kind }) ||
		slices.ContainsFunc(memories(was), func(old earlierMemory) bool {
			return slices.ContainsFunc(today, func(m earlierMemory) bool { return m.node == old.node && m.kind == old.kind })
		})
}
