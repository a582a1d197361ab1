package tree

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Say has the NPC say a line to its target, or to nobody if it has none. It succeeds at once, even
// if [npcai.Line.Every] keeps the NPC quiet. args may be nil if the line has none. The line need not
// be listed among the definitions.
func Say(id string, line npcai.Line, args func(*npcai.NPC) events.Data) nodes.Node {
	if line.Source == (nodes.Source{}) {
		line.Source = nodes.Caller()
	}
	s := say{line: line, leaf: leaf{source: nodes.Caller(), kind: "say", id: id, think: func(n *npcai.NPC) nodes.Status {
		var data events.Data
		if args != nil {
			data = args(n)
		}
		n.Say(line, n.Target(), data)
		return nodes.Success
	}}}
	if args == nil && len(line.Args) > 0 {
		s.err = errors.New("its line has Args, and it has no function to give them")
	}
	return s
}

type say struct {
	leaf
	line npcai.Line
}

// Register implements [nodes.Registrant].
func (s say) Register(r nodes.Registry, _, _ string) { s.line.Define(r) }
