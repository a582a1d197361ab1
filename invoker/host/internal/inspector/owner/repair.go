package owner

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

const (
	// completePaid is the form's action that plays a whole tree to its end. "complete" skips its rewards.
	completePaid = "complete_paid"
	// repairWait has room for a dry run, which waits for the clock, and then for the repair.
	repairWait = 10 * time.Second
	// maxNotices bounds the commands other than rewards that a question lists.
	maxNotices = 12

	cannotBeUndone = "This cannot be undone."
)

// askToRepair makes a dry run, and binds the confirmation to what that paid.
func (s section) askToRepair(r *web.Request) (*web.Question, error) {
	q, err := repairOf(r)
	if err != nil {
		return nil, err
	}
	q.DryRun = true
	tried, err := s.Repairs.RepairOwner(r.Context(), q, nil)
	if err != nil {
		return nil, explainRefusal(err)
	}
	verb, what := nameRepair(q.Repair)
	question := &web.Question{
		Title: fmt.Sprintf("%s %s for %s?", verb, what, q.Owner), Text: "Reason: " + web.Clip(q.Repair.Reason),
		Effects: effectsOf(q, tried), Warning: cannotBeUndone, Verb: verb, Fields: map[string]string{"if_payment": tried.Payment},
	}
	if len(payments(tried)) > 0 {
		question.Verb += " and pay"
	}
	return question, nil
}

func (s section) repair(r *web.Request) (web.Answer, error) {
	q, err := repairOf(r)
	if err != nil {
		return web.Answer{}, err
	}
	if !q.Pay && q.IfPayment == "" {
		// No dry run comes first, since behind a backlog it would not see the events that were sent before.
		made, err := s.Repairs.Repair(r.Context(), admin.RepairRequest{Owner: q.Owner, Repair: q.Repair}, nil)
		return web.Sent(made.Sequence, explainRefusal(err))
	}
	made, err := s.Repairs.RepairOwner(r.Context(), q, nil)
	return web.Sent(made.Sequence, explainRefusal(err))
}

func explainRefusal(err error) error {
	if failure, ok := errors.AsType[*invoker.QueryError](err); ok && failure.Code == "refused" {
		return fmt.Errorf("the repair was refused, and changed nothing: %w", err)
	}
	return err
}

// repairOf reads the form. Its field "place" is itself a query, of a tree and a node, so that one
// radio button can give both, and the action too.
func repairOf(r *web.Request) (q admin.RepairOwnerRequest, err error) {
	if q.Owner, err = r.Owner("owner"); err != nil {
		return q, err
	}
	place, err := url.ParseQuery(r.Field("place"))
	if err != nil {
		return q, web.BadRequest(fmt.Errorf("read place: %w", err))
	}
	repair := invoker.Repair{
		Action: cmp.Or(place.Get("action"), r.Field("action")), Tree: place.Get("tree"), Node: place.Get("node"),
		PayAgain: r.Field("pay_again") != "", Variable: r.Field("variable"), Reason: r.Field("reason"), By: r.Author(),
	}
	params, paramsErr := typedValues(r, paramInput)
	if repair.Value, err = parseValue("value", r.Field("value")); !params.IsNil() {
		repair.Value = params
	}
	switch err = errors.Join(err, paramsErr); {
	case repair.Action == "set" && r.Field("value") == "":
		err = errors.New("give a value, or null to unset the variable")
	case repair.Action == "move":
		repair.Node = cmp.Or(repair.Node, r.Field("to"))
	case repair.Action == completePaid:
		repair.Action, q.Pay = "complete", true
	}
	if repair.Reason == "" {
		err = errors.Join(err, errors.New("give a reason, for the record"))
	}
	if err != nil {
		return q, web.BadRequest(err)
	}
	q.Repair, q.IfPayment = repair, r.Field("if_payment")
	return q, nil
}

// nameRepair is for a repair that has passed its dry run, and so has a known action.
func nameRepair(r invoker.Repair) (verb, what string) {
	switch verb = capitalize(r.Action); {
	case r.Action == "set" && r.Value.IsNil():
		return "Unset", r.Variable
	case r.Action == "set":
		return verb, r.Variable + " to " + web.Clip(r.Value)
	case r.Action == "move":
		return verb, r.Tree + " to " + r.Node
	case r.Node != "":
		return verb, "the step " + r.Node + " of " + r.Tree
	}
	return verb, r.Tree
}

// payments has a line for each reward of a dry run.
func payments(tried admin.RepairOwnerAnswer) (lines []string) {
	for _, c := range tried.Commands {
		if c.Name == events.RewardGrant {
			lines = append(lines, fmt.Sprintf("Pays %s: %s", c.Owner, cmp.Or(goods(c.Data.Value()), c.Key)))
		}
	}
	return lines
}

// effectsOf lists every payment first, and then what else the game is told.
func effectsOf(q admin.RepairOwnerRequest, tried admin.RepairOwnerAnswer) []string {
	lines := payments(tried)
	if len(lines) == 0 {
		lines = append(lines, "Pays nothing")
	}
	switch {
	case tried.WaitsAt != "":
		lines = append(lines, "Stops at the reward "+tried.WaitsAt+", which needs an answer from the player or the game")
	case q.Repair.Action != "reset":
	case tried.EarnsAgain:
		lines = append(lines, "The next attempt can earn every reward")
	default:
		lines = append(lines, "The rewards that were paid cannot be earned again")
	}
	var notices []string
	for _, c := range tried.Commands {
		if c.Name != events.RewardGrant && c.Name != "quest.progress" && c.Name != "quest.log" {
			notices = append(notices, describeCommand(c))
		}
	}
	shown := web.Head(notices, maxNotices)
	if lines = append(lines, shown.Items...); shown.More > 0 {
		lines = append(lines, fmt.Sprintf("Sends the game %d more commands", shown.More))
	}
	return lines
}

func describeCommand(c events.Command) string {
	switch quest := c.Data.Get("quest").Text(); c.Name {
	case "quest.accepted":
		return "Starts " + quest
	case "quest.completed":
		return "Completes " + quest
	case "quest.failed":
		return fmt.Sprintf("Fails %s, with the reason %s", quest, c.Data.Get("reason"))
	}
	return fmt.Sprintf("Sends the game %s %s", c.Name, web.Clip(c.Data))
}
