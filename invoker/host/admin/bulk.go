package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A BulkRepair makes one repair to every owner that a filter finds. It keeps nothing between runs:
// each owner remembers having had the repair, so after any stop it is simply run again.
type BulkRepair struct {
	Filter OwnerFilter
	RepairOptions
	// List and Send run [ListOwners] and [RepairBatch].
	List func(context.Context, OwnersRequest) (OwnersAnswer, error)
	Send func(context.Context, RepairBatchRequest) (RepairTally, error)
	// Progress, which may be nil, is called once the owners are listed, and after each batch.
	Progress func(done, total int)
}

// Run lists the owners, and then repairs them. With an error, it returns the tally so far.
//
// Only one batch is in the event stream at a time, so no player's event waits behind more.
func (b BulkRepair) Run(ctx context.Context) (tally RepairTally, _ error) {
	owners, err := b.listAll(ctx)
	if err != nil {
		return tally, fmt.Errorf("list the owners: %w", err)
	}
	report := func() {
		if b.Progress != nil {
			b.Progress(tally.Owners(), len(owners))
		}
	}
	report()
	for batch := range slices.Chunk(owners, MaxRepairBatch) {
		done, err := b.Send(ctx, RepairBatchRequest{RepairOptions: b.RepairOptions, Node: b.Filter.Node, Owners: batch})
		if err != nil {
			return tally, err
		}
		tally.Add(done)
		report()
	}
	return tally, nil
}

func (b BulkRepair) listAll(ctx context.Context) (owners []ListedOwner, _ error) {
	const pageSize = 1000
	for request := (OwnersRequest{OwnerFilter: b.Filter, Limit: pageSize}); ; {
		page, err := b.List(ctx, request)
		if err != nil {
			return nil, err
		}
		if page.Incomplete {
			return nil, errors.New("the index is still being built, so some would be missed: try again in a moment")
		}
		for _, o := range page.Owners {
			o.Reason = "" // it is long, and no batch needs it
			owners = append(owners, o)
		}
		if request.After = page.Next; page.Next == "" {
			return owners, nil
		}
	}
}
