package rolefile_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

var shared = flag.String("shared", "", "the folder with role files that others wrote")

func sharedPath(t *testing.T, name string) string {
	if *shared == "" {
		t.Skip("needs -shared")
	}
	return filepath.Join(*shared, name)
}

// example spawns the JSON block under a heading of the format's description, unchanged.
func example(t *testing.T, heading string) *npctest.Zone {
	page, err := os.ReadFile(sharedPath(t, "reference/instruction-brains.txt"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)# " + heading + "\\s+```json(.*?)```").FindSubmatch(page)
	require.NotNil(t, block, heading)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "example.json"), block[1], 0o600))
	set, err := rolefile.Load(os.DirFS(dir), rolefile.Options{})
	require.NoError(t, err)
	require.Empty(t, set.Warnings)
	z := npctest.New(t, set.Definitions())
	z.Player("bystander", npcai.Vec{Z: 40}) // A zone with no player near sleeps.
	z.Spawn("n", "example", npcai.Vec{})
	return z
}

// after passes time and returns the last intent of each kind.
func after(z *npctest.Zone, d time.Duration) map[string]npctest.Intent {
	z.Advance(d)
	last := map[string]npctest.Intent{}
	for _, intent := range z.Intents() {
		last[intent.Do] = intent
	}
	return last
}

func wire(t *testing.T, intents map[string]npctest.Intent) string {
	var fields []events.Value
	for _, intent := range intents {
		fields = append(fields, intent.Fields)
	}
	encoded, err := json.Marshal(fields)
	require.NoError(t, err)
	return string(encoded)
}

func TestSharedExampleOfContinue(t *testing.T) {
	z := example(t, "Example")
	z.Sense("boar", events.Data{"pos": []float64{28, 0, 0}, "kind": "npc"})
	did := after(z, time.Second)
	assert.Contains(t, did, "aim")
	assert.NotContains(t, did, "attack")

	z.Sense("boar", events.Data{"pos": []float64{20, 0, 0}})
	did = after(z, time.Second)
	assert.Contains(t, did, "aim")
	assert.Equal(t, "boar", did["attack"].Fields.Get("target").Text())
}

func TestSharedExampleOfTreeMode(t *testing.T) {
	z := example(t, "TreeMode Example")
	z.Player("p", npcai.Vec{X: 6})
	assert.Contains(t, wire(t, after(z, time.Second)), "No player found")
	z.Player("p", npcai.Vec{X: 4})
	near := wire(t, after(z, time.Second))
	assert.Contains(t, near, "Player nearby!")
	assert.NotContains(t, near, "No player found")
}

func TestSharedExampleOfAnArcher(t *testing.T) {
	for name, c := range map[string]struct {
		distance           float64
		attitude           string
		seen, aims, shoots bool
	}{
		"too far to see":   {35, "hostile", true, false, false},
		"too far to shoot": {28, "hostile", true, true, false},
		"in range":         {20, "hostile", true, true, true},
		"behind a wall":    {20, "hostile", false, false, false},
		"a friend":         {20, "friendly", true, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			z := example(t, "Practical Example: Archer Guard")
			z.Player("p", npcai.Vec{X: c.distance}, events.Data{"attitude": c.attitude})
			var aimed, shot time.Duration
			for range 40 {
				z.Sight("n", "p", c.seen)
				did := after(z, 100*time.Millisecond)
				if _, ok := did["aim"]; ok && aimed == 0 {
					aimed = z.Now()
				}
				if _, ok := did["attack"]; ok && shot == 0 {
					shot = z.Now()
				}
				assert.NotContains(t, did, "move")
			}
			assert.Equal(t, c.aims, aimed > 0)
			if assert.Equal(t, c.shoots, shot > 0) && c.shoots {
				assert.InDelta(t, 2.5, (shot - aimed).Seconds(), 0.7)
			}
		})
	}
}

func TestSharedColonistsSpawnAndThink(t *testing.T) {
	set, err := rolefile.Load(os.DirFS(sharedPath(t, "role-files/colonies")), rolefile.Options{GameTypes: true})
	require.NoError(t, err)
	require.Len(t, set.Roles, 4)
	for brain, c := range map[string]struct{ idle, state, working string }{
		"Colonist_Jobless":     {`"do":"move"`, "Working.DeliveringItems", "DepositItems"},
		"Colonist_Miner":       {"NavigateToWorkstation", "Working.Harvesting", "MINER_JOB"},
		"Colonist_Woodsman":    {"NavigateToWorkstation", "Working.Harvesting", "WOODSMAN_JOB"},
		"Colonist_Constructor": {"NavigateToWorkstation", "Working.RetrievingBlocks", "CONSTRUCTOR_JOB"},
	} {
		t.Run(brain, func(t *testing.T) {
			z := npctest.New(t, set.Definitions())
			sent := func() (all string) {
				z.Advance(time.Second)
				for _, intent := range z.Intents() {
					all += wire(t, map[string]npctest.Intent{"": intent})
				}
				return all
			}
			z.Player("bystander", npcai.Vec{Z: 40})
			z.Spawn("n", brain, npcai.Vec{})
			assert.Contains(t, sent(), c.idle)
			z.Sense("n", events.Data{"facts": events.Data{"JobTarget": true}})
			z.Send("npc.event", events.Data{"npc": "n", "name": "state", "data": events.Data{"state": c.state}})
			assert.Contains(t, sent(), c.working)
		})
	}
}
