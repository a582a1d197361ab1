package patch

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// carrySteps finds by their ids the steps that the run has reached, so that the funnel counts
// none of them again.
func (p *Placement) carrySteps() {
	in := p.Instance
	in.ForgetSteps()
	for step, node := range p.was.Steps() {
		now := in.Tree.Nodes[in.Tree.ByID[p.was.Nodes[node].ID]].Step // an id that is gone gives the root
		if now != catalog.NoStep && state.HasReached(&p.Attempt, int32(step)) {
			in.Reach(now)
		}
	}
}

// FollowNode returns the id that a node of an earlier version has after the tree's migrations.
func FollowNode(t *catalog.Tree, version uint64, id string) string {
	d := draftWithoutRun(&state.Owner{Name: events.MainWorld}, t, nil)
	d.onRename = func(_ nodes.Save, from, to string) {
		if rest, inside := cutID(id, from); inside {
			id = to + rest
		}
	}
	d.runAll(t, version)
	return id
}
