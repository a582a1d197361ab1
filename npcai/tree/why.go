package tree

import "github.com/throughline-engine/throughline/npcai"

// recordPriority records that the i-th priority is in charge.
func (m *mind) recordPriority(n *npcai.NPC, i int) {
	if d := n.Decided("priority", m.def.priorities[i].name); d != nil && i > 0 {
		d.Reason = "the condition is false for " + m.def.priorities[0].name
		for _, p := range m.def.priorities[1:i] {
			d.Reason += ", " + p.name
		}
	}
}
