package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// An observer gathers what the Invoker reports while one tree is played for one owner.
type observer struct {
	explorer *explorer
	tree     *treeInfo
	// owner is the tree's own, unless it is played for the sake of another tree.
	owner events.Owner
	// outcome covers the moves since the last rewind.
	outcome outcome
}

// An outcome is what the Invoker reported of some moves.
type outcome struct {
	// lapped says that a round of an endless tree has ended, which counts as an ending.
	ended, won, lapped bool
	// crashed says that a fault has failed a tree.
	crashed   bool
	faults    []fault
	rejection error
	// unseen is what was hidden in the nodes that ran.
	unseen []string
	// used are the owner's variables that the tree read or wrote, foreign those that
	// other trees did, and asked those that extensions did.
	used, foreign, asked []string
	// sent are the events that nodes raised or sent.
	sent []sentEvent
	// heard says that a node has taken the latest event, so that a rejection is that node'o.
	heard bool
}

type fault struct {
	path   string
	err    error
	unseen []string
}

type sentEvent struct {
	path  string
	event events.Event
}

func (o *outcome) fault(path string, err error, unseen ...string) {
	if err != nil {
		o.faults = append(o.faults, fault{path, err, unseen})
	}
}

// Variable implements [exec.Observer].
func (o *observer) Variable(tree, path, name string) {
	if quest, is := recorded(name); is && tree != "" && quest != tree {
		if err := o.explorer.checkPast("quest", quest); err != nil {
			o.outcome.fault(path, err)
			return
		}
	}
	switch tree {
	case "":
		o.outcome.asked = append(o.outcome.asked, name)
		return
	case o.tree.Name:
		o.outcome.used = union(o.outcome.used, name)
	default:
		o.outcome.foreign = union(o.outcome.foreign, name)
	}
	o.explorer.byName[tree].uses[name] = true
}

// Result implements [exec.Observer].
func (o *observer) Result(tree, path, other string) {
	if tree != "" {
		o.outcome.fault(path, o.explorer.checkPast("tree", other))
	}
}

// Event implements [exec.Observer].
func (o *observer) Event(tree, path string, e events.Event) {
	if tree == "" {
		return
	}
	if err := o.explorer.checkEvent(e.Name, e.Data); err != nil {
		o.outcome.fault(path, err)
	} else {
		o.outcome.sent = append(o.outcome.sent, sentEvent{path, e})
	}
}

// rejected blames the node that raised or sent an event which the Invoker or an
// extension would not take.
func (o *observer) rejected(e events.Event, reason error) {
	i := slices.IndexFunc(o.outcome.sent, func(sent sentEvent) bool {
		return sent.event.Owner == e.Owner && sent.event.From == e.From && sent.event.Name == e.Name && sent.event.Data == e.Data
	})
	if i < 0 {
		o.outcome.rejection = reason
		return
	}
	var unseen []string
	// These are rejected for their data alone. Any other may be for the state of its owner.
	if naming[e.Name] == "" && e.Name != events.StateSet && !strings.HasPrefix(e.Name, "dialog.") {
		unseen = []string{"what else has happened to " + string(e.Owner)}
	}
	o.outcome.fault(o.outcome.sent[i].path, fmt.Errorf("its %s is rejected: %w", e.Name, reason), unseen...)
}

func (o *observer) trace(t invoker.Trace) {
	switch t.Kind {
	case invoker.TraceEvent, invoker.TraceHeard:
		o.outcome.heard = t.Kind == invoker.TraceHeard
	case invoker.TraceFault:
		o.outcome.crashed = true
		o.outcome.fault(t.Path, t.Err)
	case invoker.TraceRejected:
		if !o.outcome.heard {
			o.rejected(t.Event, t.Err)
		}
	default:
	}
	if t.Owner != o.owner || t.Tree != o.tree.Name {
		return
	}
	i := o.tree.index[t.Path]
	n := &o.tree.Nodes[i]
	o.tree.reached[i] = true
	switch polled := n.Kind == "ticker" || n.Kind == "poll"; {
	case t.Kind == invoker.TraceExit && i == 0:
		o.outcome.ended, o.outcome.won = true, t.Status == nodes.Success
	case t.Kind == invoker.TraceExit:
		o.outcome.lapped = o.outcome.lapped || o.tree.laps[i] && t.Status == nodes.Success
	case t.Kind == invoker.TraceTimer && polled: // what it reads is in the View
	case n.Kind == "goto":
		o.outcome.unseen = union(o.outcome.unseen, "whether "+n.Path+" is meant to loop for ever")
	case hidden(n) != "":
		o.outcome.unseen = union(o.outcome.unseen, hidden(n))
	}
}
