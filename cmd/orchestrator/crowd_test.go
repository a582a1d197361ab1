//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const (
	reward   = events.RewardGrant
	finished = events.TreeFinished
)

func begin(owner events.Owner, tree string) events.Event {
	return events.Event{Owner: owner, Name: events.TreeStart, Data: events.Body(`{"tree":"` + tree + `"}`)}
}

func talk(owner events.Owner) events.Event {
	return events.Event{Owner: owner, Name: "talk", Data: `{"npc":"elder"}`}
}

func kills(owner events.Owner, n int) []events.Event {
	return slices.Repeat([]events.Event{{Owner: owner, Name: "kill", Data: `{"creature":"wolf"}`}}, n)
}

// hunt is the whole of wolf_hunt.
func hunt(owner events.Owner) []events.Event {
	return slices.Concat([]events.Event{begin(owner, "wolf_hunt"), talk(owner)}, kills(owner, 10), []events.Event{talk(owner)})
}

// exactHunt shows any miscount in its commands. The player reports one kill
// early and then takes a step of the tutorial, so a kill counted twice brings
// the reward before that step's command, and a lost one brings none.
func exactHunt(owner events.Owner) []events.Event {
	return slices.Concat(
		[]events.Event{begin(owner, "tutorial"), begin(owner, "wolf_hunt"), talk(owner)},
		kills(owner, 9),
		[]events.Event{talk(owner), {Owner: owner, Name: "dialogClosed"}},
		kills(owner, 1),
		[]events.Event{talk(owner)},
	)
}

var exactHuntCommands = []string{"dialog.show", "minigame.start", reward, finished}

// crowd interleaves the players' exact hunts, a hundred at a time so that rewards
// fall due all along, and sends one event in twenty twice under its id.
func crowd(random *rand.Rand, players int) []events.Event {
	var all []events.Event
	var playing [][]events.Event
	for joined, id := 0, 0; joined < players || len(playing) > 0; id++ {
		for ; joined < players && len(playing) < 100; joined++ {
			playing = append(playing, exactHunt(events.Owner(fmt.Sprint("player.", joined))))
		}
		i := random.IntN(len(playing))
		event := playing[i][0]
		event.ID = fmt.Sprint(id)
		if all = append(all, event); random.IntN(20) == 0 {
			all = append(all, event)
		}
		if playing[i] = playing[i][1:]; len(playing[i]) == 0 {
			playing = slices.Delete(playing, i, i+1)
		}
	}
	return all
}

// cut splits events into n parts at random, never between an event and its repeat.
func cut(random *rand.Rand, all []events.Event, n int) [][]events.Event {
	var parts [][]events.Event
	for ; n > 1; n-- {
		share := len(all) / n
		at := share/2 + random.IntN(share)
		if all[at].ID == all[at-1].ID {
			at++
		}
		parts, all = append(parts, all[:at]), all[at:]
	}
	return append(parts, all)
}

func requireEachPaidOnce(t *testing.T, players int, commands []events.Command) {
	t.Helper()
	byOwner, ids := map[events.Owner][]string{}, map[string]bool{}
	for _, cmd := range commands {
		require.False(t, ids[cmd.ID], "the id %s is in the stream twice", cmd.ID)
		ids[cmd.ID] = true
		byOwner[cmd.Owner] = append(byOwner[cmd.Owner], cmd.Name)
	}
	for owner, got := range byOwner {
		require.Equal(t, exactHuntCommands, got, owner)
	}
	require.Equal(t, players, len(byOwner), "players paid")
}

func names(commands []events.Command) []string {
	var all []string
	for _, cmd := range commands {
		all = append(all, cmd.Name)
	}
	return all
}
