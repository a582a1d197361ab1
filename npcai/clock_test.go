package npcai_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func environment(z *npctest.Zone) (v npcai.Environment) {
	z.Query(npctest.Town, "zone", &v)
	return v
}

func rejection(z *npctest.Zone, event string, data events.Data) string {
	z.Commands()
	z.Send(event, data)
	for _, c := range z.Commands() {
		if c.Name == events.EventRejected {
			return c.Data.Get("reason").Text()
		}
	}
	return ""
}

func TestTheClockRunsThroughAnOutageAndWritesNothing(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{threat.Standard("wolf")})
	assert.Equal(t, npcai.Environment{Hour: 12, Facts: map[string]events.Value{}}, environment(z))

	z.Send("zone.clock", events.Data{"hour": 22.5, "rate": 60, "day": 3})
	z.Send("zone.facts", events.Data{"facts": events.Data{"weather": "rain", "siege": true}})
	z.Send("zone.facts", events.Data{"facts": events.Data{"siege": nil}})
	commits := z.Commits()
	z.Advance(time.Minute)
	assert.Equal(t, commits, z.Commits())
	z.Outage(2 * time.Minute)
	assert.Equal(t, npcai.Environment{Hour: 1.5, Day: 4, Rate: 60, Facts: map[string]events.Value{"weather": events.String("rain")}}, environment(z))

	z.Send("reset")
	z.Crash()
	assert.Equal(t, npcai.Environment{Hour: 12, Facts: map[string]events.Value{}}, environment(z))
}

func TestACorrectionKeepsTheRateAndCrossesMidnightEitherWay(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{threat.Standard("wolf")})
	z.Send("zone.clock", events.Data{"hour": 23.9, "rate": 0, "day": 7})
	for _, c := range []struct {
		hour float64
		day  int
	}{{0.25, 8}, {23.75, 7}, {20, 7}, {6, 8}} {
		z.Send("zone.clock", events.Data{"hour": c.hour})
		z.Advance(time.Hour)
		assert.Equal(t, npcai.Environment{Hour: c.hour, Day: c.day, Facts: map[string]events.Value{}}, environment(z))
	}
}

// A skyMind reads the clock and a fact in thinks that it offers to skip.
type skyMind struct {
	idle
	Seen   string
	thinks *int
}

func (m *skyMind) State() string { return m.Seen }

func (m *skyMind) Think(n *npcai.NPC) time.Duration {
	*m.thinks++
	if seen := fmt.Sprint(n.TimeBetween(22*time.Hour, 6*time.Hour), n.Day(), n.Fact("weather")); seen != m.Seen {
		m.Seen = seen
		n.Touch()
	}
	n.SkipUntil(n.Now() + 24*time.Hour)
	return time.Second
}

func TestASkipEndsWhenTheTimeOrAFactThatWasReadChanges(t *testing.T) {
	thinks := 0
	z := npctest.New(t, []nodes.Definition{brainOf("sky", func() npcai.Mind { return &skyMind{thinks: &thinks} })}, npctest.WithoutRestarts())
	z.Send("zone.clock", events.Data{"hour": 21, "rate": 60})
	z.Player("p", npcai.Vec{})
	z.Spawn("n", "sky", npcai.Vec{})
	after := func(d time.Duration) string { z.Advance(d); return z.NPC("n").State }

	assert.Equal(t, "false 0 null", after(59*time.Second))
	assert.Equal(t, 2, thinks)
	assert.Equal(t, "true 0 null", after(2*time.Second))
	assert.Equal(t, "true 1 null", after(2*time.Minute))
	z.Send("zone.facts", events.Data{"facts": events.Data{"weather": "fog"}})
	assert.Equal(t, `true 1 "fog"`, after(time.Second))
	z.Send("zone.clock", events.Data{"hour": 6})
	assert.Equal(t, `false 1 "fog"`, after(time.Second))
}

func TestBadClocksFactsSchedulesAndSquadsAreRejected(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{threat.Standard("wolf"), shifts, line})
	z.Spawn("w", "wolf", npcai.Vec{})
	z.Send("squad.form", events.Data{"squad": "old", "kind": "line", "members": []string{"w"}})
	form := func(members ...string) events.Data {
		return events.Data{"squad": "s", "kind": "line", "members": append([]string{}, members...)}
	}
	for _, c := range []struct {
		event  string
		data   events.Data
		reason string
	}{
		{"zone.clock", events.Data{"rate": 1}, `"hour" is missing`},
		{"zone.clock", events.Data{"hour": 730}, `"hour" is 730: want 0 to 24`},
		{"zone.clock", events.Data{"hour": "7:30"}, `field "hour"`},
		{"zone.clock", events.Data{"hour": 7, "rate": -1}, `"rate" is -1`},
		{"zone.clock", events.Data{"hour": 7, "day": -1}, `"day" is -1`},
		{"zone.facts", events.Data{"weather": "rain"}, `"facts" is missing`},
		{"zone.facts", events.Data{"facts": events.Data{"": 1}}, "1 to 128 bytes"},
		{"zone.facts", events.Data{"facts": events.Data{"a": strings.Repeat("x", 70_000)}}, "over 65536 bytes"},
		{"npc.spawn", events.Data{"npc": "\x00zone", "brain": "wolf", "pos": npcai.Vec{}}, "may not begin"},
		{"npc.schedule", events.Data{"npc": "x", "schedule": "shifts"}, "unknown npc"},
		{"npc.schedule", events.Data{"npc": "w", "schedule": "shift"}, `unknown schedule "shift"`},
		{"npc.schedule", events.Data{"npc": "w", "schedule": "shifts"}, `needs the place "bed"`},
		{"npc.schedule", events.Data{"npc": "w", "schedule": "shifts", "places": events.Data{"bed": []int{1}}}, "want [x, y, z]"},
		{"npc.schedule", events.Data{"npc": "w", "schedule": "shifts", "places": events.Data{"bed": npcai.Vec{X: 1e10}}}, `place "bed"`},
		{"squad.form", events.Data{"squad": "s", "kind": "lines", "members": []string{"a"}}, "unknown kind"},
		{"squad.form", form(), "there are 0: want 1 to 3"},
		{"squad.form", form("a", "b", "c", "d"), "there are 4: want 1 to 3"},
		{"squad.form", form("a", "a"), `"a" is listed twice`},
		{"squad.form", form("a", "w"), `"w" is in the squad "old"`},
		{"squad.disband", events.Data{"squad": "s"}, "unknown squad"},
	} {
		assert.Contains(t, rejection(z, c.event, c.data), c.reason)
	}
	assert.Equal(t, npcai.Environment{Hour: 12, Facts: map[string]events.Value{}}, environment(z))
	require.Len(t, squads(z), 1)
	assert.Empty(t, z.NPC("w").Activity)
}
