package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cheggaaa/pb/v3"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type repairAllCommand struct {
	Action string           `arg:"" enum:"complete,fail,move,restart,grant,reset" help:"complete, fail, move, restart, grant or reset."`
	Tree   string           `arg:"" help:"The tree, quest or dialog."`
	Detail string           `arg:"" optional:"" name:"node" help:"The node to repair, for all who are at it. For move, where they go. For grant, any params."`
	Node   string           `env:"-" help:"Only those at this node."`
	Retry  time.Duration    `env:"-" default:"1m" help:"How long to keep trying if the orchestrator is lost on the way."`
	Filter ownerFilterFlags `embed:""`
	Flags  repairFlags      `embed:""`
	Output jsonFlag         `embed:""`
	Remote remoteFlags      `embed:""`
}

func (c *repairAllCommand) Validate() error {
	if strings.TrimSpace(c.Flags.Reason) == "" && !c.Flags.DryRun {
		return errors.New("give a --reason, for the record")
	}
	switch {
	case c.Action == "move" && c.Detail == "":
		return errors.New("name the node to move them to")
	case c.Action == "reset" && c.Detail != "":
		return errors.New("reset is for a whole quest: to choose those at a node, give --node")
	}
	return nil
}

func (c *repairAllCommand) Run(ctx context.Context, con console) error {
	options, err := c.Flags.options(c.Action, c.Tree, c.Detail)
	if err != nil {
		return err
	}
	filter := c.Filter.filter(c.Tree, c.Node)
	if filter.Node == "" && c.Action != "move" {
		filter.Node = options.Repair.Node
	}
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()

	bulk := admin.BulkRepair{
		List: quietly(r, admin.ListOwners), Batch: quietly(r, admin.RepairBatch),
		Retry: c.Retry, Retrying: func(err error) { con.warn(fmt.Sprintf("trying again for %s: %v", c.Retry, err)) },
	}
	owners, err := bulk.Owners(ctx, filter, nil)
	if err != nil {
		return fmt.Errorf("repair all in %s: list the owners: %w", c.Tree, err)
	}
	tally, err := repairWithBar(ctx, con, bulk, admin.RepairBatchRequest{RepairOptions: options, Node: filter.Node, Owners: owners})
	if refusal, refused := errors.AsType[*invoker.QueryError](err); refused && refusal.Code != "unavailable" {
		return fmt.Errorf("repair all in %s: stopped after %s: %w", c.Tree, counted(tally.Owners(), "owner"), err)
	} else if err != nil {
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		return fmt.Errorf("repair all in %s: stopped after %s, and the same command will carry on: %w", c.Tree, counted(tally.Owners(), "owner"), err)
	}
	return c.report(con, tally)
}

// quietly returns a function that sends a command and shows none of its progress.
func quietly[Q, A any](r *remote, command admin.Command[Q, A]) func(context.Context, Q) (A, error) {
	return func(ctx context.Context, request Q) (A, error) {
		return sendAdmin(ctx, r, func(string, int) {}, command, request)
	}
}

func repairWithBar(ctx context.Context, con console, bulk admin.BulkRepair, all admin.RepairBatchRequest) (admin.RepairTally, error) {
	if len(all.Owners) == 0 {
		return admin.RepairTally{}, nil
	}
	bar := pb.Full.New(len(all.Owners)).SetWriter(con.err).SetRefreshRate(progressInterval).Start()
	defer bar.Finish()
	if !bar.GetBool(pb.Terminal) {
		bar.Set("suffix", "\n") // A log cannot be redrawn.
	}
	return bulk.Run(ctx, all, func(so admin.RepairTally) { bar.SetCurrent(int64(so.Owners())) })
}

// report fails if the repair was refused for any owner, so that a script notices.
func (c *repairAllCommand) report(con console, t admin.RepairTally) (err error) {
	if c.Output.JSON {
		err = con.json(t)
	} else {
		err = con.lines(c.describe(t))
	}
	if err == nil && t.Refused > 0 {
		err = fmt.Errorf("the repair is refused for %s", counted(t.Refused, "owner"))
	}
	return err
}

func (c *repairAllCommand) describe(t admin.RepairTally) []string {
	repaired, paid := "repaired", "paid"
	if c.Flags.DryRun {
		repaired, paid = "would repair", "would pay"
	}
	lines := []string{fmt.Sprintf("%s %s", repaired, counted(t.Repaired, "owner"))}
	for _, r := range t.Rewards {
		lines = append(lines, fmt.Sprintf("%s %s × %s", paid, comma(r.Count), r.Data))
	}
	if t.OtherRewards > 0 {
		lines = append(lines, fmt.Sprintf("%s %s", paid, counted(t.OtherRewards, "other reward")))
	}
	if c.Action == "reset" && t.Repaired > 0 {
		lines = append(lines, comma(t.EarnAgain)+" of them can earn every reward; the others cannot earn again what they were paid")
	}
	if t.Waiting > 0 {
		lines = append(lines, comma(t.Waiting)+" of them stop at a reward that needs an answer from the player or the game")
	}
	if t.Earlier > 0 {
		lines = append(lines, fmt.Sprintf("skipped %s who had this repair before, for the same reason", comma(t.Earlier)))
	}
	if t.MovedOn > 0 {
		lines = append(lines, fmt.Sprintf("skipped %s who moved on after they were listed", comma(t.MovedOn)))
	}
	for _, r := range t.Refusals {
		lines = append(lines, fmt.Sprintf("refused for %s: %s", r.Owner, r.Reason))
	}
	return lines
}
