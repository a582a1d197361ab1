package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// An outcome is what the Invoker told of one move.
type outcome struct {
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
	sent []sending
	// heard says that a node has taken the latest event, so that a rejection is that node's.
	heard bool
}

type fault struct {
	path   string
	err    error
	unseen []string
}

type sending struct {
	path  string
	event events.Event
}

func (o *outcome) fault(path string, err error, unseen ...string) {
	if err != nil {
		o.faults = append(o.faults, fault{path, err, unseen})
	}
}

// Variable implements [exec.Observer].
func (s *search) Variable(tree, path, name string) {
	if quest, is := recorded(name); is && tree != "" && quest != tree {
		if err := s.explorer.checkPast("quest", quest); err != nil {
			s.outcome.fault(path, err)
			return
		}
	}
	switch tree {
	case "":
		s.outcome.asked = append(s.outcome.asked, name)
		return
	case s.Name:
		s.outcome.used = union(s.outcome.used, name)
	default:
		s.outcome.foreign = union(s.outcome.foreign, name)
	}
	s.explorer.byName[tree].uses[name] = true
}

// Result implements [exec.Observer].
func (s *search) Result(tree, path, other string) {
	if tree != "" {
		s.outcome.fault(path, s.explorer.checkPast("tree", other))
	}
}

// Event implements [exec.Observer].
func (s *search) Event(tree, path string, e events.Event) {
	if tree == "" {
		return
	}
	if err := s.explorer.checkEvent(e.Name, e.Data); err != nil {
		s.outcome.fault(path, err)
	} else {
		s.outcome.sent = append(s.outcome.sent, sending{path, e})
	}
}

// rejected blames the node that raised or sent an event which the Invoker or an
// extension would not take.
func (s *search) rejected(e events.Event, reason error) {
	i := slices.IndexFunc(s.outcome.sent, func(sent sending) bool {
		return sent.event.Owner == e.Owner && sent.event.From == e.From && sent.event.Name == e.Name && sent.event.Data == e.Data
	})
	if i < 0 {
		s.outcome.rejection = reason
		return
	}
	var unseen []string
	// These are rejected for their data alone. Any other may be for the state of its owner.
	if naming[e.Name] == "" && e.Name != events.StateSet && !strings.HasPrefix(e.Name, "dialog.") {
		unseen = []string{"what else has happened to " + string(e.Owner)}
	}
	s.outcome.fault(s.outcome.sent[i].path, fmt.Errorf("its %s is rejected: %w", e.Name, reason), unseen...)
}

func (s *search) trace(t invoker.Trace) {
	switch t.Kind {
	case invoker.TraceEvent, invoker.TraceHeard:
		s.outcome.heard = t.Kind == invoker.TraceHeard
	case invoker.TraceFault:
		s.outcome.crashed = true
		s.outcome.fault(t.Path, t.Err)
	case invoker.TraceRejected:
		if !s.outcome.heard {
			s.rejected(t.Event, t.Err)
		}
	default:
	}
	if t.Owner != s.owner || t.Tree != s.Name {
		return
	}
	i := s.index[t.Path]
	n := &s.Nodes[i]
	s.reached[i] = true
	switch polled := n.Kind == "ticker" || n.Kind == "poll"; {
	case t.Kind == invoker.TraceExit && i == 0:
		s.outcome.ended, s.outcome.won = true, t.Status == nodes.Success
	case t.Kind == invoker.TraceExit:
		s.outcome.lapped = s.outcome.lapped || s.laps[i] && t.Status == nodes.Success
	case t.Kind == invoker.TraceTimer && polled: // what it reads is in the View
	case n.Kind == "goto":
		s.outcome.unseen = union(s.outcome.unseen, "whether "+n.Path+" is meant to loop for ever")
	case hidden(n) != "":
		s.outcome.unseen = union(s.outcome.unseen, hidden(n))
	}
}
