package exec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// RepairApplied is the command that records a repair, and tells the game of it.
const RepairApplied = "repair.applied"

// A Repair is an operator's change to one owner.
type Repair struct {
	// Action is "complete", "fail", "move", "restart" or "set", or for a quest "grant" or "reset".
	Action string `json:"action"`
	// Tree and Node say where. With no Node, the action is on the whole tree. For "move",
	// Node is the destination. For "set", a Tree means its blackboard.
	Tree string `json:"tree,omitempty"`
	Node string `json:"node,omitempty"`
	// Variable is given Value by "set". Nil unsets it. For "grant", Value holds the params.
	Variable string       `json:"variable,omitempty"`
	Value    events.Value `json:"value,omitzero"`
	// PayAgain lets "move" or "restart" lead back to a reward that this run has paid,
	// which is then paid anew, under a new key. Without it, such a repair is refused.
	// For "reset", it lets the quest's rewards be earned again.
	PayAgain bool `json:"pay_again,omitempty"`
	// By and Reason are for the record. "grant" and "reset" need a Reason.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Repair runs a step for the repair that is the event of that sequence, or says why it cannot be
// made. One that pays follows the route, which must have been tried on a copy of the owner.
func (r *Runner) Repair(o *state.Owner, sequence uint64, order *RepairOrder, route *Route) error {
	return r.Run(o, r.env.Globals.Clock, func(nodes.Scope) error { return (&repairer{&r.outer, route}).repair(sequence, order) })
}

// A repairer checks a repair and returns it as a function, so that a refusal changes nothing.
type repairer struct {
	*step
	route *Route
}

func (p *repairer) repair(sequence uint64, r *RepairOrder) (err error) {
	if r.Pay && (r.Action != "complete" || r.Node != "" || !r.hasReason()) {
		return errors.New("pay is for completing a whole tree, and needs a reason")
	}
	var apply func()
	var was events.Value
	data := events.Data{"sequence": int64(sequence), "repair": r}
	switch r.Action {
	case "set":
		was, apply, err = p.planSet(r.Repair)
	case "complete", "fail", "move", "restart":
		apply, err = p.planNodeRepair(r)
	case "grant":
		apply, err = p.planGrant(r, false)
	case "reset":
		apply, data["earns_again"], err = p.planReset(r)
	default:
		err = fmt.Errorf("unknown action %.64q: want complete, fail, move, restart, set, grant or reset", r.Action)
	}
	if err != nil {
		return err
	}
	body, err := recordRepair(data, was)
	if err != nil {
		return err
	}
	p.content.Issue(events.Command{Name: RepairApplied, Data: body})
	facts := []any{"owner", string(p.owner.Name), "sequence", sequence, "repair", body.Get("repair").String()}
	if r.Action == "set" {
		facts = append(facts, "was", excerpt(was))
	}
	if r.If == nil {
		p.env.Tracer.Logger.Warn("repair", facts...)
	} else { // the host warns once for a whole batch
		r.noteMade(p.content)
	}
	apply()
	return nil
}

// recordRepair returns the data of repair.applied. An old value with no room there is
// cut short, since a variable that has grown too large must still be repairable.
func recordRepair(data events.Data, was events.Value) (events.Body, error) {
	encode := func() (events.Body, error) {
		body, err := data.Body()
		return body, cmp.Or(err, body.Validate())
	}
	if !was.IsNil() {
		data["was"] = was
		if body, err := encode(); err == nil {
			return body, nil
		}
		delete(data, "was")
		data["was_cut"] = excerpt(was)
	}
	body, err := encode()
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

func (p *repairer) running(name string) (*state.Instance, error) {
	in := p.owner.Instance(name)
	switch {
	case in != nil:
		return in, nil
	case p.owner.Runs(p.env.Catalog, name):
		return nil, fmt.Errorf("%.64q is set aside for %s: it needs a migration", name, p.owner.Name)
	}
	return nil, fmt.Errorf("%s is not running %.64q", p.owner.Name, name)
}

func (p *repairer) planSet(r Repair) (was events.Value, apply func(), err error) {
	switch {
	case r.Variable == "":
		return was, nil, errors.New("set needs a variable")
	case r.Node != "":
		return was, nil, errors.New("set takes no node")
	case strings.HasPrefix(r.Variable, "$"):
		return was, nil, fmt.Errorf("variable %.64q belongs to an extension", r.Variable)
	case r.Tree != "":
		return p.planSetInTree(r)
	case p.env.Catalog.WorldVariables[r.Variable].Name != "":
		return was, nil, fmt.Errorf("%q is a world variable, which no owner has", r.Variable)
	}
	was = p.content.Load(nodes.OwnerState, r.Variable)
	if spec, listed := p.env.Catalog.Variables[r.Variable]; listed && !r.Value.IsNil() {
		r.Value, err = spec.Normalize(r.Value)
	} else {
		err = mayReplace(was, r.Value)
	}
	if err != nil {
		return was, nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return was, func() { p.content.Store(nodes.OwnerState, r.Variable, r.Value) }, nil
}

func (p *repairer) planSetInTree(r Repair) (was events.Value, apply func(), err error) {
	in, err := p.running(r.Tree)
	if err != nil {
		return was, nil, err
	}
	if shell := shellOf(in.Tree); shell != nil {
		if err := shell.CheckRepair(p.content); err != nil {
			return was, nil, err
		}
	}
	atRoot := func(use func()) {
		p.walker.resume(in.At(catalog.Root), func() nodes.Status { use(); return nodes.Running })
	}
	atRoot(func() { was = p.content.Load(nodes.RootBlackboard, r.Variable) })
	if err := mayReplace(was, r.Value); err != nil {
		return was, nil, fmt.Errorf("variable %.64q: %w", r.Variable, err)
	}
	return was, func() { atRoot(func() { p.content.Store(nodes.RootBlackboard, r.Variable, r.Value) }) }, nil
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

func (p *repairer) planNodeRepair(r *RepairOrder) (apply func(), err error) {
	if t := p.env.Catalog.ByName[r.Tree]; t != nil {
		shell := shellOf(t)
		if shell != nil {
			if err := shell.CheckRepair(p.content); err != nil {
				return nil, err
			}
		}
		if i := asideIndex(p.env.Catalog, p.owner, t.Name); i >= 0 && p.owner.Instance(t.Name) == nil {
			return p.planAside(r, t, i)
		}
		if shell != nil && r.Action == "complete" && r.Node == "" && p.owner.Instance(t.Name) == nil {
			return p.planGrantAndComplete(r, t)
		}
	}
	in, err := p.running(r.Tree)
	if err != nil {
		return nil, err
	}
	return p.planRun(r, in)
}

func (p *repairer) planRun(r *RepairOrder, in *state.Instance) (apply func(), err error) {
	t := in.Tree
	at, known := t.ByID[r.Node]
	if !known && r.Node != "" {
		return nil, fmt.Errorf("%s has no node %.64q", r.Tree, r.Node)
	}
	top := topOf(t)
	whole := at <= top
	switch {
	case r.Pay:
		return func() { p.playOut(t, func() {}) }, nil
	case whole && r.Action == "move":
		return nil, errors.New("move needs a node inside the tree")
	case whole && r.Action == "restart":
		return p.planMove(in, t.Nodes[top].ChildNodes[0], r.PayAgain)
	case whole:
		at = top
	case r.Action != "move" && in.Frame(at) == nil:
		return nil, fmt.Errorf("%s is not active", t.Nodes[at].Path)
	case r.Action == "move" || r.Action == "restart":
		return p.planMove(in, at, r.PayAgain)
	}
	result := nodes.Success
	if r.Action == "fail" {
		result = nodes.Failure
	}
	return func() {
		p.walker.resume(in.At(at), func() nodes.Status {
			if !p.Def().Shell {
				return result
			}
			// A shell must see its steps end, or it would take this for a fault.
			p.content.Stop(0)
			return p.Def().Container.ChildDone(p.content, 0, result)
		})
	}, nil
}

func (p *repairer) planMove(in *state.Instance, target int32, payAgain bool) (apply func(), err error) {
	t, pivot := in.Tree, in.LowestActive(target)
	way := t.Branch(pivot, target)
	if t.Nodes[pivot].Concurrent && in.Frame(way) == nil {
		return nil, fmt.Errorf("that branch of %s has ended: restart %s instead", t.Nodes[pivot].Path, cmp.Or(t.Nodes[pivot].FullID, t.Name))
	}
	if paid, found := paidAhead(in, target); found && !payAgain {
		return nil, fmt.Errorf("that may lead back to %s/%s, which has paid: choose a later node, or ask to pay again", t.Name, paid)
	}
	return func() {
		p.walker.resume(in.At(pivot), func() nodes.Status {
			for child, node := range p.Def().ChildNodes {
				if node == way || !p.Def().Concurrent {
					p.content.Stop(child)
				}
			}
			return p.walker.descend(target)
		})
	}, nil
}

// paidAhead finds a reward that this run has paid, and that lies ahead of a move's target.
// The other branches of a parallel node that is running are not entered again.
func paidAhead(in *state.Instance, target int32) (id string, found bool) {
	shape := in.Tree.Shape
	for _, paid := range in.Rewards() {
		at, known := shape.ByID[paid.Name]
		if !known {
			continue
		}
		order := shape.Order(at, int(target))
		if order != catalog.Before && (order != catalog.Beside || in.Frame(int32(shape.Common(at, int(target)))) == nil) {
			return paid.Name, true
		}
	}
	return "", false
}
