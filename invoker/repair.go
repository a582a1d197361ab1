package invoker

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// RepairApplied is the command that records a repair, and tells the game of it.
const RepairApplied = "repair.applied"

// A Repair is an operator's change to one owner.
type Repair struct {
	// Action is "complete", "fail", "move", "restart" or "set".
	Action string `json:"action"`
	// Tree and Node say where. With no Node, the action is on the whole tree. For "move",
	// Node is the destination. For "set", a Tree means its blackboard.
	Tree string `json:"tree,omitempty"`
	Node string `json:"node,omitempty"`
	// Variable is given Value by "set". Nil unsets it.
	Variable string       `json:"variable,omitempty"`
	Value    events.Value `json:"value,omitzero"`
	// By and Reason are for the record.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// HandleRepair is HandleEvent for an event whose data is a [Repair]. A repair that is made
// yields repair.applied ahead of its effects, and one that is not yields event.rejected.
// Both carry the event's sequence.
func (inv *Invoker) HandleRepair(e events.Event) error {
	inv.SetTime(e.Time)
	e.Name = "repair"
	refusal := validate(&e)
	if refusal == nil {
		o, err := inv.visit(e.Owner, staying)
		if err != nil {
			return err
		}
		refusal = inv.live(o, inv.world.Clock, func(s *step) error { return s.repair(e) })
	}
	if refusal != nil {
		inv.reject(&e, refusal)
	}
	return inv.deliverMail()
}

func (s *step) repair(e events.Event) error {
	r, err := events.As[Repair](e.Data.Value())
	if err != nil {
		return err
	}
	plan := s.planRepair
	if r.Action == "set" {
		plan = s.planSet
	}
	apply, err := plan(r)
	if err != nil {
		return err
	}
	s.Emit(RepairApplied, events.Data{"sequence": int64(e.Sequence), "repair": r})
	s.inv.logger.Warn("repair", "owner", string(e.Owner), "sequence", e.Sequence, "repair", string(e.Data))
	apply()
	return nil
}

func (s *step) running(name string) (*instance, error) {
	in := s.owner.instance(name)
	if in == nil {
		return nil, fmt.Errorf("%s is not running %.64q", s.owner.name, name)
	}
	return in, nil
}

func (s *step) planSet(r Repair) (apply func(), err error) {
	if r.Variable == "" {
		return nil, errors.New("set needs a variable")
	}
	if r.Tree != "" {
		in, err := s.running(r.Tree)
		return func() {
			s.resume(position{in, root}, func(s *step) nodes.Status {
				s.Store(nodes.RootBlackboard, r.Variable, r.Value)
				return nodes.Running
			})
		}, err
	}
	// A value of the wrong type would fail every tree that reads it.
	old := s.Load(nodes.OwnerState, r.Variable)
	switch spec, listed := s.inv.catalog.variables[r.Variable]; {
	case r.Value.IsNil():
	case listed:
		r.Value, err = spec.Normalize(r.Value)
	case !old.IsNil() && old.Kind() != r.Value.Kind() && (old.Kind() != events.KindFloat || r.Value.Kind() != events.KindInt):
		err = fmt.Errorf("it holds %v: unset it first to give it %v", old.Kind(), r.Value.Kind())
	}
	if err != nil {
		return nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return func() { s.Store(nodes.OwnerState, r.Variable, r.Value) }, nil
}

func (s *step) planRepair(r Repair) (apply func(), err error) {
	in, err := s.running(r.Tree)
	if err != nil {
		return nil, err
	}
	at, known := in.tree.byID[r.Node]
	if !known {
		return nil, fmt.Errorf("%s has no node %.64q", r.Tree, r.Node)
	}
	whole := at == root
	// The top of a quest or a dialog is the node that tells the game how it ended.
	for whole && len(in.tree.nodes[at].children) == 1 && in.tree.nodes[at+1].Shell {
		at++
	}
	var call func(*step) nodes.Status
	switch active := in.frame(at) != nil; {
	case r.Action == "move" && whole:
		return nil, errors.New("move needs a node")
	case r.Action == "move" || r.Action == "restart" && active:
		if whole {
			at = in.tree.nodes[at].children[0]
		}
		return s.planMove(in, at)
	case r.Action != "complete" && r.Action != "fail" && r.Action != "restart":
		return nil, fmt.Errorf("unknown action %.64q: want complete, fail, move, restart or set", r.Action)
	case !active:
		return nil, fmt.Errorf("%s is not active", in.tree.nodes[at].path)
	case r.Action == "complete":
		call = func(*step) nodes.Status { return nodes.Success }
	default:
		call = func(*step) nodes.Status { return nodes.Failure }
	}
	return func() { s.resume(position{in, at}, call) }, nil
}

func (s *step) planMove(in *instance, target int32) (apply func(), err error) {
	t, pivot := in.tree, in.lowestActive(target)
	way := t.branch(pivot, target)
	if t.nodes[pivot].Concurrent && in.frame(way) == nil {
		return nil, fmt.Errorf("that branch of %s has ended: restart %s instead", t.nodes[pivot].path, cmp.Or(t.nodes[pivot].id, t.Name))
	}
	return func() {
		s.resume(position{in, pivot}, func(s *step) nodes.Status {
			for child, node := range s.def().children {
				if node == way || !s.def().Concurrent {
					s.Stop(child)
				}
			}
			return s.descend(target)
		})
	}, nil
}
