package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/npcai"
)

type statusCommand struct {
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *statusCommand) Run(ctx context.Context, con console) error {
	status, err := runAdmin(ctx, con, c.Remote, admin.GetStatus, struct{}{})
	switch {
	case err != nil:
		return fmt.Errorf("ask for status: %w", err)
	case c.Output.JSON:
		return con.json(status)
	}
	rows := [][]string{{fmt.Sprintf("%s, at event %s, with %s to read and %s to send",
		readiness(status.Ready, status.Halted), comma(int(status.Cursor)), comma(int(status.Lag)), comma(int(status.Outbox)))}}
	if status.Halted && slices.ContainsFunc(status.Partitions, func(p host.PartitionStatus) bool { return p.Ready }) {
		rows[0][0] = "partly " + rows[0][0]
	}
	if !status.Ready && !status.Halted {
		rows[0][0] += ", as far as can be told"
		rows = append(rows, []string{status.Cause})
	}
	rows = append(rows, contentRows(status)...)
	if len(status.Partitions) > 0 {
		rows = append(rows, nil, []string{"PARTITION", "PROCESS", "STATE", "AT EVENT", "TO SEND"})
	}
	for i, p := range status.Partitions {
		rows = append(rows, []string{strconv.Itoa(i), cmp.Or(p.Process, "(none)"), readiness(p.Ready, p.Halted), comma(int(p.Cursor)), comma(int(p.Outbox))})
	}
	if status.Ready {
		if paused := c.paused(ctx, con); len(paused) > 0 {
			rows = append(append(rows, nil), pausedRows(paused)...)
		}
	}
	return con.table(rows)
}

// paused lists the quests that wait to be resumed. It only warns of a failure, since the status
// matters most when little else answers.
func (c *statusCommand) paused(ctx context.Context, con console) []admin.PausedQuest {
	ctx, cancel := context.WithTimeout(ctx, c.Remote.Timeout)
	defer cancel()
	shared, err := runAdmin(ctx, con, c.Remote, admin.GetWorld, struct{}{})
	if err != nil {
		con.warn("cannot tell which quests are paused: " + err.Error())
	}
	return slices.DeleteFunc(shared.Paused, func(p admin.PausedQuest) bool { return p.Withdrawn })
}

func readiness(ready, halted bool) string {
	switch {
	case halted:
		return "halted"
	case ready:
		return "ready"
	}
	return "not ready"
}

type inspectCommand struct {
	Owner  events.Owner `arg:"" help:"Whom to look at, such as player.42."`
	Query  string       `arg:"" default:"state" help:"What to ask. All but state are shown as JSON."`
	Args   string       `arg:"" optional:"" name:"json" help:"The query's arguments, a JSON object."`
	Output jsonFlag     `embed:""`
	Remote remoteFlags  `embed:""`
}

func (c *inspectCommand) Validate() error {
	return errors.Join(events.ValidateName(c.Query), events.Body(c.Args).Validate())
}

func (c *inspectCommand) Run(ctx context.Context, con console) error {
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()

	answer, err := r.query(ctx, r.world.QuerySubject(c.Owner, c.Query), c.Args)
	if err != nil {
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
	if c.Owner.Kind() == npcai.ZoneKind {
		zone, err := zoneRows(ctx, r, c.Owner)
		if err != nil {
			return fmt.Errorf("inspect %s: %w", c.Owner, err)
		}
		if len(zone) > 0 && len(rows) > 0 {
			zone = append(zone, nil)
		}
		rows = append(zone, rows...)
	}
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
