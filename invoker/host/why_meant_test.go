package host_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhyNamesTheStepThatWasMeant(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	const wolf, rat, accepted = `{"creature":"wolf"}`, `{"creature":"rat"}`, "It was accepted."
	steps := [][3]string{
		{"kill", rat, "rat_cellar wants this kill at `rats`, but had not been accepted or started."},
		{"tree.start", `{"tree":"wolf_hunt"}`, accepted},
		{"quest.accept", `{"quest":"rat_cellar"}`, accepted},
		{"kill", wolf, "wolf_hunt wants this kill at `hunt`, but only after `meet`."},
		{"kill", `{"creature":"Rat"}`, `rat_cellar/rats wants creature to be "rat", and the event has "Rat".`},
		{"kill", `{"creature":"rat","amount":5}`, "It ended rat_cellar/rats."},
		{"kill", rat, "rat_cellar wants this kill at `rats`, but was past that step, at `report`."},
		{"quest.abandon", `{"quest":"rat_cellar"}`, accepted},
		{"kill", rat, "rat_cellar wants this kill at `rats`, but had failed or been given up."},
		{"kill", `{"creature":"ogre"}`, "Nobody was listening for kill."}, // only a party can want it
		{"quest.accept", `{"quest":"join_watch"}`, accepted},
		{"tree.stop", `{"tree":"wolf_hunt"}`, accepted},
		{"talk", `{"npc":"captain"}`, "It ended join_watch/oath."},
		{"talk", `{"npc":"captain"}`, "join_watch wants this talk at `oath`, but had already been completed."},
	}
	for _, step := range steps {
		r.send("player.1", step[0], step[1])
	}
	r.settle()
	explained, err := r.host.Why(t.Context(), "player.1", 0, "")
	require.NoError(t, err)
	require.Len(t, explained, len(steps))
	for i, x := range explained {
		require.Len(t, x.Summary(), 1, steps[i])
		assert.Equal(t, steps[i][2], x.Summary()[0].Text)
	}
	assert.Equal(t, "filtered", explained[3].Reasons[0].Gist, "the reasons still list every listener")
	assert.Equal(t, "meet", explained[3].Meant.At)
}

func TestWhyShowsAnIDThatCameTwice(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Streams.DedupeWindow = 100 * time.Millisecond
	r.start()
	stored := func() bool {
		ack, err := r.js.Publish(t.Context(), world.EventSubject("player.1", "shout"), nil, jetstream.WithMsgID("eu1-7"))
		return assert.NoError(t, err) && !ack.Duplicate
	}
	require.True(t, stored())
	require.Eventually(t, stored, 20*time.Second, 20*time.Millisecond)
	explained, err := r.host.Why(t.Context(), "player.1", 0, "")
	require.NoError(t, err)
	require.Len(t, explained, 2)
	assert.Equal(t, "eu1-7", explained[0].ID)
	assert.Zero(t, explained[0].SameIDAs)
	assert.Equal(t, explained[0].Sequence, explained[1].SameIDAs)
}
