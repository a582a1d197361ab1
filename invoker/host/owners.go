package host

import (
	"context"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// Query answers as [invoker.Invoker.Query] does, but not before what it saw is durable.
func (h *Host) Query(ctx context.Context, owner events.Owner, what string) ([]byte, error) {
	return h.commands.Owners.Query(ctx, owner, what)
}

// Export returns one owner as readable JSON.
func (h *Host) Export(ctx context.Context, owner events.Owner) ([]byte, error) {
	return h.commands.Owners.Export(ctx, admin.OwnerRequest{Owner: owner}, nil)
}

// Import adds an exported owner, under another name if as is not empty.
func (h *Host) Import(ctx context.Context, exported []byte, as events.Owner) (events.Owner, error) {
	answer, err := h.commands.Owners.Import(ctx, admin.ImportRequest{Owner: as, Export: exported}, nil)
	return answer.Owner, err
}

// Erase ends an owner's trees and deletes its data from the world. Its events and
// commands stay in the streams, and its data in saves, until those go.
func (h *Host) Erase(ctx context.Context, owner events.Owner) error {
	_, err := h.commands.Owners.Erase(ctx, admin.OwnerRequest{Owner: owner}, nil)
	return err
}

// Why explains an owner's newest events and repairs, oldest first, for as long as the
// stream keeps them. The limit is at most 200, and zero means 20. Unless before is empty,
// they are the newest before that: a sequence, or a time such as "2026-03-01T18:30:00+01:00"
// or, in UTC, "2026-03-01 17:30".
func (h *Host) Why(ctx context.Context, owner events.Owner, limit int, before string) ([]Explanation, error) {
	answer, err := h.commands.Support.Why(ctx, admin.WhyRequest{Owner: owner, Limit: limit, Before: before}, nil)
	return answer.Events, err
}

// Repair puts a repair in the event stream, behind all that is there, and returns its
// sequence once its effects are durable and published. A repair that cannot be made is an
// [invoker.QueryError] with the code "refused". After any other error that comes with a
// sequence, the repair may still be made, and [Host.Why] tells.
func (h *Host) Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (sequence uint64, err error) {
	answer, err := h.commands.Support.Repair(ctx, admin.RepairRequest{Owner: owner, Repair: r}, nil)
	return answer.Sequence, err
}
