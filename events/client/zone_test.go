package client

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSenseHoldsOnlyWhatHasChanged(t *testing.T) {
	w, now := newSenseWriter(), time.Now()
	var spawned []string
	says := func(want string, all ...Entity) {
		t.Helper()
		messages, err := w.write(all, spawned, now)
		require.NoError(t, err)
		if spawned = nil; want == "" {
			assert.Empty(t, messages)
			return
		}
		require.Len(t, messages, 1)
		assert.JSONEq(t, want, string(messages[0]))
	}
	wolf := Entity{ID: "w", Kind: "npc", Health: 1, Fields: `{"level":3}`}
	says(`{"seq":1,"full":true,"entities":[{"id":"w","kind":"npc","pos":[0,0,0],"vel":[0,0,0],"health":1,"level":3}]}`, wolf)
	says("", wolf)
	wolf.Pos[0], wolf.Health = 5, 0
	says(`{"seq":2,"entities":[{"id":"w","pos":[5,0,0],"health":0}]}`, wolf)

	spawned = []string{"w"}
	says(`{"seq":3,"entities":[{"id":"w","kind":"npc","pos":[5,0,0],"vel":[0,0,0],"health":0,"level":3}]}`, wolf)
	now = now.Add(2 * time.Second)
	says(`{"seq":4}`, wolf)

	_, err := w.write([]Entity{{ID: "bad", Health: math.NaN()}}, nil, now)
	require.ErrorContains(t, err, `entity "bad"`)
	w.sight[line{"w", "p"}] = true
	says(`{"seq":5,"gone":["w"],"sight":[{"from":"w","to":"p","clear":true}]}`)
}

func TestALargeFullUpdateGoesInParts(t *testing.T) {
	all := make([]Entity, 10_000)
	for i := range all {
		all[i].ID = fmt.Sprint("entity-", i)
	}
	w := newSenseWriter()
	messages, err := w.write(all, nil, time.Now())
	require.NoError(t, err)
	require.Greater(t, len(messages), 1)
	reported := 0
	for i, text := range messages {
		var m senseMessage
		require.NoError(t, json.Unmarshal(text, &m))
		assert.Less(t, len(text), 2*partBytes)
		assert.Equal(t, []any{uint64(i + 1), true, i < len(messages)-1}, []any{m.Seq, m.Full, m.More})
		reported += len(m.Entities)
	}
	assert.Equal(t, len(all), reported)
}

func TestLostIntentsFreeHeadsAndAskForTheRest(t *testing.T) {
	var r intentReader
	for _, step := range []struct {
		batch               string
		reconnected, missed bool
		want                []string
	}{
		{batch: `{"seq":1,"intents":[{"npc":"a","do":"look","target":"p"}]}`, missed: true, want: []string{"a look p"}},
		{batch: `{"seq":2,"intents":[{"npc":"b","do":"attack","target":"p"}]}`, want: []string{"b attack p"}},
		{batch: `{"seq":4,"intents":[{"npc":"b","do":"aim","target":"p"}]}`, missed: true, want: []string{"a look ", "b aim p"}},
		{batch: `{"seq":5,"intents":[]}`, reconnected: true, missed: true, want: []string{"b look "}},
		{batch: `{"seq":1,"intents":[]}`, missed: true},
	} {
		intents, missed, err := r.read([][]byte{[]byte(step.batch)}, step.reconnected)
		require.NoError(t, err)
		var got []string
		for _, i := range intents {
			got = append(got, i.NPC+" "+i.Do+" "+i.Target)
		}
		assert.Equal(t, step.want, got, step.batch)
		assert.Equal(t, step.missed, missed, step.batch)
	}
	_, _, err := r.read([][]byte{[]byte(`{"seq":2,"rejected":"health is 50","intents":[]}`)}, false)
	require.ErrorIs(t, err, ErrSenseRefused)
	assert.ErrorContains(t, err, "health is 50")
}
