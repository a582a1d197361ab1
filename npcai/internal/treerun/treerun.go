// Package treerun holds what tree brains and bosses both need to run a tree for an NPC.
package treerun

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Pulse is the event that a running tree is offered at each think.
const Pulse = "brain.pulse"

// FaultBackoff keeps a tree that faults from starting again, and logging, at every think.
const FaultBackoff = 10 * time.Second

// Load makes a tree's actor from its save. If the save does not fit, that is reported and the tree starts afresh.
func Load(n *npcai.NPC, tree string, saved []byte) (actor nodes.Actor, afresh bool) {
	s := n.Scope()
	actor, err := s.NewActor(tree, n, saved)
	if err == nil {
		return actor, false
	}
	s.Report(fmt.Errorf("npc %q starts afresh: %w", n.Name(), err))
	if actor, err = s.NewActor(tree, n, nil); err != nil {
		s.Abort(err)
	}
	n.Touch()
	return actor, true
}

// Data returns an event's data as a tree hears it. [npcai.Gone] comes with none, so it is given its entity.
func Data(e npcai.Event) events.Body {
	if e.Name == npcai.Gone {
		return events.Body(events.Map(map[string]events.Value{"entity": events.String(e.Target)}).String())
	}
	return e.Data
}

// A locator is what the Invoker's actors offer beyond [nodes.Actor].
type locator interface {
	ActivePath() (path string, running bool)
	ActiveSource() nodes.Source
}

// RecordNode records the node at which a think has left the tree, for the query "npc.why".
func RecordNode(n *npcai.NPC, actor nodes.Actor) {
	if !n.Recording() {
		return
	}
	at, ok := actor.(locator)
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
