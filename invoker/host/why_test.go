package host_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

// why returns a line for each event.
func (r *rig) why(o events.Owner, limit int) (lines []string) {
	explained, err := r.host.Why(r.Context(), o, limit)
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
		{"kill", `{"creature":`, `rejected: It was rejected: data is not valid JSON.`},
		{"tree.start", `{"tree":"nope"}`, `rejected: It was rejected: unknown tree "nope".`},
		{"quest.accept", `{"quest":"rat_cellar"}`, `handled: It was accepted.`},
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
	assert.Equal(t, want[2:], r.start().why("player.1", 0))
	assert.Empty(t, r.why("player.unseen", 0))

	_, err := r.host.Why(t.Context(), "player.1", 201)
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
