package exec

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// This file completes a tree with pay, by playing it: each node that waits is made to succeed,
// and all else runs as it would for the player. So the content's own rules decide what is paid.

// maxWaits ends the play of a loop that has no end.
const maxWaits = 1000

// A Route guides that play through parallel nodes, and says how it went. Content cannot be
// undone, so the caller finds a route that works on copies of the owner. The zero Route takes the
// first branch of each.
type Route struct {
	// avoided are the branches that have been tried in vain.
	avoided []int32
	// lastChoice is the latest branch that was taken although another could have been, or the root.
	lastChoice int32
	// Err is why the latest play did not complete the tree, or nil.
	Err error
	// WaitsAt is the id of the reward at which the play stopped, since that needs an answer from the player or the game.
	WaitsAt string
}

// Retry avoids the branch that the latest play took last, and reports whether there was one.
func (r *Route) Retry() bool {
	r.avoided = append(r.avoided, r.lastChoice)
	return r.lastChoice != catalog.Root
}

// playOut calls start, and then plays the owner's run of t to its end.
func (p *repairer) playOut(t *catalog.Tree, start func()) {
	*p.route = Route{avoided: p.route.avoided}
	p.waiter.muted = t
	defer func() { p.waiter.muted = nil }()
	before := len(p.env.Outbox.Commands)
	start()
	// The run is held on to, since its end may start another, of a quest that repeats.
	in, last := p.owner.Instance(t.Name), t.Name
	for waits := 0; in != nil && !in.Ended(); waits++ {
		at := p.nextWait(in)
		switch n := &t.Nodes[at]; {
		case waits == maxWaits:
			p.route.Err = fmt.Errorf("%s goes round without end", n.Path)
		case len(n.ChildNodes) == 0 && pays(n) && waits == 0 && len(p.env.Outbox.Commands) == before:
			p.route.Err = fmt.Errorf("%s waits for an answer about its reward, which a repair cannot give", n.Path)
		case len(n.ChildNodes) == 0 && pays(n):
			p.route.WaitsAt = n.FullID
			return
		case in.Deepest(at) != at:
			p.route.Err = fmt.Errorf("no branch of %s leads to the end", n.Path)
		}
		if p.route.Err != nil {
			return
		}
		last = t.Nodes[at].Path
		p.walker.resume(in.At(at), func() nodes.Status { return nodes.Success })
		if !in.Ended() {
			p.dispatcher.drain()
		}
	}
	if p.owner.LastRun(t.Name).Result != nodes.Success.String() {
		p.route.Err = fmt.Errorf("it fails after %s", last)
	}
}

// nextWait returns the node that is to succeed next, or a parallel one that has no branch left to take.
func (p *repairer) nextWait(in *state.Instance) int32 {
	for at := catalog.Root; ; {
		open := p.openBranches(in, at)
		if len(open) == 0 {
			return at
		}
		if at = open[0]; len(open) > 1 {
			p.route.lastChoice = at
		}
	}
}

// openBranches returns the active children of a node that may be played, the best first. One that
// has paid is the side of a choice that the player has taken, so no rival may pay as well.
func (p *repairer) openBranches(in *state.Instance, parent int32) []int32 {
	n := &in.Tree.Nodes[parent]
	if led, ok := n.Impl.(interface{ MainChild() int }); ok && in.Frame(n.ChildNodes[led.MainChild()]) != nil {
		return n.ChildNodes[led.MainChild():][:1]
	}
	var paid, unpaid []int32
	paidAndAvoided := false
	for _, child := range n.ChildNodes {
		if in.Frame(child) == nil {
			continue
		}
		switch hasPaid := n.Concurrent && p.hasPaid(in, child); {
		case slices.Contains(p.route.avoided, child):
			paidAndAvoided = paidAndAvoided || hasPaid
		case hasPaid:
			paid = append(paid, child)
		default:
			unpaid = append(unpaid, child)
		}
	}
	if paidAndAvoided {
		unpaid = slices.DeleteFunc(unpaid, func(child int32) bool { return anyIn(in.Tree, child, pays) })
	}
	return append(paid, unpaid...)
}

func (p *repairer) hasPaid(in *state.Instance, branch int32) bool {
	shell := shellOf(in.Tree)
	return anyIn(in.Tree, branch, func(n *catalog.Node) bool {
		return !in.Rewards().Get(n.FullID).IsNil() || shell != nil && shell.HasPaid(p.content, n.ID)
	})
}

func pays(n *catalog.Node) bool {
	return slices.ContainsFunc(n.Commands, func(c nodes.Hint) bool { return c.Name == events.RewardGrant })
}

// anyIn reports whether a node, or any below it, passes a test.
func anyIn(t *catalog.Tree, top int32, test func(*catalog.Node) bool) bool {
	for at := top; at < t.Nodes[top].End; at++ {
		if test(&t.Nodes[at]) {
			return true
		}
	}
	return false
}
