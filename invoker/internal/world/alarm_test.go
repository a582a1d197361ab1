package world_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist"
)

// seasonOf returns one that starts and ends so many hours after the opening.
func seasonOf(from, until int) quest.Season {
	date := func(hours int) string {
		return opening.UTC().Add(time.Duration(hours) * time.Hour).Format("2006-01-02 15:04")
	}
	return quest.NewSeason(fmt.Sprint("s", from, "_", until), date(from), date(until), "UTC")
}

func commandsAfter(t *testing.T, w *world.World, o events.Owner, event string) (names []string) {
	require.NoError(t, w.HandleEvent(events.Event{Owner: o, Name: event}))
	for _, c := range w.Commands() {
		if c.Owner == o {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestTheEndOfASeasonHoldsUpNoOtherOwner(t *testing.T) {
	t.Parallel()
	const players = 6000
	store, err := persist.Open(t.TempDir(), persist.Options{})
	require.NoError(t, err)
	defer store.Close()
	fair := seasonOf(0, 1)
	w, err := world.New([]nodes.Definition{
		quest.New("a", nodes.Await("work", "work"), quest.Reward("pay", nil)).During(fair).Auto(),
	}, world.Config{Now: opening, Source: store})
	require.NoError(t, err)
	for i := range players {
		commandsAfter(t, w, events.Owner(fmt.Sprint("player.", i)), "hello")
	}

	require.NoError(t, w.HandleEvent(events.Event{Owner: "player.other", Name: "hello", Time: fair.End()}))
	first := len(w.Commands())
	assert.Less(t, first, players/2, "expiries ahead of another owner's event")
	assert.Equal(t, []string{"quest.failed"}, commandsAfter(t, w, "player.999", "work"), "an owner takes its own first")
	require.NoError(t, w.FireDue("player.998"))
	assert.Len(t, w.Commands(), 1, "and so does one that is asked about")
	require.NoError(t, w.Update(0))
	assert.Len(t, w.Commands(), players-first-2)
}

func TestACooldownKeepsItsTimeLeftWhenTheCalendarIsStepped(t *testing.T) {
	for _, step := range []time.Duration{-1000 * time.Hour, 1000 * time.Hour} {
		w := reopen(t, []nodes.Definition{quest.New("a", quest.Reward("pay", nil)).Cooldown(time.Hour).Auto()}, nil)
		require.Contains(t, commandsAfter(t, w, "player.1", "hello"), events.RewardGrant)
		w.StepCalendar(w.Now().Add(step))
		require.NoError(t, w.Update(time.Hour-time.Second))
		assert.Empty(t, commandsAfter(t, w, "player.1", "hello"))
		require.NoError(t, w.Update(time.Second))
		assert.Contains(t, commandsAfter(t, w, "player.1", "hello"), events.RewardGrant)
	}
}

func TestQuestsOutOfSeasonCostAStepNothing(t *testing.T) {
	reads := func(seasons int) uint64 {
		var all []nodes.Definition
		for i := range seasons {
			all = append(all,
				quest.New(fmt.Sprint("past", i), nodes.Await("work", "work")).During(seasonOf(-i-2, -i-1)).Resets(quest.Daily("05:00", "UTC")).Auto(),
				quest.New(fmt.Sprint("next", i), nodes.Await("work", "work")).During(seasonOf(i+1, i+2)).Auto())
		}
		w := reopen(t, all, nil)
		commandsAfter(t, w, "player.1", "hello")
		before := w.Runner.Reads
		commandsAfter(t, w, "player.1", "hello")
		after := w.Runner.Reads
		require.NoError(t, w.Update(time.Hour))
		assert.Equal(t, []string{"quest.accepted"}, commandsAfter(t, w, "player.1", "hello"))
		return after - before
	}
	assert.Equal(t, reads(10), reads(200))
}
