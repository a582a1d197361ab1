package host

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
)

func (p *pair) timeline(q commands.TimelineRequest) commands.Timeline {
	t, err := p.commands.Support.Timeline(p.Context(), q)
	require.NoError(p, err)
	return t
}

func namesIn(t commands.Timeline) (names []string) {
	for _, e := range t.Entries {
		if e.Event != nil {
			names = append(names, e.Event.Name+":"+e.Event.Reasons[0].Gist)
		} else {
			names = append(names, e.Command.Name)
		}
	}
	return names
}

// countSearches returns a function that counts the requests to JetStream that have named an owner
// since it was last called.
func (p *pair) countSearches(owner events.Owner) func() int {
	requests := make(chan *nats.Msg, 1<<14)
	_, err := p.conn.ChanSubscribe("$JS.API.>", requests)
	require.NoError(p, err)
	require.NoError(p, p.conn.Flush())
	return func() (n int) {
		require.NoError(p, p.conn.Flush())
		for range len(requests) {
			if bytes.Contains((<-requests).Data, []byte("."+owner+".")) {
				n++
			}
		}
		return n
	}
}

func TestAHistoryIsSearchedOnlyWhenItHasChanged(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	searches := p.countSearches(guide)
	newest := commands.TimelineRequest{Owner: guide, Limit: 2}
	look := func() []string {
		_, err := p.commands.Support.Commands(t.Context(), guide)
		require.NoError(t, err)
		return namesIn(p.timeline(newest))
	}
	p.send(guide, "wave", "")
	p.send(guide, "tree.start", `{"tree":"answer"}`)
	require.Equal(t, []string{"tree.start:handled", "wave:unheard"}, look())
	earlier := commands.TimelineRequest{Owner: guide, Limit: 2, From: p.timeline(newest).Entries[0].Rest}
	p.timeline(earlier)
	require.Positive(t, searches())

	for i := range 20 { // Some of these share the guide's partition.
		p.send(events.Owner(fmt.Sprint("player.", i)), "quest.accept", `{"quest":"hunt"}`)
		look()
	}
	assert.Zero(t, searches(), "while others are busy")

	p.send(guide, "bow", "")
	assert.Equal(t, []string{"wave:unheard"}, namesIn(p.timeline(earlier)))
	assert.Zero(t, searches(), "for a page of the past")
	require.Eventually(t, func() bool { return look()[0] == "bow:unheard" }, 20*time.Second, time.Millisecond)

	p.send(hunter, "tree.start", `{"tree":"ask"}`)
	require.Eventually(t, func() bool { return look()[0] == "tree.finished" }, 20*time.Second, time.Millisecond, "a command with no event of the owner's")
}

func TestAHistoryFollowsAHeldEvent(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	q := commands.TimelineRequest{Owner: hunter, Source: commands.OnlyEvents, Limit: 1}
	thaw := p.freezeOther()
	p.send(hunter, "quest.accept", `{"quest":"hunt"}`)
	p.send(hunter, "wave", "")
	require.Equal(t, []string{"wave:held"}, namesIn(p.timeline(q)))
	thaw()
	require.Eventually(t, func() bool { return namesIn(p.timeline(q))[0] == "wave:unheard" }, 20*time.Second, time.Millisecond)
}

func TestPagesOfATimelineLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	var sequences []uint64
	for _, e := range [][2]string{{"wave", ""}, {"quest.accept", `{"quest":"hunt"}`}, {"quest.accept", `{"quest":"hunt"}`}, {"kill", ""}, {"pong", ""}} {
		ack, err := p.js.Publish(t.Context(), events.DefaultWorld.EventSubject(hunter, e[0]), []byte(e[1]))
		require.NoError(t, err)
		outcome, err := p.commands.Support.Outcome(t.Context(), hunter, ack.Sequence)
		require.NoError(t, err)
		sequences = append(sequences, ack.Sequence)
		assert.Equal(t, map[int]string{3: "It was refused (active): hunt is already under way."}[len(sequences)], commands.Refusal(outcome))
	}
	want := []string{
		"quest.completed", "pong:finished", "reward.grant", "kill:finished",
		"quest.refused", "quest.accept:refused", "quest.accepted", "quest.accept:handled", "wave:unheard",
	}
	for limit := 1; limit <= len(want)+1; limit++ {
		var got []string
		for q, more := (commands.TimelineRequest{Owner: hunter, Limit: limit}), true; more; {
			page := p.timeline(q)
			require.NotEmpty(t, page.Entries)
			got, q.From, more = append(got, namesIn(page)...), page.Entries[len(page.Entries)-1].Rest, page.More
		}
		require.Equal(t, want, got, "in pages of %d", limit)
	}
	assert.Equal(t, want[4:], namesIn(p.timeline(commands.TimelineRequest{Owner: hunter, Limit: 20, Before: fmt.Sprint("#", sequences[3])})))
	assert.Equal(t, want, namesIn(p.timeline(commands.TimelineRequest{Owner: hunter, Limit: 20, Before: "1,234"})))
	assert.Equal(t, want[2:3], namesIn(p.timeline(commands.TimelineRequest{Owner: hunter, Limit: 20, Source: commands.OnlyRewards})))
}
