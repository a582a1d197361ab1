package world_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestWhatASaveRemembersOfRewards(t *testing.T) {
	gold := events.Data{"gold": 5}
	w := playerRunning(t, []nodes.Definition{
		nodes.Tree("plain", nodes.Emit("first", events.RewardGrant, gold), nodes.Await("rest", "rest"), nodes.Emit("last", events.RewardGrant, gold)),
		quest.New("errand", quest.Reward("advance", gold), nodes.Await("rest", "rest"), quest.Reward("wage", gold)),
		dialog.New("gift", dialog.Reward("give", "ring", gold), dialog.Reward("give_again", "ring", gold)),
		quest.Party{Kind: "party", MaxSize: 4},
		quest.New("raid", quest.Reward("loot", gold).ToMembers()).For("party"),
	}, "plain")
	send := func(owner events.Owner, name, data string) {
		require.NoError(t, w.HandleEvent(events.Event{Owner: owner, Name: name, Data: events.Body(data)}))
	}
	remembered := func() (lines []string) {
		text, err := w.Ask("player.1", exec.RecallRewards)
		require.NoError(t, err)
		var saved exec.SavedRewards
		require.NoError(t, json.Unmarshal(text, &saved))
		for _, r := range saved.Paid {
			lines = append(lines, fmt.Sprintf("%s/%s paid %d of %s", r.Tree, r.Node, r.Times, r.Grants[0].Fixed))
		}
		for _, e := range saved.Ended {
			lines = append(lines, fmt.Sprintf("%s ended %d %q with %d rewards", e.Tree, e.Times, e.Result, len(e.Rewards)))
		}
		return lines
	}

	send("player.1", "quest.accept", `{"quest":"errand"}`)
	send("player.1", "quest.abandon", `{"quest":"errand"}`)
	assert.Equal(t, []string{`plain/first paid 1 of {"gold":5}`, `errand/advance paid 1 of {"gold":5}`}, remembered())

	send("player.1", "quest.accept", `{"quest":"errand"}`)
	send("player.1", "rest", "")
	send("player.1", "dialog.start", `{"dialog":"gift"}`)
	send("party.1", "party.join", `{"player":"1"}`)
	send("party.1", "quest.accept", `{"quest":"raid"}`)
	want := []string{
		`gift/give paid 1 of {"gold":5}`, `raid/loot paid 1 of {"gold":5}`,
		`plain ended 1 "success" with 2 rewards`, `errand ended 1 "" with 2 rewards`,
	}
	assert.Equal(t, want, remembered())

	send("player.1", events.TreeStart, `{"tree":"plain"}`)
	require.NoError(t, w.HandleRepair(events.Event{Owner: "player.1", Data: `{"action":"reset","tree":"errand","reason":"replay"}`}))
	assert.Equal(t, append([]string{`plain/first paid 1 of {"gold":5}`}, want...), remembered(), "starting afresh forgets no payment")
}
