package world

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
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
	// PayAgain lets "move" or "restart" lead back to a reward that this run has paid,
	// which is then paid anew, under a new key. Without it, such a repair is refused.
	PayAgain bool `json:"pay_again,omitempty"`
	// By and Reason are for the record.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// HandleRepair is HandleEvent for an event whose data is a [Repair]. A repair that is made
// yields repair.applied ahead of its effects, and one that is not yields event.rejected.
// Both carry the event's sequence.
func (inv *World) HandleRepair(e events.Event) error {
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
	result := exec.Handled
	if refusal != nil {
		result = exec.Rejected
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
	var was events.Value
	switch r.Action {
	case "set":
		was, apply, err = s.planSet(r)
	case "complete", "fail", "move", "restart":
		apply, err = s.planRepair(r)
	default:
		err = fmt.Errorf("unknown action %.64q: want complete, fail, move, restart or set", r.Action)
	}
	if err != nil {
		return err
	}
	record, err := recordRepair(e.Sequence, r, was)
	if err != nil {
		return err
	}
	s.Issue(events.Command{Name: RepairApplied, Data: record})
	facts := []any{"owner", string(e.Owner), "sequence", e.Sequence, "repair", record.Get("repair").String()}
	if r.Action == "set" {
		facts = append(facts, "was", excerpt(was))
	}
	s.inv.logger.Warn("repair", facts...)
	apply()
	return nil
}

// recordRepair returns the data of repair.applied. An old value with no room there is
// cut short, since a variable that has grown too large must still be repairable.
func recordRepair(sequence uint64, r Repair, was events.Value) (events.Body, error) {
	encode := func(data events.Data) (events.Body, error) {
		data["sequence"], data["repair"] = int64(sequence), r
		body, err := data.Body()
		return body, cmp.Or(err, body.Validate())
	}
	data := events.Data{}
	if !was.IsNil() {
		if body, err := encode(events.Data{"was": was}); err == nil {
			return body, nil
		}
		data["was_cut"] = excerpt(was)
	}
	body, err := encode(data)
	if err != nil {
		return "", fmt.Errorf("the repair leaves no room for its record: %w", err)
	}
	return body, nil
}

// excerpt returns the start of a value's JSON.
func excerpt(v events.Value) string {
	const characters = 512
	whole := v.String()
	if start := fmt.Sprintf("%.*s", characters, whole); start != whole {
		return start + "…"
	}
	return whole
}

func (s *step) running(name string) (*instance, error) {
	in := s.owner.instance(name)
	switch {
	case in != nil:
		return in, nil
	case s.inv.catalog.runs(s.owner, name):
		return nil, fmt.Errorf("%.64q is set aside for %s: it needs a migration, not a repair", name, s.owner.name)
	}
	return nil, fmt.Errorf("%s is not running %.64q", s.owner.name, name)
}

func (s *step) planSet(r Repair) (was events.Value, apply func(), err error) {
	switch {
	case r.Variable == "":
		return was, nil, errors.New("set needs a variable")
	case r.Node != "":
		return was, nil, errors.New("set takes no node")
	case strings.HasPrefix(r.Variable, "$"):
		return was, nil, fmt.Errorf("variable %.64q belongs to an extension", r.Variable)
	case r.Tree != "":
		return s.planSetInTree(r)
	}
	was = s.Load(nodes.OwnerState, r.Variable)
	if spec, listed := s.inv.catalog.variables[r.Variable]; listed && !r.Value.IsNil() {
		r.Value, err = spec.Normalize(r.Value)
	} else {
		err = mayReplace(was, r.Value)
	}
	if err != nil {
		return was, nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return was, func() { s.Store(nodes.OwnerState, r.Variable, r.Value) }, nil
}

func (s *step) planSetInTree(r Repair) (was events.Value, apply func(), err error) {
	in, err := s.running(r.Tree)
	if err != nil {
		return was, nil, err
	}
	atRoot := func(use func()) {
		s.resume(position{in, root}, func(*step) nodes.Status { use(); return nodes.Running })
	}
	atRoot(func() { was = s.Load(nodes.RootBlackboard, r.Variable) })
	if err := mayReplace(was, r.Value); err != nil {
		return was, nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return was, func() { atRoot(func() { s.Store(nodes.RootBlackboard, r.Variable, r.Value) }) }, nil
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
		return s.planMove(in, t.nodes[top].children[0], r.PayAgain)
	case whole:
		at = top
	case r.Action != "move" && in.frame(at) == nil:
		return nil, fmt.Errorf("%s is not active", t.nodes[at].path)
	case r.Action == "move" || r.Action == "restart":
		return s.planMove(in, at, r.PayAgain)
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

func (s *step) planMove(in *instance, target int32, payAgain bool) (apply func(), err error) {
	t, pivot := in.tree, in.lowestActive(target)
	way := t.branch(pivot, target)
	if t.nodes[pivot].Concurrent && in.frame(way) == nil {
		return nil, fmt.Errorf("that branch of %s has ended: restart %s instead", t.nodes[pivot].path, cmp.Or(t.nodes[pivot].id, t.Name))
	}
	if paid, found := in.paidAhead(target); found && !payAgain {
		return nil, fmt.Errorf("that may lead back to %s/%s, which has paid: choose a later node, or ask to pay again", t.Name, paid)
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

// paidAhead finds a reward that this run has paid, and that lies ahead of a move's target.
// The other branches of a parallel node that is running are not entered again.
func (in *instance) paidAhead(target int32) (id string, found bool) {
	shape := in.tree.shape
	for _, paid := range in.rewards {
		at, known := shape.byID[paid.Name]
		if !known {
			continue
		}
		order := shape.order(at, int(target))
		if order != before && (order != beside || in.frame(int32(shape.common(at, int(target)))) == nil) {
			return paid.Name, true
		}
	}
	return "", false
}
