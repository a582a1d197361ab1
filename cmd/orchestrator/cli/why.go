package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type whyCommand struct {
	Owner  events.Owner `arg:"" help:"Whose events to explain, such as player.42."`
	NPC    string       `name:"npc" env:"-" placeholder:"ID" xor:"npc" help:"Explain the recent decisions of this NPC of the zone, in place of its events."`
	Limit  int          `default:"20" help:"How many of the newest, up to 200."`
	Before string       `env:"-" placeholder:"SEQUENCE|TIME" xor:"npc" help:"Go back to before this event, or this time: '2026-03-01 17:30' in UTC, or RFC 3339."`
	Output jsonFlag     `embed:""`
	Remote remoteFlags  `embed:""`
}

func (c *whyCommand) Run(ctx context.Context, con console) error {
	if c.NPC != "" {
		return c.explainNPC(ctx, con)
	}
	answer, err := runAdmin(ctx, con, c.Remote, admin.Why, admin.WhyRequest{Owner: c.Owner, Limit: c.Limit, Before: c.Before})
	if err != nil {
		return fmt.Errorf("explain %s: %w", c.Owner, err)
	}
	switch {
	case c.Output.JSON:
		return con.json(answer)
	case len(answer.Events) == 0 && c.Before != "":
		return con.printf("the stream holds no event for %s before %s", c.Owner, c.Before)
	case len(answer.Events) == 0:
		return con.printf("the stream holds no event for %s", c.Owner)
	}
	if len(answer.Events) == c.Limit {
		con.note("for earlier events, give --before %d", answer.Events[0].Sequence)
	}
	var lines []string
	for _, e := range answer.Events {
		id := ""
		if e.ID != "" {
			id = "  id " + e.ID
		}
		line := fmt.Sprintf("%d  %s%s  %s", e.Sequence, e.At.Format(time.RFC3339), id, strings.TrimSpace(e.Name+" "+e.Data))
		lines = append(lines, line)
		for _, reason := range e.Summary() {
			lines = append(lines, "    "+reason.Text)
		}
	}
	return con.lines(lines)
}
