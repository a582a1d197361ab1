package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestArcherAimsWithin30AndShootsWithin25(t *testing.T) {
	z := npctest.New(t, definitions.All())
	during := func(d time.Duration) map[string]int {
		z.Advance(d)
		counts := map[string]int{}
		for _, i := range z.Intents() {
			if i.Do != "check_sight" {
				counts[i.Do]++
			}
		}
		return counts
	}
	z.Spawn("a", "archer", npcai.Vec{})
	z.Player("p", npcai.Vec{X: 31})
	z.Sight("a", "p", true)
	commits := z.Commits()
	assert.Empty(t, during(time.Second))
	assert.Equal(t, commits, z.Commits(), "an idle archer writes nothing")

	z.Player("p", npcai.Vec{X: 28})
	assert.Equal(t, map[string]int{"aim": 1}, during(3200*time.Millisecond))
	z.Player("p", npcai.Vec{X: 24})
	assert.Zero(t, during(1900 * time.Millisecond)["attack"])
	assert.Equal(t, 1, during(1300 * time.Millisecond)["attack"])

	z.Sight("a", "p", false)
	assert.Equal(t, map[string]int{"look": 1}, during(time.Second))
	assert.Empty(t, z.NPC("a").Target)
}

func TestArcherThinksWithoutAllocating(t *testing.T) {
	for name, distance := range map[string]string{"idle": "40", "aiming": "28"} {
		t.Run(name, func(t *testing.T) {
			defs := append(definitions.All(), npcai.Settings{SightRefresh: time.Hour})
			world, err := invoker.New(defs, invoker.Config{Now: time.Unix(1e9, 0)})
			require.NoError(t, err)
			require.NoError(t, world.HandleEvent(events.Event{Owner: npctest.Town, Name: npcai.Spawned, Data: `{"npc":"a","brain":"archer","pos":[0,0,0]}`}))
			sense := `{"entities":[{"id":"p","kind":"player","attitude":"hostile","pos":[` + distance + `,0,0]}],"sight":[{"from":"a","to":"p","clear":true}]}`
			require.NoError(t, world.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: []byte(sense)}, time.Time{}))
			require.NoError(t, world.Update(time.Second))
			require.Equal(t, name == "aiming", len(world.Live()) > 0)

			assert.Zero(t, testing.AllocsPerRun(10, func() {
				for range 10 {
					if err := world.Update(100 * time.Millisecond); err != nil {
						t.Fatal(err)
					}
				}
			}))
		})
	}
}
