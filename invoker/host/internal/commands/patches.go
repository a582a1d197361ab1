package commands

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/migration"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// Patches goes through every saved owner, to count where they are or to patch them.
type Patches struct {
	census  route.Call[struct{}, admin.Census]
	migrate route.Call[struct{}, admin.Report]
}

func newPatches(r *route.Router, definitions []nodes.Definition) *Patches {
	count := func(ctx context.Context, run *runner.Runner, _ struct{}, p progress.Func) (counted admin.Census, err error) {
		err = run.Exclusive(ctx, func(ctx context.Context) error {
			// A second world over the same store tries the saves, so that play is not held up.
			trial, err := world.NewPartition(definitions, run.Share(), world.Config{Source: run.Store()})
			if err == nil {
				counted, err = census.Count(p.Watch(ctx, "counting", run.Store().Walk), time.Now(), trial)
			}
			return err
		})
		return counted, err
	}
	return &Patches{route.Register(r, "census", count), route.Register(r, "migrate", migrate)}
}

// Census handles [admin.TakeCensus].
func (h *Patches) Census(ctx context.Context, q struct{}, p progress.Func) (admin.Census, error) {
	parts, err := h.census.OnAll(ctx, q, p)
	if err != nil {
		return admin.Census{}, err
	}
	return census.Merge(parts), nil
}

// Migrate handles [admin.Migrate].
func (h *Patches) Migrate(ctx context.Context, q struct{}, p progress.Func) (admin.Report, error) {
	parts, err := h.migrate.OnAll(ctx, q, p)
	if err != nil {
		return admin.Report{}, err
	}
	return migration.Merge(parts), nil
}

func migrate(ctx context.Context, run *runner.Runner, _ struct{}, p progress.Func) (report admin.Report, err error) {
	err = run.Exclusive(ctx, func(ctx context.Context) error {
		report, err = migration.Run(ctx, p, run.Change)
		return err
	})
	return report, err
}
