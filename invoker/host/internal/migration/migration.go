package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// pageOwners is how many owners are patched in one commit.
const pageOwners = 1024

// Run patches the owners of one partition, a page at a time. change must call its function with
// the world, and commit what that did.
func Run(ctx context.Context, p progress.Func, change func(context.Context, func(*world.World) error) error) (admin.Report, error) {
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

// Merge adds up the reports of partitions.
func Merge(parts []admin.Report) admin.Report {
	commands, places := map[string]int{}, map[admin.Place]int{}
	for _, part := range parts {
		for _, p := range part.Places {
			places[admin.Place{Tree: p.Tree, Node: p.Node, Outcome: p.Outcome, Reason: p.Reason}] += p.Saves
		}
		for name, n := range part.Commands {
			commands[name] += n
		}
	}
	return newReport(places, commands)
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

// Plan rehearses [Run] on a backup, in a temporary store, and changes nothing.
func Plan(ctx context.Context, definitions []nodes.Definition, backup string, p progress.Func) (none admin.Report, err error) {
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
	draft, err := store.Draft("plan", p.Watch(ctx, "reading", persist.ReadArchive(backup)))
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
	return Run(ctx, p, func(_ context.Context, page func(*world.World) error) error {
		if err := page(w); err != nil {
			return err
		}
		entry := record.Entry{Changes: w.Flush().Changes}
		store.Stage(&entry)
		return store.Commit(&entry)
	})
}
