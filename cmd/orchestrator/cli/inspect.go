package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

type inspectCommand struct {
	Owner  events.Owner `arg:"" help:"Whom to look at, such as player.42."`
	Query  string       `arg:"" default:"state" help:"What to ask. All but state are shown as JSON."`
	Output jsonFlag     `embed:""`
	Remote remoteFlags  `embed:""`
}

func (c *inspectCommand) Validate() error { return events.ValidateName(c.Query) }

func (c *inspectCommand) Run(ctx context.Context, con console) error {
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.close()

	var answer json.RawMessage
	if err := r.query(ctx, r.world.QuerySubject(c.Owner, c.Query), &answer); err != nil {
		return fmt.Errorf("inspect %s: %w", c.Owner, err)
	}
	if c.Output.JSON || c.Query != "state" {
		return con.json(answer)
	}
	var state invoker.State
	if err := json.Unmarshal(answer, &state); err != nil {
		return fmt.Errorf("read state of %s: %w", c.Owner, err)
	}
	rows := stateRows(state)
	if len(rows) == 0 {
		return con.printf("%s has nothing yet", c.Owner)
	}
	return con.table(rows)
}

func stateRows(state invoker.State) [][]string {
	var rows [][]string
	section := func(size int, heading ...string) {
		if size == 0 {
			return
		}
		if len(rows) > 0 {
			rows = append(rows, nil)
		}
		rows = append(rows, heading)
	}

	section(len(state.Trees), "RUNNING", "VERSION", "AT", "LISTENING FOR")
	for _, tree := range state.Trees {
		at := strings.Join(tree.Active, ", ")
		if tree.SetAside {
			at = "(set aside)"
		}
		rows = append(rows, []string{tree.Tree, strconv.FormatUint(tree.Version, 10), at, strings.Join(tree.Listening, ", ")})
	}
	section(len(state.Finished), "FINISHED", "RESULT")
	for _, tree := range slices.Sorted(maps.Keys(state.Finished)) {
		rows = append(rows, []string{tree, state.Finished[tree]})
	}
	section(len(state.Vars), "VARIABLE", "VALUE")
	for _, name := range slices.Sorted(maps.Keys(state.Vars)) {
		rows = append(rows, []string{name, asTyped(state.Vars[name].String())})
	}
	return rows
}
