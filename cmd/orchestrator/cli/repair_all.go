package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/cheggaaa/pb/v3"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type repairAllCommand struct {
	Action string           `arg:"" enum:"complete,fail,move,restart,grant,reset" help:"complete, fail, move, restart, grant or reset."`
	Tree   string           `arg:"" help:"The tree, quest or dialog."`
	Detail string           `arg:"" optional:"" name:"node" help:"The node to repair, for all who are at it. For move, where they go. For grant, any params."`
	Node   string           `env:"-" help:"Only those at this node."`
	Filter ownerFilterFlags `embed:""`
	Flags  repairFlags      `embed:""`
	Output jsonFlag         `embed:""`
	Remote remoteFlags      `embed:""`
}

func (c *repairAllCommand) Validate() error {
	if c.Flags.Reason == "" && !c.Flags.DryRun {
		return errors.New("give a --reason, for the record")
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

	quiet := func(string, int) {}
	bar := pb.Full.New(0).SetWriter(con.err).SetRefreshRate(progressInterval)
	tally, err := admin.BulkRepair{
		Filter: filter, RepairOptions: options,
		List: func(ctx context.Context, q admin.OwnersRequest) (admin.OwnersAnswer, error) {
			return sendAdmin(ctx, r, quiet, admin.ListOwners, q)
		},
		Send: func(ctx context.Context, q admin.RepairBatchRequest) (admin.RepairTally, error) {
			return sendAdmin(ctx, r, quiet, admin.RepairBatch, q)
		},
		Progress: func(done, total int) {
			if bar.SetTotal(int64(total)).SetCurrent(int64(done)); total > 0 && !bar.IsStarted() {
				if !bar.Start().GetBool(pb.Terminal) {
					bar.Set("suffix", "\n") // a log cannot be redrawn
				}
			}
		},
	}.Run(ctx)
	if bar.IsStarted() {
		bar.Finish()
		if err != nil {
			err = fmt.Errorf("stopped after %s, and the same command will carry on: %w", counted(tally.Owners(), "owner"), err)
		}
	}
	if err != nil {
		return fmt.Errorf("repair all in %s: %w", c.Tree, err)
	}
	return c.report(con, tally)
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
