package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// migratePage is how many owners a sweep patches in one commit.
const migratePage = 1024

// sweep pages through the owners. run gives it the Invoker, and commits what it did.
func sweep(ctx context.Context, p Progress, run func(page func(*invoker.Invoker) error) error) (Report, error) {
	commands, places := map[string]int{}, map[patch.Result]int{}
	var after events.Owner
	page := func(inv *invoker.Invoker) (err error) {
		var sent []events.Command
		after, sent, err = (*world.World)(inv).Migrate(after, migratePage, func(p patch.Result) { places[p]++ })
		for _, c := range sent {
			commands[c.Name]++
		}
		return err
	}
	for done := 0; done == 0 || after != ""; done += migratePage {
		p.report("patching", done)
		if err := cmp.Or(ctx.Err(), run(page)); err != nil {
			return Report{}, err
		}
	}
	return newReport(places, commands), nil
}

func newReport(places map[patch.Result]int, commands map[string]int) Report {
	report := Report{Places: []Place{}, Commands: commands}
	for _, p := range slices.SortedFunc(maps.Keys(places), func(a, b patch.Result) int {
		return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Reason, b.Reason))
	}) {
		report.Places = append(report.Places, Place{Tree: p.Tree, Node: p.Node, Outcome: Outcome(p.Outcome), Reason: p.Reason, Saves: places[p]})
		if p.Outcome == patch.Stuck {
			report.Stuck += places[p]
		}
	}
	return report
}

// Migrate patches every saved owner, while play goes on. Those that have been loaded
// since the patch shipped are done already, and count as unchanged. It can be stopped
// and run again.
func (h *Host) Migrate(ctx context.Context, p Progress) (Report, error) {
	parts, err := migrateVerb.everywhere(ctx, h, order{}, p)
	if err != nil {
		return Report{}, err
	}
	commands, places := map[string]int{}, map[patch.Result]int{}
	for _, part := range parts {
		for _, at := range part.Places {
			places[patch.Result{Tree: at.Tree, Node: at.Node, Outcome: patch.Outcome(at.Outcome), Reason: at.Reason}] += at.Saves
		}
		for name, n := range part.Commands {
			commands[name] += n
		}
	}
	return newReport(places, commands), nil
}

var migrateVerb = newVerb("migrate", func(p *partition, ctx context.Context, _ order, progress Progress) (report Report, err error) {
	err = p.alone(ctx, func(ctx context.Context) error {
		report, err = sweep(ctx, progress, func(page func(*invoker.Invoker) error) error { return p.engine.change(ctx, page) })
		return err
	})
	return report, err
})

// Plan rehearses Migrate on a backup, in a temporary store, and changes nothing.
func Plan(ctx context.Context, definitions []nodes.Definition, backup string, p Progress) (_ Report, err error) {
	dir, err := os.MkdirTemp("", "throughline-plan-")
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := persist.Open(dir, persist.Options{})
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	draft, err := store.Draft("plan", p.watch(ctx, "reading", persist.ReadArchive(backup)))
	if err != nil {
		return Report{}, fmt.Errorf("read %s: %w", backup, err)
	}
	if err := store.Replace(draft); err != nil {
		return Report{}, err
	}
	inv, err := invoker.New(definitions, invoker.Config{Source: store})
	if err != nil {
		return Report{}, err
	}
	return sweep(ctx, p, func(page func(*invoker.Invoker) error) error {
		if err := page(inv); err != nil {
			return err
		}
		entry := record.Entry{Changes: inv.Flush().Changes}
		store.Stage(&entry)
		return store.Commit(&entry)
	})
}
