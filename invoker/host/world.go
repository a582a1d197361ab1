package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/migration"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// Status reports how far the whole world has got.
func (h *Host) Status(ctx context.Context) Status { return h.commands.Status.World(ctx) }

// Census counts the live world, without holding up play.
func (h *Host) Census(ctx context.Context, p Progress) (Census, error) {
	return h.commands.Patches.Census(ctx, struct{}{}, progress.Func(p))
}

// CensusOf counts the world in a backup, as of when it was made.
func CensusOf(ctx context.Context, backup string, p Progress) (Census, error) {
	return census.Count(progress.Func(p).Watch(ctx, "counting", persist.ReadArchive(backup)), time.Time{}, nil)
}

// Migrate patches every saved owner, while play goes on. Those that have been loaded
// since the patch shipped are done already, and count as unchanged. It can be stopped
// and run again.
func (h *Host) Migrate(ctx context.Context, p Progress) (Report, error) {
	return h.commands.Patches.Migrate(ctx, struct{}{}, progress.Func(p))
}

// Plan rehearses Migrate on a backup, in a temporary store, and changes nothing.
func Plan(ctx context.Context, definitions []nodes.Definition, backup string, p Progress) (Report, error) {
	return migration.Plan(ctx, definitions, backup, progress.Func(p))
}
