package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// Progress is told now and then of long work: its stage, and how many keys or owners
// that stage has passed. It may be nil.
type Progress func(stage string, done int)

type (
	// Status says how far a world has got.
	Status = admin.Status
	// A PartitionStatus is one partition's share of a [Status].
	PartitionStatus = admin.PartitionStatus
	// A Census says where the owners of a world are, as they were saved.
	Census = admin.Census
	// A Crowd is the runs of one version of a tree in which one node is active.
	Crowd = admin.Crowd
	// An Aside is a save that fits no definition.
	Aside = admin.Aside
	// A Report says what today's definitions make, or would make, of every save.
	Report = admin.Report
	// A Place is the saves at one node that have one outcome.
	Place = admin.Place
	// An Outcome is what today's definitions make of a save.
	Outcome = admin.Outcome
	// An Explanation is an event, with what became of it.
	Explanation = admin.Explanation
	// Meant is the step that an event was most likely for.
	Meant = admin.Meant
	// A Reason is one sentence of an [Explanation].
	Reason = admin.Reason
)

// The outcomes, which [admin.Outcome] describes.
const (
	Unchanged  = admin.Unchanged
	Migrated   = admin.Migrated
	Completing = admin.Completing
	Stuck      = admin.Stuck
)

// Status reports how far the whole world has got.
func (h *Host) Status(ctx context.Context) Status { return h.commands.Status.World(ctx) }

// Census counts the live world, without holding up play.
func (h *Host) Census(ctx context.Context, p Progress) (Census, error) {
	return h.commands.Patches.Census(ctx, struct{}{}, rpc.Progress(p))
}

// Owners returns a page of the owners who are in a tree, or have finished it.
func (h *Host) Owners(ctx context.Context, q admin.OwnersRequest) (admin.OwnersAnswer, error) {
	return h.commands.Index.Owners(ctx, q, nil)
}

// CountOwners counts the owners at each node of a tree, or of all trees if the name is empty.
func (h *Host) CountOwners(ctx context.Context, tree string) (admin.CountOwnersAnswer, error) {
	return h.commands.Index.Count(ctx, admin.CountOwnersRequest{Tree: tree}, nil)
}

// CensusOf counts the world in a backup, as of when it was made.
func CensusOf(ctx context.Context, backup string, p Progress) (Census, error) {
	return census.Count(rpc.Progress(p).Watch(ctx, "counting", persist.ReadArchiveKeys(backup)), time.Time{}, nil)
}

// Migrate patches every saved owner, while play goes on. Those that have been loaded
// since the patch shipped are done already, and count as unchanged. It can be stopped
// and run again.
func (h *Host) Migrate(ctx context.Context, p Progress) (Report, error) {
	return h.commands.Patches.Migrate(ctx, struct{}{}, rpc.Progress(p))
}

// Plan rehearses Migrate on a backup, in a temporary store, and changes nothing.
func Plan(ctx context.Context, definitions []nodes.Definition, backup string, p Progress) (Report, error) {
	return commands.Plan(ctx, definitions, backup, rpc.Progress(p))
}

// Query answers as [invoker.Invoker.Query] does, but not before what it saw is durable.
func (h *Host) Query(ctx context.Context, owner events.Owner, what string) ([]byte, error) {
	return h.commands.Owners.Query(ctx, owner, what)
}

// QueryWith is Query with arguments, as in [invoker.Invoker.QueryWith].
func (h *Host) QueryWith(ctx context.Context, owner events.Owner, what string, args events.Body) ([]byte, error) {
	return h.commands.Owners.QueryWith(ctx, owner, what, args)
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
	answer, err := h.commands.Repairs.Repair(ctx, admin.RepairRequest{Owner: owner, Repair: r}, nil)
	return answer.Sequence, err
}

// Save writes a consistent snapshot of the world under a name, while play goes on.
func (h *Host) Save(ctx context.Context, name string, p Progress) (persist.Save, error) {
	return h.commands.Saves.Save(ctx, name, rpc.Progress(p))
}

// Saves lists the saves by name.
func (h *Host) Saves(ctx context.Context) ([]persist.Save, error) { return h.commands.Saves.List(ctx) }

// DeleteSave deletes a save.
func (h *Host) DeleteSave(ctx context.Context, name string) error {
	return h.commands.Saves.Delete(ctx, name)
}

// Load replaces the world with a save, or refuses it and changes nothing. It returns
// the automatic save of what it replaced, for the writing of which play pauses. Events
// not yet read are skipped, and the game is sent world.loaded. A cluster refuses.
//
// If ctx ends after the world has been replaced, the load still completes.
func (h *Host) Load(ctx context.Context, name string, p Progress) (replaced persist.Save, err error) {
	return h.commands.Saves.Load(ctx, name, rpc.Progress(p))
}

// Halt stops play in every partition at one event, and returns its sequence once all the commands
// up to it are published. The world stays halted, through restarts too, until [Host.Unhalt] or a
// restore. A save of it that is restored onto the same streams reads on from that event.
//
// A halted world answers queries, and refuses changes with the code "halted". An error from Halt
// says whether the world may have halted all the same.
func (h *Host) Halt(ctx context.Context, p Progress) (sequence uint64, err error) {
	answer, err := h.commands.Halts.Halt(ctx, struct{}{}, rpc.Progress(p))
	return answer.Sequence, err
}

// Unhalt lets a halted world play on, as after an outage. It does no harm to one that plays.
func (h *Host) Unhalt(ctx context.Context) error {
	_, err := h.commands.Halts.Unhalt(ctx, struct{}{}, nil)
	return err
}
