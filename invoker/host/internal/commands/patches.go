package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Patches goes through every saved owner, to count where they are or to patch them.
type Patches struct {
	census  route.Call[struct{}, admin.Census]
	migrate route.Call[struct{}, admin.Report]
}

func newPatches(r *route.Router, library *reload.Library) *Patches {
	count := func(ctx context.Context, run *runner.Runner, _ struct{}, p rpc.Progress) (counted admin.Census, err error) {
		err = run.Exclusive(ctx, func(ctx context.Context) error {
			// A second world over the same store tries the saves, so that play is not held up.
			trial, err := world.NewPartition(library.Current().Definitions, run.Share(), world.Config{Source: run.Store()})
			if err == nil {
				counted, err = census.Count(p.Watch(ctx, "counting", run.Store().Walk), time.Now(), trial)
			}
			return err
		})
		return counted, err
	}
	return &Patches{route.Register(r, "census", count), route.Register(r, "migrate", migrate)}
}

func (h *Patches) Census(ctx context.Context, q struct{}, p rpc.Progress) (admin.Census, error) {
	parts, err := h.census.OnAll(ctx, q, p)
	if err != nil {
		return admin.Census{}, err
	}
	return census.Merge(parts), nil
}

func (h *Patches) Migrate(ctx context.Context, q struct{}, p rpc.Progress) (admin.Report, error) {
	parts, err := h.migrate.OnAll(ctx, q, p)
	if err != nil {
		return admin.Report{}, err
	}
	commands, places := map[string]int{}, map[admin.Place]int{}
	for _, part := range parts {
		for _, at := range part.Places {
			places[admin.Place{Tree: at.Tree, Node: at.Node, Outcome: at.Outcome, Reason: at.Reason}] += at.Saves
		}
		for name, n := range part.Commands {
			commands[name] += n
		}
	}
	return newReport(places, commands), nil
}

func migrate(ctx context.Context, run *runner.Runner, _ struct{}, p rpc.Progress) (report admin.Report, err error) {
	err = run.Exclusive(ctx, func(ctx context.Context) error {
		report, err = patchAll(ctx, p, run.Change)
		return err
	})
	return report, err
}

// pageOwners is how many owners are patched in one commit.
const pageOwners = 1024

// patchAll patches the owners of one partition, a page at a time. change must call its function with
// the world, and commit what that did.
func patchAll(ctx context.Context, p rpc.Progress, change func(context.Context, func(*world.World) error) error) (admin.Report, error) {
	commands, places := map[string]int{}, map[admin.Place]int{}
	var after events.Owner
	page := func(w *world.World) (err error) {
		var sent []events.Command
		after, sent, err = w.Migrate(after, pageOwners, func(r patch.Result) {
			places[admin.Place{Tree: r.Tree, Node: r.Node, Outcome: admin.Outcome(r.Outcome), Reason: r.Reason}]++
		})
		for _, c := range sent {
			commands[c.Name]++
		}
		return err
	}
	for done := 0; done == 0 || after != ""; done += pageOwners {
		p.Report("patching", done)
		if err := cmp.Or(ctx.Err(), change(ctx, page)); err != nil {
			return admin.Report{}, err
		}
	}
	return newReport(places, commands), nil
}

// newReport takes the number of saves at each place, whose own count is zero.
func newReport(places map[admin.Place]int, commands map[string]int) admin.Report {
	report := admin.Report{Places: []admin.Place{}, Commands: commands}
	for p, n := range places {
		p.Saves = n
		report.Places = append(report.Places, p)
		if p.Outcome == admin.Stuck {
			report.Stuck += n
		}
	}
	slices.SortFunc(report.Places, func(a, b admin.Place) int {
		return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Reason, b.Reason))
	})
	return report
}

// Plan rehearses a migration on a backup, in a temporary store, and changes nothing.
func Plan(ctx context.Context, definitions []nodes.Definition, backup string, p rpc.Progress) (none admin.Report, err error) {
	dir, err := os.MkdirTemp("", "throughline-plan-")
	if err != nil {
		return none, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := persist.Open(dir, persist.Options{})
	if err != nil {
		return none, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	draft, err := store.Draft("plan", p.Watch(ctx, "reading", persist.ReadArchiveKeys(backup)))
	if err != nil {
		return none, fmt.Errorf("read %s: %w", backup, err)
	}
	if err := store.Replace(draft); err != nil {
		return none, err
	}
	w, err := world.New(definitions, world.Config{Source: store})
	if err != nil {
		return none, err
	}
	return patchAll(ctx, p, func(_ context.Context, page func(*world.World) error) error {
		if err := page(w); err != nil {
			return err
		}
		entry := record.Entry{Changes: w.Flush().Changes}
		store.Stage(&entry)
		return store.Commit(&entry)
	})
}
