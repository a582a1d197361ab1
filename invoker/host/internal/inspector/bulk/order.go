package bulk

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// An order is a bulk repair as its form describes it.
type order struct {
	Filter steps.Filter
	// Action is a key of actions, or movePrefix and the id of a node.
	Action   string
	Params   string
	PayAgain bool
	Reason   string
}

const movePrefix = "move:"

// An action is a repair that the form offers.
type action struct {
	label, verb string
	// atStep aims it at the filter's node, and not at the whole tree.
	atStep, pay bool
}

var actions = map[string]action{
	"complete-step": {label: "Complete the step", verb: "complete", atStep: true},
	"fail-step":     {label: "Fail the step", verb: "fail", atStep: true},
	"restart-step":  {label: "Restart the step", verb: "restart", atStep: true},
	"complete-paid": {label: "Complete it, and pay its rewards", verb: "complete", pay: true},
	"complete":      {label: "Complete it, and pay nothing", verb: "complete"},
	"fail":          {label: "Fail it", verb: "fail"},
	"restart":       {label: "Restart it from the first step", verb: "restart"},
	"reset":         {label: "Reset it, so that it can be taken again", verb: "reset"},
	"grant":         {label: "Start it again, whatever locks it", verb: "grant"},
}

func readOrder(field func(name string) string) order {
	return order{steps.ReadFilter(field), field("action"), field("params"), field("pay_again") != "", field("reason")}
}

// Values reverses readOrder.
func (o order) Values() url.Values {
	values := o.Filter.Values()
	values.Set("action", o.Action)
	values.Set("reason", o.Reason)
	if o.Params != "" {
		values.Set("params", o.Params)
	}
	if o.PayAgain {
		values.Set("pay_again", "on")
	}
	return values
}

// Label says what the order does to each owner.
func (o order) Label() string {
	if node, moves := strings.CutPrefix(o.Action, movePrefix); moves {
		return "Move to " + node
	}
	return actions[o.Action].label
}

// maxText bounds the reason and the params, which travel in the address of the repair's page.
const maxText = 1024

func (o order) options(by string) (admin.RepairOptions, error) {
	a, known := actions[o.Action]
	repair := invoker.Repair{Action: a.verb, Tree: o.Filter.Tree, PayAgain: o.PayAgain, By: by, Reason: o.Reason}
	if node, moves := strings.CutPrefix(o.Action, movePrefix); moves {
		repair.Action, repair.Node, known = "move", node, node != ""
	} else if a.atStep {
		repair.Node = o.Filter.Node
	}
	var err error
	switch {
	case !known:
		err = fmt.Errorf("choose a repair: %.64q is none", o.Action)
	case a.atStep && repair.Node == "":
		err = errors.New("this repair is for one step: choose the owners by a step")
	case o.Reason == "":
		err = errors.New("give a reason, for the record")
	case len(o.Reason) > maxText || len(o.Params) > maxText:
		err = fmt.Errorf("the reason and the params may each have up to %d bytes", maxText)
	case a.verb == "grant" && o.Params != "" && json.Unmarshal([]byte(o.Params), &repair.Value) != nil:
		err = fmt.Errorf(`want the quest's params as JSON, such as {"npc":"elder"}, not %.64q`, o.Params)
	default:
		return admin.RepairOptions{Repair: repair, Pay: a.pay}, nil
	}
	return admin.RepairOptions{}, web.BadRequest(err)
}

// A Form is what the template "bulk-form" takes. It has no Groups if no repair suits the owners.
type Form struct {
	Filter steps.Filter
	Groups []choiceGroup
	// NeedsParams says that the quest cannot be granted without them.
	NeedsParams bool
}

type choiceGroup struct {
	Label   string
	Choices []order
}

// NewForm offers the repairs that suit the owners who pass a filter.
func NewForm(filter steps.Filter, o invoker.Outline) Form {
	f := Form{Filter: filter}
	offer := func(label string, names ...string) {
		group := choiceGroup{Label: label}
		for _, name := range names {
			group.Choices = append(group.Choices, order{Action: name})
		}
		if len(names) > 0 {
			f.Groups = append(f.Groups, group)
		}
	}
	category := drawing.Category(o)
	whole := "The whole " + category
	switch quest := category == "quest"; {
	case quest && filter.Status == string(admin.OwnerFailed):
		offer(whole, "grant", "complete-paid", "complete", "reset")
	case quest && filter.Finished():
		offer(whole, "reset", "grant")
	case !filter.Finished():
		if filter.Node != "" && filter.Status != string(admin.OwnerSetAside) {
			offer("The step "+filter.Node, "complete-step", "fail-step", "restart-step")
		}
		names := []string{"complete-paid", "complete", "fail", "restart"}
		switch {
		case quest:
			names = append(names, "reset")
		case category == "dialog": // To play it to its end would make the players' choices.
			names = names[1:]
		}
		offer(whole, names...)
		var moves []string
		for _, n := range o.Nodes {
			if n.ID != "" && n.ID != filter.Node && (n.Parent != 0 || !o.Managed) { // That one is the quest or dialog itself.
				moves = append(moves, movePrefix+n.ID)
			}
		}
		offer("Another step", moves...)
	}
	f.NeedsParams = filter.Finished() && len(o.Params) > 0
	return f
}
