package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
)

// zoneRows describes the NPCs and players of a zone, which the query "state" leaves out.
func zoneRows(ctx context.Context, r *remote, zone events.Owner) ([][]string, error) {
	ask := func(query string, answer any) error {
		text, err := r.query(ctx, r.world.QuerySubject(zone, query), "")
		if err != nil {
			return err
		}
		return json.Unmarshal(text, answer)
	}
	var status npcai.ZoneStatus
	err := ask(npcai.StatusQuery, &status)
	if refusal, ok := errors.AsType[*invoker.QueryError](err); ok && refusal.Code == "unknown_query" {
		return nil, nil // In a game with no brains, a zone is an owner like any other.
	}
	if err != nil || status.NPCs+status.Players == 0 {
		return nil, err
	}
	summary := fmt.Sprintf("%s has %s and %s", zone, counted(status.NPCs, "NPC"), counted(status.Players, "player"))
	if status.Waiting {
		summary += ", and is waiting for a full update from the game"
	}
	rows := [][]string{{summary}}

	var page npcai.Listing
	if err := ask(npcai.PageQuery, &page); err != nil || len(page.NPCs) == 0 {
		return rows, err
	}
	rows = append(rows, nil, []string{"NPC", "BRAIN", "STATE", "AT", "TARGET"})
	for _, n := range page.NPCs {
		rows = append(rows, []string{n.ID, n.Brain, n.State, point(n.Pos), n.Target})
	}
	if page.Unlisted > 0 {
		rows = append(rows, []string{fmt.Sprintf("and %s more, which the query %s lists", comma(page.Unlisted), npcai.PageQuery)})
	}
	return rows, nil
}
