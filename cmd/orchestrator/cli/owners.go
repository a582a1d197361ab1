package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// ownerFilterFlags narrow down the owners of a tree.
type ownerFilterFlags struct {
	Status string        `env:"-" placeholder:"STATUS" help:"active, set-aside, completed or failed. The default is the first two."`
	Waited time.Duration `env:"-" placeholder:"TIME" help:"Only those who have waited at least this long, such as 90m or 48h."`
}

func (f ownerFilterFlags) filter(tree, node string) admin.OwnerFilter {
	status := admin.OwnerStatus(strings.NewReplacer("-", "_", " ", "_").Replace(f.Status))
	return admin.OwnerFilter{Tree: tree, Node: node, Status: status, WaitedSeconds: f.Waited.Seconds()}
}

type ownersCommand struct {
	Tree   string           `env:"-" placeholder:"NAME" help:"The tree, quest or dialog. Only --count can do without it."`
	Node   string           `env:"-" placeholder:"ID" help:"Only those at this step."`
	Filter ownerFilterFlags `embed:""`
	Limit  int              `env:"-" placeholder:"N" help:"Owners on a page, up to 1,000. The default is 100."`
	After  string           `env:"-" placeholder:"CURSOR" help:"Go on from the page that gave this cursor."`
	Count  bool             `env:"-" help:"Count the owners at each step instead."`
	Output jsonFlag         `embed:""`
	Remote remoteFlags      `embed:""`
}

func (c *ownersCommand) Validate() error {
	switch {
	case !c.Count && c.Tree == "":
		return errors.New("name a quest or other tree with --tree, or see them all with --count")
	case c.Count && (c.Node != "" || c.Filter != ownerFilterFlags{} || c.Limit != 0 || c.After != ""):
		return errors.New("--count takes no filter but --tree, and has no pages")
	}
	return nil
}

const incompleteIndex = "the index is still being built, so some owners may be missing"

func (c *ownersCommand) Run(ctx context.Context, con console) error {
	if c.Count {
		return c.count(ctx, con)
	}
	request := admin.OwnersRequest{OwnerFilter: c.Filter.filter(c.Tree, c.Node), Limit: c.Limit, After: c.After}
	page, err := runAdmin(ctx, con, c.Remote, admin.ListOwners, request)
	if err != nil {
		return fmt.Errorf("list owners: %w", err)
	}
	if page.Incomplete {
		defer con.warn(incompleteIndex)
	}
	switch {
	case c.Output.JSON:
		return con.json(page)
	case len(page.Owners) == 0:
		return con.printf("nobody is there")
	case page.Next != "":
		defer con.note("for the next page, add --after %s", page.Next)
	}
	return con.table(ownerRows(page.Owners))
}

func ownerRows(owners []admin.ListedOwner) [][]string {
	rows, columns := [][]string{{"OWNER", "STATUS", "RUN", "VERSION", "NODE", "WAITED", "BECAUSE"}}, 3
	for _, o := range owners {
		status := statusWords(o.Status)
		if o.Expired {
			status = "expired"
		}
		rows = append(rows, []string{
			string(o.Owner), status, strconv.FormatUint(o.Run, 10),
			strconv.FormatUint(o.Version, 10), cmp.Or(o.Node, wholeTree), span(o.WaitedSeconds), o.Reason,
		})
		if o.Reason != "" {
			columns = 7
		} else if !o.Since.IsZero() {
			columns = max(columns, 6)
		}
	}
	for i := range rows {
		rows[i] = rows[i][:columns]
	}
	return rows
}

func statusWords(s admin.OwnerStatus) string { return strings.ReplaceAll(string(s), "_", " ") }

func (c *ownersCommand) count(ctx context.Context, con console) error {
	answer, err := runAdmin(ctx, con, c.Remote, admin.CountOwners, admin.CountOwnersRequest{Tree: c.Tree})
	if err != nil {
		return fmt.Errorf("count owners: %w", err)
	}
	if answer.Incomplete {
		defer con.warn(incompleteIndex)
	}
	switch {
	case c.Output.JSON:
		return con.json(answer)
	case len(answer.Counts) == 0:
		return con.printf("nobody is there")
	}
	rows := [][]string{{"TREE", "NODE", "STATUS", "VERSION", "OWNERS", "UNPATCHED"}}
	for _, n := range answer.Counts {
		version := strconv.FormatUint(n.Version, 10)
		if n.Status == admin.OwnerCompleted || n.Status == admin.OwnerFailed {
			version = "-"
		}
		rows = append(rows, []string{n.Tree, cmp.Or(n.Node, wholeTree), statusWords(n.Status), version, comma(n.Owners), comma(n.Unpatched)})
	}
	return con.table(rows)
}
