package cli

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type funnelCommand struct {
	Quest   string      `arg:"" optional:"" help:"A quest or a plain tree. Leave it out for the totals of all."`
	By      []string    `env:"-" enum:"day,version" placeholder:"day,version" help:"Show a funnel for each day or version at which attempts started."`
	From    string      `env:"-" placeholder:"DAY" help:"Only attempts that started on this day of UTC or later, such as 2030-01-31."`
	To      string      `env:"-" placeholder:"DAY" help:"Only attempts that started on this day or earlier."`
	Version uint64      `env:"-" placeholder:"N" help:"Only attempts that started at this version."`
	JSON    bool        `xor:"format" help:"Print JSON."`
	CSV     bool        `xor:"format" help:"Print CSV, for a spreadsheet."`
	Remote  remoteFlags `embed:""`
}

func (c *funnelCommand) Run(ctx context.Context, con console) error {
	funnels, err := c.fetch(ctx, con)
	switch {
	case err != nil:
		return fmt.Errorf("read funnel: %w", err)
	case c.JSON:
		return con.json(admin.FunnelAnswer{Funnels: funnels})
	case c.CSV:
		return writeCSV(con.out, funnelRecords(funnels))
	case len(funnels) == 0:
		return con.printf("no attempt has been counted")
	case c.Quest == "":
		return con.table(funnelTotalRows(funnels))
	}
	var rows [][]string
	for _, f := range funnels {
		rows = append(append(rows, nil), funnelRows(f)...)
	}
	return con.table(rows[1:])
}

func (c *funnelCommand) fetch(ctx context.Context, con console) ([]admin.Funnel, error) {
	r, err := c.Remote.connect()
	if err != nil {
		return nil, err
	}
	defer r.conn.Close()
	request := admin.FunnelRequest{
		Tree: c.Quest, From: c.From, To: c.To, Version: c.Version,
		ByDay: slices.Contains(c.By, "day"), ByVersion: slices.Contains(c.By, "version"),
	}
	for funnels := []admin.Funnel{}; ; {
		answer, err := sendAdmin(ctx, r, con.progress(), admin.GetFunnels, request)
		if funnels, request.Skip = append(funnels, answer.Funnels...), answer.Next; err != nil || answer.Next == 0 {
			return funnels, err
		}
	}
}

// A funnelLine is one row of a funnel, in a table or in CSV.
type funnelLine struct {
	// name is a step's id or a failure's reason.
	stage, name string
	admin.FunnelCount
	timed bool
}

// funnelLines lists failures only by reason, so that the counts of the ends add up.
func funnelLines(f admin.Funnel) []funnelLine {
	lines := []funnelLine{{stage: "started", FunnelCount: admin.FunnelCount{Count: f.Started}}}
	add := func(stage, name string, n admin.FunnelCount) {
		lines = append(lines, funnelLine{stage, name, n, n.Count > 0})
	}
	for _, step := range f.Steps {
		if step.Removed {
			add("reached (removed)", step.Node, step.FunnelCount)
		} else {
			add("reached", step.Node, step.FunnelCount)
		}
	}
	add("completed", "", f.Completed)
	for _, failure := range f.Failures {
		add("failed", failure.Reason, failure.FunnelCount)
	}
	if len(f.Failures) == 0 {
		add("failed", "", f.Failed)
	}
	add("abandoned", "", f.Abandoned)
	return append(lines, funnelLine{stage: "active", FunnelCount: admin.FunnelCount{Count: f.Active}})
}

func (l funnelLine) times(format func(seconds float64) string) []string {
	if !l.timed {
		return nil
	}
	return []string{format(l.MeanSeconds), format(l.P50Seconds), format(l.P90Seconds), format(l.P99Seconds)}
}

func funnelTitle(f admin.Funnel) string {
	title := f.Tree
	if f.Day != "" {
		title += ", " + f.Day
	}
	if f.Version != 0 {
		title += ", version " + strconv.FormatUint(f.Version, 10)
	}
	return title
}

func funnelRows(f admin.Funnel) [][]string {
	rows := [][]string{{funnelTitle(f)}, {"STAGE", "ATTEMPTS", "SHARE", "MEAN", "P50", "P90", "P99"}}
	for _, l := range funnelLines(f) {
		// Every row has every cell, or the columns after a short one would start afresh.
		row := []string{strings.TrimSpace(l.stage + " " + l.name), attempts(l.Count), share(l.Count, f.Started), "-", "-", "-", "-"}
		copy(row[3:], l.times(span))
		rows = append(rows, row)
	}
	return rows
}

func funnelTotalRows(funnels []admin.Funnel) [][]string {
	rows := [][]string{{"TREE", "STARTED", "ACTIVE", "FAILED", "ABANDONED", "COMPLETED", "SHARE", "P50"}}
	for _, f := range funnels {
		median := "-"
		if f.Completed.Count > 0 {
			median = span(f.Completed.P50Seconds)
		}
		rows = append(rows, []string{
			funnelTitle(f), attempts(f.Started), attempts(f.Active), attempts(f.Failed.Count), attempts(f.Abandoned.Count),
			attempts(f.Completed.Count), share(f.Completed.Count, f.Started), median,
		})
	}
	return rows
}

func attempts(n uint64) string { return comma(int(n)) } //nolint:gosec // No count is that large.

func share(part, whole uint64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func funnelRecords(funnels []admin.Funnel) [][]string {
	records := [][]string{{"tree", "day", "version", "stage", "name", "count", "mean_seconds", "p50_seconds", "p90_seconds", "p99_seconds"}}
	for _, f := range funnels {
		version := ""
		if f.Version != 0 {
			version = strconv.FormatUint(f.Version, 10)
		}
		for _, l := range funnelLines(f) {
			record := []string{textCell(f.Tree), f.Day, version, l.stage, textCell(l.name), strconv.FormatUint(l.Count, 10), "", "", "", ""}
			copy(record[6:], l.times(func(seconds float64) string { return strconv.FormatFloat(seconds, 'f', -1, 64) }))
			records = append(records, record)
		}
	}
	return records
}

// textCell keeps a terminal from obeying a text, and a spreadsheet from taking it for a formula.
// Some spreadsheets split a line at semicolons, so a formula may start after one of those too.
func textCell(text string) string {
	parts := strings.Split(printable(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(strings.TrimSpace(part), `"`); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// writeCSV starts with a byte-order mark, without which Excel would not read UTF-8.
func writeCSV(out io.Writer, records [][]string) error {
	if _, err := io.WriteString(out, "\uFEFF"); err != nil {
		return err
	}
	return csv.NewWriter(out).WriteAll(records)
}
