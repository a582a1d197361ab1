package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// wholeTree is what a table shows for a tree's root, whose id is empty.
const wholeTree = "(all)"

type patchingCommands struct {
	Plan    planCommand    `cmd:"" help:"Rehearse these definitions on a backup. Fails if a save would be stuck."`
	Reload  reloadCommand  `cmd:"" help:"Have the running orchestrator load its content folders again."`
	Migrate migrateCommand `cmd:"" help:"Patch every saved owner, while play goes on."`
	Census  censusCommand  `cmd:"" help:"Show where owners are, and the saves set aside."`
}

type planCommand struct {
	File    string       `arg:"" help:"A backup, which is only read."`
	Content contentFlags `embed:""`
	Output  jsonFlag     `embed:""`
}

func (c *planCommand) Run(ctx context.Context, con console, definitions []nodes.Definition, types *instruction.Types) error {
	definitions, err := c.Content.addTo(con, slog.New(slog.DiscardHandler), definitions, types)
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

type censusCommand struct {
	File   string      `arg:"" optional:"" help:"A backup to count, instead of the running world."`
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *censusCommand) Run(ctx context.Context, con console) (err error) {
	var census host.Census
	if c.File == "" {
		census, err = runAdmin(ctx, con, c.Remote, admin.TakeCensus, struct{}{})
	} else {
		census, err = host.CensusOf(ctx, c.File, con.progress())
	}
	switch {
	case err != nil:
		return fmt.Errorf("take census: %w", unfinished(ctx, err))
	case c.Output.JSON:
		return con.json(census)
	}
	return con.table(censusRows(census))
}

func censusRows(census host.Census) [][]string {
	rows := [][]string{{counted(census.Owners, "owner") + ", " + counted(census.SetAside, "save") + " set aside"}}
	if len(census.Crowds) > 0 {
		rows = append(rows, nil, []string{"TREE", "VERSION", "NODE", "RUNS", "MEAN WAIT", "LONGEST"})
	}
	for _, c := range census.Crowds {
		rows = append(rows, []string{
			c.Tree, strconv.FormatUint(c.Version, 10), cmp.Or(c.Node, wholeTree), comma(c.Runs), span(c.MeanSeconds), span(c.LongestSeconds),
		})
	}
	if len(census.Aside) > 0 {
		rows = append(rows, nil, []string{"SET ASIDE", "TREE", "BECAUSE"})
	}
	for _, a := range census.Aside {
		rows = append(rows, []string{string(a.Owner), a.Tree, a.Reason})
	}
	if more := census.SetAside - len(census.Aside); more > 0 {
		rows = append(rows, []string{"and " + comma(more) + " more"})
	}
	return rows
}

// span writes a length of time in days, once hours would be hard to read.
func span(seconds float64) string {
	if days := seconds / (24 * time.Hour).Seconds(); days >= 2 {
		return fmt.Sprintf("%.1f days", days)
	}
	return (time.Duration(seconds) * time.Second).String()
}
