package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker"
)

// A BulkRepair makes one repair to any number of owners. It keeps nothing between runs, because each
// owner remembers having had the repair. So it may be stopped at any point, and run again.
type BulkRepair struct {
	// List sends [ListOwners], and Batch sends [RepairBatch].
	List  func(context.Context, OwnersRequest) (OwnersAnswer, error)
	Batch func(context.Context, RepairBatchRequest) (RepairTally, error)
	// Retry is how long to keep sending a batch while the orchestrator is away.
	Retry time.Duration
	// Retrying, which may be nil, is told the cause when such a wait begins.
	Retrying func(cause error)
}

// Owners lists all who pass a filter. progress, which may be nil, is told how many there are so far.
func (b BulkRepair) Owners(ctx context.Context, filter OwnerFilter, progress func(listed int)) (owners []ListedOwner, _ error) {
	const pageSize = 1000
	for request := (OwnersRequest{OwnerFilter: filter, Limit: pageSize}); ; {
		page, err := b.List(ctx, request)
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
		if progress != nil {
			progress(len(owners))
		}
		if request.After = page.Next; page.Next == "" {
			return owners, nil
		}
	}
}

// Run sends a request of any size one batch at a time, so that no player's event waits behind more.
// progress, which may be nil, is given its own copy of the tally after each, without Due. With an
// error, the tally covers the batches that were answered.
func (b BulkRepair) Run(ctx context.Context, all RepairBatchRequest, progress func(RepairTally)) (tally RepairTally, _ error) {
	batch := all
	for batch.Owners = range slices.Chunk(all.Owners, MaxRepairBatch) {
		if err := ctx.Err(); err != nil {
			return tally, err
		}
		done, err := b.send(ctx, batch)
		if err != nil {
			return tally, err
		}
		if tally.Add(done); progress != nil {
			copied := tally
			copied.Refusals, copied.Rewards, copied.Due = slices.Clone(tally.Refusals), slices.Clone(tally.Rewards), nil
			progress(copied)
		}
	}
	return tally, nil
}

// retryInterval is the pause before a batch is sent again.
const retryInterval = 250 * time.Millisecond

// send waits out a restart or a failover. It is safe to repeat a batch that may have been made.
func (b BulkRepair) send(ctx context.Context, batch RepairBatchRequest) (RepairTally, error) {
	var giveUp time.Time
	for {
		tally, err := b.Batch(ctx, batch)
		switch {
		case err == nil || !mayPass(err) || ctx.Err() != nil || b.Retry <= 0:
			return tally, err
		case giveUp.IsZero():
			if giveUp = time.Now().Add(b.Retry); b.Retrying != nil {
				b.Retrying(err)
			}
		case time.Now().After(giveUp):
			return tally, err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return tally, ctx.Err()
		}
	}
}

// mayPass tells the loss of a server from that server's refusal of the request.
func mayPass(err error) bool {
	refusal, refused := errors.AsType[*invoker.QueryError](err)
	return !refused || refusal.Code == "unavailable"
}
