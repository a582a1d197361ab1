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

type repairCommand struct {
	Owner    events.Owner `arg:"" help:"Whom to repair, such as player.42."`
	Action   string       `arg:"" enum:"complete,fail,move,restart,set" help:"complete, fail, move, restart or set."`
	What     string       `arg:"" name:"tree|variable" help:"The tree, quest or dialog. For set, the variable."`
	Detail   string       `arg:"" optional:"" name:"node|json" help:"The node, or none for the whole tree. For set, the value, or null to unset it. Put -- before a negative number."`
	Tree     string       `env:"-" help:"For set: the tree whose variable it is, if not the owner's."`
	PayAgain bool         `env:"-" help:"For move and restart: go back to a reward that was paid, and pay it anew."`
	By       string       `env:"THROUGHLINE_BY,USER,USERNAME" placeholder:"NAME" help:"Who is making it, for the record."`
	Reason   string       `placeholder:"TEXT" help:"Why, for the record."`
	Remote   remoteFlags  `embed:""`
}

func (c *repairCommand) repair() (invoker.Repair, error) {
	r := invoker.Repair{Action: c.Action, PayAgain: c.PayAgain, By: c.By, Reason: c.Reason}
	switch {
	case c.Action == "set":
		r.Tree, r.Variable = c.Tree, c.What
		if err := json.Unmarshal([]byte(c.Detail), &r.Value); err != nil {
			return r, fmt.Errorf(`want a JSON value such as 5, true, '"text"' or null, not %.64q`, c.Detail)
		}
	case c.Tree != "":
		return r, errors.New("--tree is for set")
	default:
		r.Tree, r.Node = c.What, c.Detail
	}
	return r, nil
}

func (c *repairCommand) Run(ctx context.Context, con console) error {
	var answer admin.RepairAnswer
	r, err := c.repair()
	if err == nil {
		answer, err = runAdmin(ctx, con, c.Remote, admin.Repair, admin.RepairRequest{Owner: c.Owner, Repair: r})
	}
	if err != nil {
		return fmt.Errorf("repair %s: %w", c.Owner, err)
	}
	return con.printf("repaired %s as event %d", c.Owner, answer.Sequence)
}
