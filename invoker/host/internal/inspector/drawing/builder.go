package drawing

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/source"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A builder makes the boxes of a Tree, in preorder.
type builder struct {
	*Tree
	functions source.Functions
}

func (b *builder) add(parent *box, d nodes.Description, at nodes.Source) *box {
	made := &box{Number: len(b.boxes), Class: "flow", Place: placeOf(at), parent: parent}
	b.describe(made, d)
	if b.boxes = append(b.boxes, made); parent != nil {
		parent.children = append(parent.children, made)
	}
	return made
}

func (b *builder) describe(into *box, d nodes.Description) {
	into.Title, into.Text, into.Details = d.Title, d.Text, d.Details
	for _, s := range d.Code {
		at := placeOf(s)
		into.Code = append(into.Code, code{b.functions.At(at.File, at.Line), at})
	}
}

func (b *builder) finish() *Tree {
	for _, each := range slices.Backward(b.boxes) {
		each.end = each.Number + 1
		for i, child := range each.children {
			if each.end = child.end; each.numbered && len(each.children) > 1 {
				child.Step = i + 1
			}
		}
	}
	return b.Tree
}

func (b *builder) addPart(parent *box, part npcai.BrainPart, outlines []invoker.Outline) {
	made := b.add(parent, part.Description, part.Source)
	if o, runs := Find(outlines, part.Tree); runs {
		b.addOutline(made, o)
	}
	for _, inner := range part.Parts {
		b.addPart(made, inner, outlines)
	}
	if part.Text != "" {
		made.Class = "speech"
	} else if len(made.children) == 0 {
		made.Class = "action"
	}
}

// An outlineWalk adds the nodes of one outline.
type outlineWalk struct {
	*builder
	outline invoker.Outline
	// shownBy has a box for each node that has been visited, so its length is the index of the next.
	shownBy []*box
}

// addOutline puts an outline's steps below root, and returns the box that shows each node.
func (b *builder) addOutline(root *box, o invoker.Outline) []*box {
	w := outlineWalk{builder: b, outline: o}
	w.visit(root, true)
	byID := map[string]*box{}
	for i, n := range o.Nodes {
		byID[n.ID] = w.shownBy[i]
	}
	for i, n := range o.Nodes {
		from := w.shownBy[i]
		for _, target := range n.Targets {
			if to := byID[scopeOf(o, i)+target]; to != nil {
				from.Leads = append(from.Leads, link{target, b.addressFrom(to.Number)})
			}
		}
		for _, tree := range n.Enters {
			if tree != "" {
				from.Leads = append(from.Leads, link{tree, "/tree?name=" + url.QueryEscape(tree)})
			}
		}
	}
	return w.shownBy
}

// scopeOf returns what the subtrees around a node put before its id.
func scopeOf(o invoker.Outline, node int) string {
	for up := o.Nodes[node].Parent; up >= 0; up = o.Nodes[up].Parent {
		if o.Nodes[up].Scope {
			return o.Nodes[up].ID + "/"
		}
	}
	return ""
}

// visit adds the next node, and those below it, to a box. If alone is set, that box gets no other child.
func (w *outlineWalk) visit(into *box, alone bool) {
	n := w.outline.Nodes[len(w.shownBy)]
	d := n.Describe()
	bareSequence := n.Kind == "sequence" && d.Title == "In order" && len(d.Details) == 0
	switch {
	case d.Hidden, bareSequence && len(n.Children) == 1:
	case bareSequence && (alone || into.inOrder):
		into.inOrder, into.numbered = true, true
	case n.Shell && n.Parent == 0 && alone: // the quest or the conversation, which is the tree itself to its author
		w.describe(into, d)
		into.ID = n.ID
	default:
		into, alone = w.add(into, d, n.Source), true
		into.ID, into.Class, into.Scripted = n.ID, classOf(n.Spec, d), n.Source.Column() > 0
		into.inOrder, into.numbered = n.Kind == "sequence", n.Kind == "sequence" || n.Kind == "selector"
	}
	w.shownBy = append(w.shownBy, into)
	left := len(n.Children)
	for _, branch := range d.Branches {
		label := w.add(into, branch.Description, branch.Source)
		if label.Class = "branch"; !branch.Empty && left > 0 {
			w.visit(label, true)
			left--
		}
	}
	for range left {
		w.visit(into, alone && len(n.Children) == 1 && len(d.Branches) == 0)
	}
}

func classOf(spec nodes.Spec, d nodes.Description) string {
	switch {
	case slices.ContainsFunc(spec.Commands, func(c nodes.Hint) bool { return c.Name == events.RewardGrant }):
		return "reward"
	case slices.Contains([]string{"line", "bark", "npc_say"}, spec.Kind):
		return "speech"
	case cmp.Or(len(spec.Children), len(spec.Targets), len(spec.Enters), len(d.Branches)) > 0:
		return "flow"
	case spec.Effect || spec.Kind == "end" || spec.Kind == "return":
		return "action"
	}
	return "wait"
}

func (b *box) matches(lowered string) bool {
	texts := append([]string{b.Title, b.Text, b.ID}, b.Details...)
	for _, c := range b.Code {
		texts = append(texts, c.Text)
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), lowered) })
}
