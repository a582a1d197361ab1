package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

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
