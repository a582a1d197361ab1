package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// wholeTree stands in a table for the root, whose id is empty.
const wholeTree = "(all)"

type patchingCommands struct {
	Plan    planCommand    `cmd:"" help:"Rehearse these definitions on a backup. Fails if a save would be stuck."`
	Migrate migrateCommand `cmd:"" help:"Patch every saved owner, while play goes on."`
	Census  censusCommand  `cmd:"" help:"Show where owners are, and the saves set aside."`
}

type planCommand struct {
	File   string    `arg:"" help:"A backup, which is only read."`
	Roles  roleFlags `embed:""`
	Output jsonFlag  `embed:""`
}

func (c *planCommand) Validate() error { return c.Roles.validate() }

func (c *planCommand) Run(ctx context.Context, con console, definitions []nodes.Definition, types *instruction.Types) error {
	definitions, err := c.Roles.forServing(con, slog.New(slog.DiscardHandler), definitions, types)
	if err != nil {
		return err
	}
	report, err := host.Plan(ctx, definitions, c.File, con.progress())
	if err != nil {
		return fmt.Errorf("plan patch: %w", unfinished(ctx, err))
	}
	if err := showReport(con, report, c.Output); err != nil || report.Stuck == 0 {
		return err
	}
	return fmt.Errorf("plan patch: %s would be set aside", counted(report.Stuck, "save"))
}

type migrateCommand struct {
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *migrateCommand) Run(ctx context.Context, con console) error {
	report, err := runAdmin(ctx, con, c.Remote, admin.Migrate, struct{}{})
	if err != nil {
		return fmt.Errorf("migrate saves: %w", err)
	}
	if report.Stuck > 0 {
		defer con.note("warning: %s set aside; census names the owners", counted(report.Stuck, "save"))
	}
	return showReport(con, report, c.Output)
}

func showReport(con console, report host.Report, output jsonFlag) error {
	switch {
	case output.JSON:
		return con.json(report)
	case len(report.Places)+len(report.Commands) == 0:
		return con.printf("no tree is running")
	}
	type counts = map[host.Outcome]int
	row := func(tree, node string, n counts) []string {
		return []string{tree, node, comma(n[host.Unchanged]), comma(n[host.Migrated]), comma(n[host.Completing]), comma(n[host.Stuck])}
	}
	rows := [][]string{{"TREE", "NODE", "UNCHANGED", "MIGRATED", "COMPLETING", "STUCK"}}
	reasons := [][]string{nil, {"STUCK IN", "AT", "SAVES", "BECAUSE"}}
	here, total := counts{}, counts{}
	for i, p := range report.Places {
		node := cmp.Or(p.Node, wholeTree)
		here[p.Outcome] += p.Saves
		total[p.Outcome] += p.Saves
		if next := report.Places[i+1:]; len(next) == 0 || next[0].Tree != p.Tree || next[0].Node != p.Node {
			rows = append(rows, row(p.Tree, node, here))
			clear(here)
		}
		if p.Outcome == host.Stuck {
			reasons = append(reasons, []string{p.Tree, node, comma(p.Saves), p.Reason})
		}
	}
	rows = append(rows, row("total", "", total))
	if report.Stuck > 0 {
		rows = append(rows, reasons...)
	}
	if len(report.Commands) > 0 {
		rows = append(rows, nil, []string{"COMMAND", "COUNT"})
	}
	for _, name := range slices.Sorted(maps.Keys(report.Commands)) {
		rows = append(rows, []string{name, comma(report.Commands[name])})
	}
	return con.table(rows)
}

func counted(n int, noun string) string { return comma(n) + " " + english.PluralWord(n, noun, "") }
