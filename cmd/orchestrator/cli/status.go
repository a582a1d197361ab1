package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/throughline-engine/throughline/invoker/host/admin"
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
	readiness := map[bool]string{true: "ready", false: "not ready"}
	rows := [][]string{{fmt.Sprintf("%s, at event %s, with %s to read and %s to send",
		readiness[status.Ready], comma(int(status.Cursor)), comma(int(status.Lag)), comma(int(status.Outbox)))}}
	if !status.Ready {
		rows[0][0] += ", as far as can be told"
	}
	if len(status.Partitions) > 0 {
		rows = append(rows, nil, []string{"PARTITION", "PROCESS", "STATE", "AT EVENT", "TO SEND"})
	}
	for i, p := range status.Partitions {
		rows = append(rows, []string{strconv.Itoa(i), cmp.Or(p.Process, "(none)"), readiness[p.Ready], comma(int(p.Cursor)), comma(int(p.Outbox))})
	}
	return con.table(rows)
}
