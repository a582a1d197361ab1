package inspector

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// A box is a node as it is drawn.
type box struct {
	invoker.NodeOutline
	Label string
	// Active is for an owner's page, and Runs for a definition's.
	Active   *exec.ActiveNode
	Runs     int
	Children []*box
}

// draw returns a box for each node of the outline, in its order.
func draw(o invoker.Outline) []*box {
	boxes := make([]*box, len(o.Nodes))
	parents := make([]*box, len(o.Nodes))
	for i, n := range o.Nodes {
		b := &box{NodeOutline: n, Label: n.ID}
		boxes[i], parents[i] = b, b
		switch {
		case n.Parent < 0:
			b.Label, b.Kind = o.Name, categoryOf(o)
		case n.Kind == "sequence" && len(n.Children) == 1:
			parents[i] = parents[n.Parent] // Drawing it would only make the diagram wider.
		default:
			parents[n.Parent].Children = append(parents[n.Parent].Children, b)
		}
	}
	return boxes
}

// Waits says that the node is where an owner stands, and not just on the way there.
func (b *box) Waits() bool {
	return b.Active != nil && !slices.ContainsFunc(b.Children, func(c *box) bool { return c.Active != nil })
}

// Listens describes the events that the node waits for.
func (b *box) Listens() string {
	var all []string
	for _, on := range b.Events {
		all = append(all, describe(on))
	}
	return strings.Join(all, ", ")
}

func describe(on nodes.Subscription) string {
	text := on.Name
	if on.Broadcast {
		text = "broadcast " + text
	}
	for _, f := range on.Filters {
		if f.Test == nil {
			text += " " + f.Field + "=" + rpc.AsTyped(f.Want.String())
		}
	}
	return text
}

func categoryOf(o invoker.Outline) string {
	switch {
	case o.ForActors:
		return "brain"
	case o.Managed && len(o.Nodes) > 1 && o.Nodes[1].Kind == "quest":
		return "quest"
	case o.Managed && len(o.Nodes) > 1 && o.Nodes[1].Kind == "conversation":
		return "dialog"
	}
	return "tree"
}

func find(outlines []invoker.Outline, name string) (invoker.Outline, bool) {
	i := slices.IndexFunc(outlines, func(o invoker.Outline) bool { return o.Name == name })
	if i < 0 {
		return invoker.Outline{}, false
	}
	return outlines[i], true
}

type treeView struct {
	invoker.Outline
	Root   *box
	Census census.Recent
	Crowds []admin.Crowd
}

func (in *inspector) tree(_ context.Context, name string) (any, error) {
	o, ok := find(in.world.Outlines(), name)
	if !ok {
		return nil, clientError{fmt.Errorf("no definition is named %.64q", name), http.StatusNotFound}
	}
	boxes := draw(o)
	v := treeView{Outline: o, Root: boxes[0], Census: in.world.LatestCensus()}
	runs := map[string]int{}
	for _, c := range v.Census.Crowds {
		if c.Tree == name {
			runs[c.Node] += c.Runs
			if c.Node != "" {
				v.Crowds = append(v.Crowds, c)
			}
		}
	}
	slices.SortStableFunc(v.Crowds, func(a, b admin.Crowd) int { return cmp.Compare(b.Runs, a.Runs) })
	for _, b := range boxes {
		if b.ID != "" || b == v.Root {
			b.Runs = runs[b.ID]
		}
	}
	return v, nil
}

type overviewView struct {
	Status admin.Status
	Census census.Recent
	Runs   int
	Groups []group
}

// A group is the definitions of one category.
type group struct {
	Title, category string
	Trees           []summary
}

type summary struct {
	Name        string
	Version     uint64
	Nodes, Runs int
}

func (in *inspector) overview(ctx context.Context, _ string) (any, error) {
	v := overviewView{Status: in.world.Status(ctx), Census: in.world.LatestCensus(), Groups: []group{
		{Title: "Quests", category: "quest"}, {Title: "Dialogs", category: "dialog"}, {Title: "Trees", category: "tree"}, {Title: "Brains", category: "brain"},
	}}
	runs := v.Census.Runs()
	for _, n := range runs {
		v.Runs += n
	}
	for _, o := range in.world.Outlines() {
		for i := range v.Groups {
			if g := &v.Groups[i]; g.category == categoryOf(o) {
				g.Trees = append(g.Trees, summary{o.Name, o.Version, len(o.Nodes), runs[o.Name]})
			}
		}
	}
	return v, nil
}

type savesView struct {
	Saves  []persist.Save
	Census census.Recent
}

func (in *inspector) saves(ctx context.Context, _ string) (any, error) {
	saves, err := in.world.Saves(ctx)
	if err != nil {
		return nil, fmt.Errorf("list saves: %w", err)
	}
	return savesView{saves, in.world.LatestCensus()}, nil
}
