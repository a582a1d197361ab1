// Package steps says how many owners wait at each step of a tree, and for how long. It reads the
// index of owners, and so costs the same in a world of any size. A [Filter] names those owners in an address.
package steps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// An Index counts the owners of a tree, or of all trees if the name is empty.
type Index interface {
	Places(ctx context.Context, tree string) (counts []world.Count, complete bool, _ error)
}

// Totals count the owners of one tree as they are saved, by how their latest runs stand.
type Totals struct {
	// Runs are those under way, of which SetAside fit no definition, and Unpatched were saved by
	// another revision and may yet move or be set aside.
	Runs, SetAside, Unpatched int
	Completed, Failed         int
}

// Add counts one place of the tree.
func (t *Totals) Add(c world.Count) {
	switch {
	case c.Status == ownerindex.Completed:
		t.Completed += c.Owners
	case c.Status == ownerindex.Failed:
		t.Failed += c.Owners
	case !c.Leaf: // Each run is at one leaf, and at any number of other nodes.
	case c.Status == ownerindex.SetAside:
		t.Runs, t.SetAside = t.Runs+c.Owners, t.SetAside+c.Owners
	case c.Outdated:
		t.Runs, t.Unpatched = t.Runs+c.Owners, t.Unpatched+c.Owners
	default:
		t.Runs += c.Owners
	}
}

// A Table has the nodes of a tree at which owners wait.
type Table struct {
	Tree string
	Totals
	// Steps are where owners stand, and Containers the nodes around those. Each has the busiest first.
	Steps, Containers []Row
	// Incomplete says that the index is still being built.
	Incomplete bool
}

// A Row is the owners for whom one node is active.
type Row struct {
	Tree, Node string
	// Caption is empty unless the node is a step of today's definition.
	Caption string
	// Owners includes those who are SetAside.
	Owners, SetAside int
	// Longest is the time since the first of them entered this node.
	Longest time.Duration
	// Removed says that today's definition has no such node.
	Removed bool
}

// Link returns the address of the row's owners.
func (r Row) Link() string { return Link(r.Tree, r.Node) }

// Read returns the table of a tree. The outline of one that is no longer defined has only its name.
func Read(ctx context.Context, index Index, o invoker.Outline) (Table, error) {
	counts, complete, err := index.Places(ctx, o.Name)
	if err != nil {
		return Table{}, fmt.Errorf("count the owners in %s: %w", o.Name, err)
	}
	t := Table{Tree: o.Name, Incomplete: !complete}
	rows, innermost := map[string]Row{}, map[string]bool{}
	for _, c := range counts {
		if t.Add(c); c.Node == "" {
			continue
		}
		row := rows[c.Node]
		row.Tree, row.Node, row.Owners, row.Longest = t.Tree, c.Node, row.Owners+c.Owners, max(row.Longest, c.Longest)
		if c.Status == ownerindex.SetAside {
			row.SetAside += c.Owners
		}
		rows[c.Node], innermost[c.Node] = row, innermost[c.Node] || c.Leaf
	}
	for _, n := range o.Nodes {
		// A node with children is a step too if owners stop at it, as they do at a menu.
		if row, found := rows[n.ID]; found && (len(n.Children) == 0 || innermost[n.ID]) {
			row.Caption = Caption(n)
			t.Steps = append(t.Steps, row)
		} else if found {
			t.Containers = append(t.Containers, row)
		}
		delete(rows, n.ID)
	}
	for _, node := range slices.Sorted(maps.Keys(rows)) {
		row := rows[node]
		if row.Removed = true; innermost[node] {
			t.Steps = append(t.Steps, row)
		} else {
			t.Containers = append(t.Containers, row)
		}
	}
	for _, rows := range [][]Row{t.Steps, t.Containers} {
		slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Owners, a.Owners) })
	}
	return t, nil
}

// Caption says in a line what a step is, since its id may say nothing.
func Caption(n invoker.NodeOutline) string {
	const longest = 100
	d := n.Describe()
	caption := []rune(cmp.Or(d.Text, d.Title))
	if len(caption) > longest {
		return string(caption[:longest]) + "…"
	}
	return string(caption)
}

// HasFunnel reports whether a tree's attempts are counted, as those of quests and plain trees are.
func HasFunnel(o invoker.Outline) bool {
	return !o.ForActors && (!o.Managed || drawing.Category(o) == "quest")
}

// At returns the row of a node, which is empty if nobody is there. The empty id is the whole tree.
func (t Table) At(node string) Row {
	if node == "" {
		return Row{Tree: t.Tree, Owners: t.Runs, SetAside: t.SetAside}
	}
	for _, rows := range [][]Row{t.Steps, t.Containers} {
		if i := slices.IndexFunc(rows, func(r Row) bool { return r.Node == node }); i >= 0 {
			return rows[i]
		}
	}
	return Row{Tree: t.Tree, Node: node}
}
