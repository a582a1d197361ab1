package definitions_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// A turn is an event, with its data after a space, or "+" and a time to pass.
// The rest are the commands that must follow.
type turn []string

func success(tree string) string { return `tree.finished {"result":"success","tree":"` + tree + `"}` }

func TestTrees(t *testing.T) {
	const elder, wolf = `talk {"npc":"elder"}`, `kill {"creature":"wolf"}`
	const kept = `{"value":[5,-1,9007199254740993,0.5,{"name":"Zoë"},null]}`
	light := turn{`tree.start {"tree":"fuse","params":{"seconds":1.5}}`, "fuse.lit"}
	for name, turns := range map[string][]turn{
		"wolf_hunt": slices.Concat(
			[]turn{{`tree.start {"tree":"wolf_hunt"}`}, {wolf}, {elder}, {`kill {"creature":"rat"}`}},
			slices.Repeat([]turn{{wolf}}, 9),
			[]turn{{elder}, {wolf}, {`talk {"npc":"smith"}`}, {elder, `reward.grant {"gold":100}`, success("wolf_hunt")}, {elder}},
		),
		"tutorial": {
			{`tree.start {"tree":"tutorial"}`, `dialog.show {"dialog":"welcome"}`},
			{"credits"},
			{"dialogClosed", `minigame.start {"name":"Tutorial"}`},
			{`minigameComplete {"name":"Fishing"}`},
			{`minigameComplete {"name":"Tutorial"}`, `feature.unlock {"feature":"mainGame"}`, success("tutorial")},
			{"credits", success("main_game")},
		},
		"fuse cut":     {light, {"+1499ms"}, {"cut", "fuse.cut", success("fuse")}, {"+1h"}},
		"fuse burning": {light, {"+1500ms", "fuse.exploded", success("fuse")}, {"cut"}},
		"fuse endless": {{`tree.start {"tree":"fuse","params":{"seconds":1e300}}`, "fuse.lit"}, {"+9000h"}},
		"keepsake":     {{`tree.start {"tree":"keepsake"}`}, {"store " + kept}, {"recall", "keepsake.value " + kept, success("keepsake")}},
		"festival": {
			{`tree.start {"tree":"festival"}`},
			{"festival.opened"},
			{"broadcast festival.opened", `reward.grant {"item":"lantern"}`, success("festival")},
			{"broadcast festival.opened"},
		},
	} {
		t.Run(name, func(t *testing.T) { playTurns(t, turns) })
	}
}

// playTurns restores the world from bytes after every turn.
func playTurns(t *testing.T, turns []turn) {
	t.Helper()
	inv, err := invoker.New(definitions.All(), invoker.Config{})
	require.NoError(t, err)
	for _, turn := range turns {
		switch name, rest, _ := strings.Cut(turn[0], " "); {
		case name[0] == '+':
			d, err := time.ParseDuration(name)
			require.NoError(t, err)
			require.NoError(t, inv.Update(d))
		case name == "broadcast":
			require.NoError(t, inv.HandleEvent(events.Event{Name: rest, Broadcast: true}))
		default:
			require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: events.Body(rest)}))
		}
		got := []string{}
		for _, c := range inv.Commands() {
			got = append(got, strings.TrimSpace(c.Name+" "+string(c.Data)))
		}
		require.Equal(t, []string(turn[1:]), got, turn[0])
		saved, err := inv.Snapshot()
		require.NoError(t, err)
		require.NoError(t, inv.Restore(saved))
	}
}
