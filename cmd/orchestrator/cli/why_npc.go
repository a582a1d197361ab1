package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// longestThinkWait is how long why waits for the first decisions of an NPC that was not being recorded.
const longestThinkWait = 3 * time.Second

func (c *whyCommand) explainNPC(ctx context.Context, con console) error {
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()
	e, err := c.askZone(ctx, r)
	if err == nil && e.RecordedMS == 0 && e.Idle == "" {
		con.note("%s was not being recorded, and is from here on", c.NPC)
		select {
		case <-ctx.Done():
		case <-time.After(min(millis(e.NextThinkMS)+100*time.Millisecond, longestThinkWait)):
		}
		e, err = c.askZone(ctx, r)
	}
	switch {
	case err != nil:
		return fmt.Errorf("explain %.64s: %w", c.NPC, err)
	case c.Output.JSON:
		return con.json(e)
	}
	return con.lines(describeNPC(e))
}

func (c *whyCommand) askZone(ctx context.Context, r *remote) (e npcai.Explanation, _ error) {
	args, err := events.Data{"npc": c.NPC, "limit": c.Limit}.Body()
	if err != nil {
		return e, err
	}
	answer, err := r.query(ctx, r.world.QuerySubject(c.Owner, npcai.WhyQuery), string(args))
	if err != nil {
		return e, err
	}
	return e, json.Unmarshal(answer, &e)
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// idleReasons put [npcai.Explanation.Idle] in words.
var idleReasons = map[string]string{
	"asleep":    "no player is within its sleep radius",
	"paused":    "the zone waits for a full update from the game",
	"no_body":   "the game reports its body as gone, or with no health",
	"dead":      "it is dead",
	"removed":   "the game has removed it",
	"set_aside": "its save does not fit its brain",
}

func describeNPC(e npcai.Explanation) []string {
	n := e.NPC
	lines := []string{fmt.Sprintf("%s has the brain %s and is in the state %s, at %s", n.ID, n.Brain, cmp.Or(n.State, "(none)"), point(n.Pos))}
	detail := func(label, text string) {
		if text != "" {
			lines = append(lines, "    "+label+text)
		}
	}
	detail("not thinking: ", cmp.Or(idleReasons[e.Idle], e.Idle))
	detail("claimed by: ", n.ClaimedBy)
	detail("target: ", n.Target)
	detail("body: ", describeIntent(e.Body))
	detail("head: ", describeIntent(e.Head))
	detail("threats: ", describeThreats(n.Threat))

	lines = append(lines, "")
	if len(e.Decisions) == 0 {
		return append(lines, fmt.Sprintf("no decision in the %s for which it has been recorded", millis(e.RecordedMS)))
	}
	if e.Earlier > 0 {
		lines = append(lines, fmt.Sprintf("(after %s)", counted(e.Earlier, "earlier decision")))
	}
	var last npcai.Decision
	for _, d := range e.Decisions {
		line := fmt.Sprintf("%s ago  %s %s", millis(d.AgoMS).Round(100*time.Millisecond), d.Kind, d.Choice)
		if d.Repeats > 0 {
			line += fmt.Sprintf("  (%d times in a row)", d.Repeats+1)
		}
		if d.Event != "" {
			line += "  on " + d.Event
		}
		if d.Source != "" {
			line += " from " + d.Source
		}
		if d.Brain != n.Brain {
			line += "  as " + d.Brain
		}
		lines = append(lines, line)
		detail("", d.Reason)
		if d.File != "" {
			detail("at ", fmt.Sprintf("%s:%d", d.File, d.Line))
		}
		detail("scores: ", describeScores(d.Scores))
		// What is the same as for the decision before is left out.
		if threats := describeThreats(d.Threats); threats != describeThreats(last.Threats) {
			detail("threats: ", cmp.Or(threats, "none"))
		}
		if d.Intent != last.Intent {
			detail("body: ", cmp.Or(describeIntent(d.Intent), "stop"))
		}
		last = d
	}
	return lines
}

func point(p npcai.Vec) string { return fmt.Sprintf("[%.1f, %.1f, %.1f]", p.X, p.Y, p.Z) }

func describeIntent(i npcai.Intent) string {
	text := strings.TrimSpace(i.Do + " " + i.Target)
	if i.HasTo {
		text += " to " + point(i.To)
	}
	return text
}

func describeScores(scores []npcai.Score) string {
	var parts []string
	for _, s := range scores {
		parts = append(parts, fmt.Sprintf("%s %.6g", s.Name, s.Score))
	}
	return strings.Join(parts, ", ")
}

func describeThreats(threats []npcai.ListedThreat) string {
	var parts []string
	greatestFirst := func(a, b npcai.ListedThreat) int { return cmp.Compare(b.Effective, a.Effective) }
	for _, t := range slices.SortedStableFunc(slices.Values(threats), greatestFirst) {
		part := fmt.Sprint(t.ID, " ", t.Effective)
		if t.Effective != t.Base {
			part += fmt.Sprintf(" (base %d)", t.Base)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
