package tree

import (
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A locator is what the Invoker's actors offer beyond [nodes.Actor].
type locator interface {
	ActivePath() (path string, running bool)
	ActiveSource() nodes.Source
}

// recordNode records the node at which a think has left the tree, for the query "npc.why".
func (r *run) recordNode(n *npcai.NPC) {
	if !n.Recording() {
		return
	}
	at, ok := r.actor.(locator)
	if !ok {
		return
	}
	path, running := at.ActivePath()
	if d := n.Decided("node", path); d != nil {
		if d.File, d.Line = at.ActiveSource().Position(); !running {
			d.Reason = "the tree succeeded or failed, and starts again at the next think"
		}
	}
}

// recordPriority records that the i-th priority is in charge.
func (m *mind) recordPriority(n *npcai.NPC, i int) {
	if d := n.Decided("priority", m.def.priorities[i].name); d != nil && i > 0 {
		d.Reason = "the condition is false for " + m.def.priorities[0].name
		for _, p := range m.def.priorities[1:i] {
			d.Reason += ", " + p.name
		}
	}
}
