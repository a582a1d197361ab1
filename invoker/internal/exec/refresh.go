package exec

import (
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// Refresh runs a step that tells each active [nodes.Refresher] of a run.
func (r *Runner) Refresh(o *state.Owner, in *state.Instance) {
	s := r.outer.begin(o, 0, r.env.Globals.Clock)
	// A fault ends the run, and so changes its frames.
	for _, f := range slices.Clone(in.Frames) {
		if node, ok := in.Tree.Nodes[f.Node].Impl.(nodes.Refresher); ok && in.Frame(f.Node) != nil {
			s.walker.resume(in.At(f.Node), func() nodes.Status {
				node.Refresh(s.content)
				return nodes.Running
			})
		}
	}
	s.end()
}
