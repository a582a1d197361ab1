package invoker

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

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
	if err := inv.runDueTimers(); err != nil {
		return err
	}
	e.Name = "repair"
	refusal := validate(&e)
	if refusal == nil {
		o, err := inv.visit(e.Owner, staying)
		if err != nil {
			return err
		}
		refusal = inv.live(o, inv.world.Clock, func(s *step) error { return s.repair(e) })
	}
	result := Handled
	if refusal != nil {
		result = Rejected
		inv.reject(&e, refusal)
	}
	inv.verdict.notes = append(inv.verdict.notes[:0], note{result: result})
	return inv.deliverMail()
}

func (s *step) repair(e events.Event) error {
	r, err := events.As[Repair](e.Data.Value())
	if err != nil {
		return err
	}
	// Nothing changes until the repair is known to be possible.
	var apply func()
	switch r.Action {
	case "set":
		apply, err = s.planSet(r)
	case "complete", "fail", "move", "restart":
		apply, err = s.planRepair(r)
	default:
		err = fmt.Errorf("unknown action %.64q: want complete, fail, move, restart or set", r.Action)
	}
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
	switch {
	case r.Variable == "":
		return nil, errors.New("set needs a variable")
	case r.Node != "":
		return nil, errors.New("set takes no node")
	case strings.HasPrefix(r.Variable, "$"):
		return nil, fmt.Errorf("variable %.64q belongs to an extension", r.Variable)
	case r.Tree != "":
		return s.planSetInTree(r)
	}
	if spec, listed := s.inv.catalog.variables[r.Variable]; listed && !r.Value.IsNil() {
		r.Value, err = spec.Normalize(r.Value)
	} else {
		err = mayReplace(s.Load(nodes.OwnerState, r.Variable), r.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return func() { s.Store(nodes.OwnerState, r.Variable, r.Value) }, nil
}

func (s *step) planSetInTree(r Repair) (apply func(), err error) {
	in, err := s.running(r.Tree)
	if err != nil {
		return nil, err
	}
	atRoot := func(use func()) {
		s.resume(position{in, root}, func(*step) nodes.Status { use(); return nodes.Running })
	}
	atRoot(func() { err = mayReplace(s.Load(nodes.RootBlackboard, r.Variable), r.Value) })
	if err != nil {
		return nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return func() { atRoot(func() { s.Store(nodes.RootBlackboard, r.Variable, r.Value) }) }, nil
}

// mayReplace refuses a change of type, which would fail every tree that reads the variable.
// A whole number may stand for a float, so any number may replace another.
func mayReplace(old, v events.Value) error {
	number := func(v events.Value) bool { return v.Kind() == events.KindInt || v.Kind() == events.KindFloat }
	if old.IsNil() || v.IsNil() || old.Kind() == v.Kind() || number(old) && number(v) {
		return nil
	}
	return fmt.Errorf("it holds %v: unset it first to give it %v", old.Kind(), v.Kind())
}

func (s *step) planRepair(r Repair) (apply func(), err error) {
	in, err := s.running(r.Tree)
	if err != nil {
		return nil, err
	}
	t := in.tree
	at, known := t.byID[r.Node]
	if !known && r.Node != "" {
		return nil, fmt.Errorf("%s has no node %.64q", r.Tree, r.Node)
	}
	// A quest or a dialog is its shell, which tells the game how it ended.
	top := root
	for children := t.nodes[top].children; len(children) == 1 && t.nodes[children[0]].Shell; children = t.nodes[top].children {
		top = children[0]
	}
	whole := at <= top
	switch {
	case whole && r.Action == "move":
		return nil, errors.New("move needs a node inside the tree")
	case whole && r.Action == "restart":
		move, err := s.planMove(in, t.nodes[top].children[0])
		// As in a migration, the keys of any rewards paid again are the same as before.
		return func() { in.rewards = nil; move() }, err
	case whole:
		at = top
	case r.Action != "move" && in.frame(at) == nil:
		return nil, fmt.Errorf("%s is not active", t.nodes[at].path)
	case r.Action == "move" || r.Action == "restart":
		return s.planMove(in, at)
	}
	result := nodes.Success
	if r.Action == "fail" {
		result = nodes.Failure
	}
	return func() {
		s.resume(position{in, at}, func(s *step) nodes.Status {
			if !s.def().Shell {
				return result
			}
			// A shell must see its steps end, or it would take this for a fault.
			s.Stop(0)
			return s.def().container.ChildDone(s, 0, result)
		})
	}, nil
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
