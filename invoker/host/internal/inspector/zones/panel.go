package zones

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/npcai"
)

// maxThreats bounds those that a panel lists, of the 1,000 that an NPC may have.
const maxThreats = 10

// A panel is what one NPC is doing, and why.
type panel struct {
	npcai.Explanation
	// Threats has the greatest first, and Latest the newest decision first.
	Threats web.Excerpt[npcai.ListedThreat]
	Latest  []decision
}

type decision struct {
	npcai.Decision
	// Number counts from the NPC's first decision, so it stays the same between refreshes.
	Number int
	// Times is how often it was made in a row.
	Times int
}

func newPanel(e npcai.Explanation) *panel {
	slices.SortStableFunc(e.NPC.Threat, func(a, b npcai.ListedThreat) int { return cmp.Compare(b.Effective, a.Effective) })
	p := &panel{Explanation: e, Threats: web.Head(e.NPC.Threat, maxThreats)}
	for i, d := range slices.Backward(e.Decisions) {
		p.Latest = append(p.Latest, decision{d, e.Earlier + i, d.Repeats + 1})
	}
	return p
}

// Placed reports whether the NPC has a place on the map.
func (p *panel) Placed() bool { return p.Idle != "removed" && p.Idle != "set_aside" }

// notThinking puts [npcai.Explanation.Idle] in words.
func notThinking(idle string) string {
	return cmp.Or(map[string]string{
		"asleep":    "It is asleep, because no player is near.",
		"paused":    "It does not think while the zone waits for a picture.",
		"no_body":   "It does not think, because the game reports its body as gone or with no health.",
		"dead":      "It is dead.",
		"removed":   "The game has removed it.",
		"set_aside": "It is set aside, because its save does not fit its brain.",
	}[idle], idle)
}

func intent(i npcai.Intent) string {
	text := strings.TrimSpace(i.Do + " " + i.Target)
	if i.HasTo {
		text += " to " + point(i.To)
	}
	return text
}

func millis(ms int64) string {
	if ms < 10_000 {
		return fmt.Sprintf("%.1fs", float64(ms)/1000)
	}
	return web.Length(time.Duration(ms) * time.Millisecond)
}
