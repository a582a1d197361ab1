package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

	owners, err := listAllOwners(ctx, r, filter)
	if err != nil {
		return fmt.Errorf("repair all in %s: list the owners: %w", c.Tree, err)
	}
	tally, err := c.repair(ctx, con, r, admin.RepairBatchRequest{RepairOptions: options, Node: filter.Node, Owners: owners})
	if err != nil {
		return fmt.Errorf("repair all in %s: %w", c.Tree, err)
	}
	return c.report(con, tally)
}

func listAllOwners(ctx context.Context, r *remote, filter admin.OwnerFilter) (owners []admin.ListedOwner, _ error) {
	const pageSize = 1000
	for request := (admin.OwnersRequest{OwnerFilter: filter, Limit: pageSize}); ; {
		page, err := sendAdmin(ctx, r, func(string, int) {}, admin.ListOwners, request)
		if err != nil {
			return nil, err
		}
		if page.Incomplete {
			return nil, errors.New("the index is still being built, so some would be missed: try again in a moment")
		}
		for _, o := range page.Owners {
			o.Reason = "" // It is long, and no batch needs it.
			owners = append(owners, o)
		}
		if request.After = page.Next; page.Next == "" {
			return owners, nil
		}
	}
}

// repair sends one batch at a time, so that no player's event waits behind more. It keeps nothing
// between runs, because each owner remembers having had the repair.
func (c *repairAllCommand) repair(ctx context.Context, con console, r *remote, all admin.RepairBatchRequest) (tally admin.RepairTally, _ error) {
	if len(all.Owners) == 0 {
		return tally, nil
	}
	bar := pb.Full.New(len(all.Owners)).SetWriter(con.err).SetRefreshRate(progressInterval).Start()
	defer bar.Finish()
	if !bar.GetBool(pb.Terminal) {
		bar.Set("suffix", "\n") // A log cannot be redrawn.
	}
	batch := all
	for batch.Owners = range slices.Chunk(all.Owners, admin.MaxRepairBatch) {
		done, err := c.sendBatch(ctx, con, r, batch)
		switch {
		case err == nil:
			tally.Add(done)
			bar.SetCurrent(int64(tally.Owners()))
		case mayPass(err):
			return tally, fmt.Errorf("stopped after %s, and the same command will carry on: %w", counted(tally.Owners(), "owner"), err)
		default:
			return tally, fmt.Errorf("stopped after %s: %w", counted(tally.Owners(), "owner"), err)
		}
	}
	return tally, nil
}

// retryInterval is the pause before a batch is sent again.
const retryInterval = 250 * time.Millisecond

// sendBatch waits out a restart or a failover. It is safe to repeat a batch that may have been made.
func (c *repairAllCommand) sendBatch(ctx context.Context, con console, r *remote, batch admin.RepairBatchRequest) (admin.RepairTally, error) {
	var giveUp time.Time
	for {
		tally, err := sendAdmin(ctx, r, func(string, int) {}, admin.RepairBatch, batch)
		switch {
		case err == nil || !mayPass(err) || ctx.Err() != nil || c.Retry <= 0:
			return tally, err
		case giveUp.IsZero():
			giveUp = time.Now().Add(c.Retry)
			con.warn(fmt.Sprintf("trying again for %s: %v", c.Retry, err))
		case time.Now().After(giveUp):
			return tally, err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return tally, errors.New("interrupted")
		}
	}
}

// mayPass tells the loss of a server from that server's refusal of the request.
func mayPass(err error) bool {
	refusal, refused := errors.AsType[*invoker.QueryError](err)
	return !refused || refusal.Code == "unavailable"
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
