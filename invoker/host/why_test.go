package host_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

// why returns a line for each event.
func (r *rig) why(o events.Owner, limit int) []string { return r.whyBefore(o, limit, "") }

func (r *rig) whyBefore(o events.Owner, limit int, before string) (lines []string) {
	explained, err := r.host.Why(r.Context(), o, limit, before)
	require.NoError(r, err)
	for _, x := range explained {
		var said []string
		for _, reason := range x.Reasons {
			said = append(said, reason.Gist+": "+reason.Text)
		}
		lines = append(lines, strings.Join(said, " "))
	}
	return lines
}

func TestWhyOutlastsRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	var want []string
	for i, step := range [][3]string{
		{"tree.start", `{"tree":"wolf_hunt"}`, `handled: It was accepted.`},
		{"kill", `{"creature":"wolf"}`, `unheard: Nobody was listening for kill.`},
		{"talk", ``, `filtered: wolf_hunt/meet wants npc to be "elder", and the event has none.`},
		{"talk", `{"npc":"elder"}`, `finished: It ended wolf_hunt/meet.`},
		{"kill", `{"creature":"Wolf"}`, `filtered: wolf_hunt/hunt wants creature to be "wolf", and the event has "Wolf".`},
		{"kill", `{"creature":"<b>&\\u003c"}`, `filtered: wolf_hunt/hunt wants creature to be "wolf", and the event has "<b>&\\u003c".`},
		{"kill", `{"creature":`, `rejected: It was rejected: data is not valid JSON.`},
		{"tree.start", `{"tree":"nope"}`, `rejected: It was rejected: unknown tree "nope".`},
		{"quest.accept", `{"quest":"rat_cellar"}`, `handled: It was read. The command quest.accepted or quest.refused says whether the quest began.`},
		{"search", `{"crate":1}`, `counted: rat_cellar/crates counted it.`},
		{"search", `{"crate":1}`, `ignored: rat_cellar/crates heard it, and changed nothing.`},
		{"kill", `{"creature":"wolf"}`, `counted: wolf_hunt/hunt counted it. filtered: rat_cellar/rats wants creature to be "rat", and the event has "wolf".`},
	} {
		r.send("player.1", step[0], step[1])
		want = append(want, step[2])
		if r.flood(30, events.Event{Name: "noise"}); i == 4 { // so that the story crosses pages
			r.settle()
			r.stop()
			r.start()
		}
		want = append(want, "unheard: Nobody was listening for noise.")
	}
	r.settle()
	assert.Equal(t, want, r.why("player.1", 200))
	r.stop()
	assert.Equal(t, want[4:], r.start().why("player.1", 0))
	assert.Empty(t, r.why("player.unseen", 0))

	_, err := r.host.Why(t.Context(), "player.1", 201, "")
	require.ErrorContains(t, err, "want 1 to 200")
	assert.Contains(t, r.ask(world.AdminSubject("why")), `"code":"bad_owner"`)
}

func TestWhyHasNoRecordFromBeforeALoad(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	_, err := r.host.Save(t.Context(), "dawn", nil)
	require.NoError(t, err)
	r.send("player.1", "kill", "")
	r.settle()
	_, err = r.host.Load(t.Context(), "dawn", nil)
	require.NoError(t, err)
	r.send("player.1", "kill", "")
	r.settle()
	assert.Equal(t, []string{
		"unknown: There is no record of it: it came before a load, or was skipped.",
		"unheard: Nobody was listening for kill.",
	}, r.why("player.1", 0))
}

func TestWhyGoesBackPastTheNewest(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for i := range 250 {
		r.send("player.1", "tree.start", fmt.Sprintf(`{"tree":"t%d"}`, i+1))
	}
	r.settle()
	rejected := func(n int) string { return fmt.Sprintf(`rejected: It was rejected: unknown tree "t%d".`, n) }
	assert.Equal(t, []string{rejected(5), rejected(6)}, r.whyBefore("player.1", 2, "7"))

	seventh, err := r.stream(world.EventStream()).GetMsg(t.Context(), 7)
	require.NoError(t, err)
	for before, want := range map[string][]string{
		seventh.Time.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano): {rejected(6)},
		"9999":                {rejected(250)},
		"2200-01-01 00:00":    {rejected(250)},
		"2001-01-01 00:00:00": nil,
		"1":                   nil,
		"0":                   nil,
	} {
		assert.Equal(t, want, r.whyBefore("player.1", 1, before), before)
	}
	_, err = r.host.Why(t.Context(), "player.1", 0, "yesterday")
	require.ErrorContains(t, err, "want a sequence, or a time")
}
