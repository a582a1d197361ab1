package invoker_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// exportOfZoe is a player who is online, with one wolf slain, a fuse and a festival.
func exportOfZoe(t *testing.T) []byte {
	inv := sampleWorld(t, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	playZoe(t, inv, events.Online, "")
	playZoe(t, inv, "tree.start", `{"tree":"wolf_hunt"}`)
	playZoe(t, inv, "tree.start", `{"tree":"festival"}`)
	playZoe(t, inv, "tree.start", `{"tree":"fuse","params":{"seconds":100}}`)
	playZoe(t, inv, "talk", `{"npc":"elder"}`)
	playZoe(t, inv, "kill", `{"creature":"wolf"}`)
	require.NoError(t, inv.Update(40*time.Second))
	exported, err := inv.Export("player.zoe")
	require.NoError(t, err)
	return exported
}

func sampleWorld(t *testing.T, now time.Time) *invoker.Invoker {
	inv, err := invoker.New(definitions.All(), invoker.Config{Now: now})
	require.NoError(t, err)
	return inv
}

func playZoe(t *testing.T, inv *invoker.Invoker, name string, data events.Body) {
	require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.zoe", Name: name, Data: data}))
}

func TestAnExportPassesThroughWorldsWithOtherClocks(t *testing.T) {
	exported := exportOfZoe(t)
	for _, now := range []time.Time{{}, time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)} {
		inv := sampleWorld(t, now)
		_, err := inv.Import(exported, "")
		require.NoError(t, err)
		due, err := inv.NextDue()
		require.NoError(t, err)
		assert.Equal(t, time.Minute, due.Sub(inv.Now()))
		exported, err = inv.Export("player.zoe")
		require.NoError(t, err)
	}
}

func TestAnEditedExportIsImported(t *testing.T) {
	exported := string(exportOfZoe(t))
	require.Contains(t, exported, `"state": 1`)
	edited := "\uFEFF" + strings.NewReplacer(`"state": 1`, `"state": 9`, "\n", "\r\n").Replace(exported)
	inv := sampleWorld(t, time.Time{})
	_, err := inv.Import([]byte(edited), "")
	require.NoError(t, err)
	playZoe(t, inv, "kill", `{"creature":"wolf"}`)
	playZoe(t, inv, "talk", `{"npc":"elder"}`)
	assert.True(t, slices.ContainsFunc(inv.Commands(), func(c events.Command) bool { return c.Key == "player.zoe/wolf_hunt/pay/1" }))
}

func TestAMalformedExportIsRefusedAndChangesNothing(t *testing.T) {
	good := string(exportOfZoe(t))
	inv := sampleWorld(t, time.Time{})
	before, err := inv.Snapshot()
	require.NoError(t, err)
	for cause, text := range map[string]string{
		"unexpected end":        good[:len(good)/2],
		"after top-level value": good + good,
		"has format 4":          strings.Replace(good, `"format": 3`, `"format": 4`, 1),
		`unknown field "tres"`:  strings.Replace(good, `"trees"`, `"tres"`, 1),
		"owner":                 strings.Replace(good, "player.zoe", "../zoe", 1),
		"out of range":          strings.Replace(good, `"clock": `, `"clock": -`, 1),
		"nowhere":               strings.Replace(good, `"id": "opening"`, `"id": "nowhere"`, 1),
	} {
		_, err := inv.Import([]byte(text), "")
		var refusal *invoker.QueryError
		require.ErrorAs(t, err, &refusal, cause)
		assert.Equal(t, "bad_export", refusal.Code)
		assert.Contains(t, refusal.Message, cause)
	}
	after, err := inv.Snapshot()
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

// Any error but a refusal would stop a host.
func TestNoEditOfOneValueBreaksTheWorld(t *testing.T) {
	inv := sampleWorld(t, time.Time{})
	today := exportOfZoe(t)
	otherRevision := regexp.MustCompile(`"fingerprint": "\d+"`).ReplaceAll(today, []byte(`"fingerprint": "7"`))
	for _, good := range [][]byte{today, otherRevision} {
		for _, at := range regexp.MustCompile(`: ("[^"]*"|\d+|true)`).FindAllSubmatchIndex(good, -1) {
			for _, value := range []string{`""`, `"burn"`, `"9"`, "null", "-1", "3", "9223372036854775807", "{}"} {
				edited := bytes.Join([][]byte{good[:at[2]], good[at[3]:]}, []byte(value))
				require.NotPanics(t, func() {
					if _, err := inv.Import(edited, "player.zoe"); err != nil {
						require.ErrorAs(t, err, new(*invoker.QueryError), "%s", edited)
						return
					}
					playZoe(t, inv, "kill", `{"creature":"wolf"}`)
					require.NoError(t, inv.Update(time.Hour))
					require.NoError(t, inv.Erase("player.zoe"))
					snapshot, err := inv.Snapshot()
					require.NoError(t, err)
					require.False(t, bytes.Contains(snapshot, []byte("player.zoe")), "%s", edited)
				}, "%s", edited)
			}
		}
	}
}
