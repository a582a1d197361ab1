package commands

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	// ownersPerTurn is how many owners a batch reads before players' events get a turn.
	ownersPerTurn = 32
	// parallelPublishes is how many of a batch's events are on their way to the stream at once.
	parallelPublishes = 16
	// maxShownText bounds a reward's data and a refusal's reason, so that a tally fits in an answer.
	maxShownText = 512
)

// RepairBatch handles [admin.RepairBatch], on all the partitions of its owners at once.
func (s *Repairs) RepairBatch(ctx context.Context, q admin.RepairBatchRequest, _ rpc.Progress) (tally admin.RepairTally, _ error) {
	if len(q.Owners) > admin.MaxRepairBatch {
		return tally, rpc.BadRequest("the batch has %d owners: want at most %d", len(q.Owners), admin.MaxRepairBatch)
	}
	shares, seen := make([][]admin.ListedOwner, s.router.Partitions), map[events.Owner]bool{}
	for _, o := range q.Owners {
		if err := o.Owner.Validate(); err != nil {
			return tally, rpc.BadRequest("%v", err)
		}
		if home := s.router.Home(o.Owner); !seen[o.Owner] {
			shares[home], seen[o.Owner] = append(shares[home], o), true
		}
	}
	tallies := make([]admin.RepairTally, len(shares))
	calls, ctx := errgroup.WithContext(ctx)
	for home, owners := range shares {
		if len(owners) > 0 {
			calls.Go(func() (err error) {
				share := q
				share.Owners = owners
				tallies[home], err = s.batch.On(ctx, home, share, nil)
				return err
			})
		}
	}
	err := calls.Wait()
	for _, t := range tallies {
		tally.Add(t)
	}
	return tally, err
}

// A batchRepair is one owner's share of a batch.
type batchRepair struct {
	owner   events.Owner
	order   exec.RepairOrder
	preview world.RepairPreview
	// due says that the dry run made the repair. After the real one, it says that that did too.
	due bool
}

// repairBatch sends events only for the owners whose dry runs succeed. So the stream gets no
// repair that is bound to fail, and each refusal has a reason to report.
func (s *Repairs) repairBatch(ctx context.Context, run *runner.Runner, q admin.RepairBatchRequest, _ rpc.Progress) (tally admin.RepairTally, _ error) {
	order, err := orderOf(q.RepairOptions)
	if err == nil {
		err = run.CatchUpClock(ctx)
	}
	if err != nil {
		return tally, err
	}
	all := make([]*batchRepair, len(q.Owners))
	for i, o := range q.Owners {
		order.If, order.IfPayment = preconditionOf(o, q.Node), o.IfPayment
		all[i] = &batchRepair{owner: o.Owner, order: order}
	}
	err = readInTurns(ctx, run, all, func(w *world.World, r *batchRepair) (err error) {
		r.preview, err = w.PreviewRepair(r.owner, &r.order)
		r.due = !r.preview.Done && !r.preview.MovedOn && r.preview.Refusal == ""
		return err
	})
	if err != nil {
		return tally, err
	}
	due := slices.DeleteFunc(slices.Clone(all), func(r *batchRepair) bool { return !r.due })
	for _, r := range due {
		if r.preview.Commands, err = s.commandsOf(ctx, r.preview); err != nil {
			return tally, err
		}
	}
	if !q.DryRun && len(due) > 0 {
		if err := makeRepairs(ctx, run, due); err != nil {
			return tally, err
		}
	}
	for i, r := range all {
		if tally.Add(r.tally()); r.due && q.DryRun && q.ListDue {
			q.Owners[i].IfPayment = r.preview.Payment
			tally.Due = append(tally.Due, q.Owners[i])
		}
	}
	return tally, nil
}

func preconditionOf(o admin.ListedOwner, node string) *exec.Precondition {
	switch {
	case o.Status == admin.OwnerCompleted:
		return &exec.Precondition{Result: nodes.Success.String()}
	case o.Status == admin.OwnerFailed:
		return &exec.Precondition{Result: nodes.Failure.String()}
	case node == "":
		return &exec.Precondition{Run: o.Run}
	}
	return &exec.Precondition{Run: o.Run, Node: node, EnteredBy: o.Since}
}

func readInTurns(ctx context.Context, run *runner.Runner, all []*batchRepair, read func(*world.World, *batchRepair) error) error {
	for turn := range slices.Chunk(all, ownersPerTurn) {
		err := run.Read(ctx, func(w *world.World) error {
			for _, r := range turn {
				if err := read(w, r); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// makeRepairs returns once the repairs' effects are published, and notes which were made.
func makeRepairs(ctx context.Context, run *runner.Runner, all []*batchRepair) error {
	bus, err := busFor(run, all[0].owner)
	if err == nil {
		err = run.CheckNotHalted(ctx)
	}
	if err != nil {
		return err
	}
	sequences := make([]uint64, len(all))
	var publishes errgroup.Group
	publishes.SetLimit(parallelPublishes)
	for i, r := range all {
		publishes.Go(func() (err error) {
			sequences[i], err = publishRepair(ctx, bus, r.owner, &r.order)
			return err
		})
	}
	if err := publishes.Wait(); err != nil {
		return err
	}
	last, order := slices.Max(sequences), all[0].order
	run.Logger().Warn("bulk repair", "owners", len(all), "last_sequence", last,
		"action", order.Action, "tree", order.Tree, "node", order.Node, "pay", order.Pay, "by", order.By, "reason", order.Reason)
	if err := run.AwaitAnswered(ctx, last); err != nil {
		return err
	}
	for _, r := range all {
		if taken, err := run.AwaitTaken(ctx, r.owner); err != nil {
			return err
		} else if !taken {
			return fmt.Errorf("%s waits for messages from other partitions, and its repair with it", r.owner)
		}
	}
	err = readInTurns(ctx, run, all, func(w *world.World, r *batchRepair) (err error) {
		r.due, err = w.Repaired(r.owner, &r.order)
		return err
	})
	if err != nil {
		return err
	}
	return run.AwaitAnswered(ctx, last) // A repair that was held has its commands in a later commit.
}

func (r *batchRepair) tally() admin.RepairTally {
	switch {
	case r.preview.Done:
		return admin.RepairTally{Earlier: 1}
	case r.preview.Refusal != "":
		return admin.RepairTally{Refused: 1, Refusals: []admin.Refusal{{Owner: r.owner, Reason: shorten(r.preview.Refusal, maxShownText)}}}
	case !r.due:
		return admin.RepairTally{MovedOn: 1}
	}
	tally := admin.RepairTally{Repaired: 1}
	if r.preview.WaitsAt != "" {
		tally.Waiting = 1
	}
	for _, c := range r.preview.Commands {
		if c.Name == exec.RepairApplied && c.Data.Get("earns_again").Bool() {
			tally.EarnAgain = 1
		} else if c.Name == events.RewardGrant {
			tally.Rewards = append(tally.Rewards, admin.RewardCount{Data: shorten(rpc.AsTyped(string(c.Data)), maxShownText), Count: 1})
		}
	}
	return tally
}
