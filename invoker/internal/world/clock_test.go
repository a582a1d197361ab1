package world_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestAStepOfTheCalendarIsNoLoad(t *testing.T) {
	wednesday := time.Date(2030, time.January, 2, 12, 0, 0, 0, time.UTC)
	inv, err := world.New([]nodes.Definition{quest.New("a", quest.Reward("pay", nil).Pending()).Auto()}, world.Config{Now: wednesday})
	require.NoError(t, err)
	offers := func() (n int) {
		require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: events.Online}))
		for _, c := range inv.Commands() {
			if c.Name == events.RewardGrant {
				n++
			}
		}
		return n
	}
	require.Equal(t, 1, offers())
	inv.StepCalendar(wednesday.Add(-time.Hour))
	require.Equal(t, wednesday.Add(-time.Hour), inv.Now())
	require.Zero(t, offers(), "the game may have acted on the open offer")

	saved, err := inv.Snapshot()
	require.NoError(t, err)
	require.NoError(t, inv.Restore(saved))
	require.Zero(t, offers(), "the step is saved with the world")
	require.NoError(t, inv.Update(time.Hour))
	require.NoError(t, inv.Restore(saved))
	require.Equal(t, 1, offers(), "a load makes the offer again")
}
