package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// repairFlags are those that repair and repair-all share.
type repairFlags struct {
	Pay      bool   `env:"-" help:"For complete with no node: play the remaining steps, and pay their rewards."`
	PayAgain bool   `env:"-" help:"For move, restart and reset: let a reward that was paid be paid anew."`
	DryRun   bool   `env:"-" help:"Say what would happen, and change nothing."`
	By       string `env:"THROUGHLINE_BY,USER,USERNAME" placeholder:"NAME" help:"Who is making it, for the record."`
	Reason   string `placeholder:"TEXT" help:"Why, for the record."`
}

// options returns the repair of a tree. detail is a node, or for grant the params.
func (f repairFlags) options(action, tree, detail string) (admin.RepairOptions, error) {
	o := admin.RepairOptions{Pay: f.Pay, DryRun: f.DryRun}
	o.Repair = invoker.Repair{Action: action, Tree: tree, Node: detail, PayAgain: f.PayAgain, By: f.By, Reason: f.Reason}
	if f.Pay && (action != "complete" || detail != "") {
		return o, errors.New("--pay is for complete with no node")
	}
	if action == "grant" && detail != "" {
		if o.Repair.Node = ""; json.Unmarshal([]byte(detail), &o.Repair.Value) != nil {
			return o, fmt.Errorf(`want the quest's params as JSON, such as '{"npc":"elder"}', not %.64q`, detail)
		}
	}
	return o, nil
}

type repairCommand struct {
	Owner  events.Owner `arg:"" help:"Whom to repair, such as player.42."`
	Action string       `arg:"" enum:"complete,fail,move,restart,set,grant,reset" help:"complete, fail, move, restart, set, grant or reset."`
	What   string       `arg:"" name:"tree|variable" help:"The tree, quest or dialog. For set, the variable."`
	Detail string       `arg:"" optional:"" name:"node|json" help:"The node, or none for the whole tree. For grant, any params. For set, the value, or null to unset it. Put -- before a negative number."`
	Tree   string       `env:"-" help:"For set: the tree whose variable it is, if not the owner's."`
	Flags  repairFlags  `embed:""`
	Remote remoteFlags  `embed:""`
}

func (c *repairCommand) options() (admin.RepairOptions, error) {
	if c.Action != "set" {
		if c.Tree != "" {
			return admin.RepairOptions{}, errors.New("--tree is for set")
		}
		return c.Flags.options(c.Action, c.What, c.Detail)
	}
	o, err := c.Flags.options(c.Action, c.Tree, "")
	if o.Repair.Variable = c.What; json.Unmarshal([]byte(c.Detail), &o.Repair.Value) != nil {
		return o, fmt.Errorf(`want a JSON value such as 5, true, '"text"' or null, not %.64q`, c.Detail)
	}
	return o, err
}

func (c *repairCommand) Run(ctx context.Context, con console) error {
	if err := c.run(ctx, con); err != nil {
		return fmt.Errorf("repair %s: %w", c.Owner, err)
	}
	return nil
}

func (c *repairCommand) run(ctx context.Context, con console) error {
	o, err := c.options()
	if err != nil {
		return err
	}
	if !o.Pay && !o.DryRun && c.Action != "grant" && c.Action != "reset" {
		answer, err := runAdmin(ctx, con, c.Remote, admin.Repair, admin.RepairRequest{Owner: c.Owner, Repair: o.Repair})
		if err != nil {
			return err
		}
		return con.printf("repaired %s as event %d", c.Owner, answer.Sequence)
	}
	if o.Repair.Reason == "" && !o.DryRun {
		return errors.New("give a --reason, for the record")
	}
	request := admin.RepairOwnerRequest{Owner: c.Owner, RepairOptions: o}
	request.DryRun = true
	answer, err := runAdmin(ctx, con, c.Remote, admin.RepairOwner, request)
	if err != nil {
		return err
	}
	if err := con.lines(c.describe(answer)); err != nil || o.DryRun {
		return err
	}
	request.DryRun = false
	if answer, err = runAdmin(ctx, con, c.Remote, admin.RepairOwner, request); err != nil {
		return err
	}
	return con.printf("repaired %s as event %d", c.Owner, answer.Sequence)
}

// describe says what a repair will pay. For a dry run, it lists the other commands too.
func (c *repairCommand) describe(answer admin.RepairOwnerAnswer) (lines []string) {
	will, pays := "will", false
	if c.Flags.DryRun {
		will = "would"
	}
	for _, cmd := range answer.Commands {
		if data := asTyped(string(cmd.Data)); cmd.Name == events.RewardGrant {
			lines, pays = append(lines, fmt.Sprintf("%s pay %s %s as %s", will, cmd.Owner, data, cmd.Key)), true
		} else if c.Flags.DryRun {
			lines = append(lines, fmt.Sprintf("would send %s %s %s", cmd.Owner, cmd.Name, data))
		}
	}
	if !pays && (c.Flags.Pay || c.Flags.DryRun) {
		lines = append(lines, will+" pay nothing")
	}
	switch {
	case answer.WaitsAt != "":
		lines = append(lines, fmt.Sprintf("%s stop at the reward %s, which needs an answer from the player or the game", will, answer.WaitsAt))
	case c.Action != "reset":
	case answer.EarnsAgain:
		lines = append(lines, "the next attempt can earn every reward")
	default:
		lines = append(lines, "rewards that were paid cannot be earned again, unless you reset with --pay-again")
	}
	return lines
}
