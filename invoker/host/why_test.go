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
		"9999":                    {rejected(250)},
		"2200-01-01 00:00":        {rejected(250)},
		"2001-01-01 00:00:00":     nil,
		"1":                       nil,
		"0":                       nil,
		"#38":                     {rejected(37)},
		" # 38 ":                  {rejected(37)},
		"#1,234":                  {rejected(250)},
		"1,234":                   {rejected(250)},
		"2200-01-01":              {rejected(250)},
		"2001-01-01 00:00:00 UTC": nil,
	} {
		assert.Equal(t, want, r.whyBefore("player.1", 1, before), before)
	}
	for _, before := range []string{"yesterday", "#", "1,23", "3,8", "#-1", "99999999999999999999"} {
		_, err = r.host.Why(t.Context(), "player.1", 0, before)
		require.ErrorContains(t, err, "want a sequence, or a time", before)
	}
}

func TestWhyGivesTheReasonForARefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	const accepted = "handled: It was accepted."
	var want []string
	step := func(name, data, said string) {
		r.send("player.1", name, data)
		want = append(want, said)
	}
	step("dialog.start", `{"dialog":"merchant"}`, accepted)
	prompt := r.commands(1)[0].Data.Get("prompt").Text()
	choose := func(prompt, choice string) string { return fmt.Sprintf(`{"prompt":%q,"choice":%q}`, prompt, choice) }
	step("dialog.start", `{"dialog":"merchant"}`, "refused: It was refused (busy): a conversation is already open.")
	step("dialog.choose", choose("old", "buy"), "refused: It was refused (stale): it answers a prompt that is not the open one.")
	step("dialog.choose", choose(prompt, "buy"), "refused: It was refused (disabled): that choice is not enabled.")
	step("dialog.choose", choose(prompt, "rob"), "refused: It was refused (unknown): the prompt offers no such choice.")
	step("dialog.end", "", accepted)
	step("dialog.end", "", "refused: It was refused (closed): no conversation is open.")
	step("quest.accept", `{"quest":"rat_king"}`, "refused: It was refused (locked): rat_king needs rat_cellar to be completed first.")
	step("quest.accept", `{"quest":"ogre_raid"}`, "refused: It was refused (locked): ogre_raid is for a party.")
	step("quest.accept", `{"quest":"rat_cellar"}`, accepted)
	step("quest.accept", `{"quest":"rat_cellar"}`, "refused: It was refused (active): rat_cellar is already under way.")
	r.settle()
	assert.Equal(t, want, r.why("player.1", 0))
}
