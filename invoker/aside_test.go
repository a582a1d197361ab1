package invoker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// older is a binary that sets aside every save of version 2.
var older = revision(1, upon("other"))

func TestARunSetAsideTakesItsEventsWhenItReturns(t *testing.T) {
	for name, c := range map[string]struct {
		steps                   []nodes.Node
		before, meanwhile, want string
	}{
		"its own step and the next": {
			[]nodes.Node{upon("a", nodes.Times(3)), upon("b"), say("paid")}, "a", "a x a b", "paid success",
		},
		"in their order": {
			[]nodes.Node{upon("a"), say("first"), upon("b"), say("paid")}, "", "b a", "first",
		},
		"before a deadline": {
			[]nodes.Node{nodes.Timeout("limit", time.Hour, upon("a")), say("paid")}, "", "59m a 2h", "paid success",
		},
		"not after a deadline": {
			[]nodes.Node{nodes.Timeout("limit", time.Hour, upon("a")), say("paid")}, "", "61m a", "failure",
		},
		"after a wait": {
			[]nodes.Node{nodes.Wait("nap", time.Hour), upon("a"), say("paid")}, "", "61m a", "paid success",
		},
		"a broadcast that the older binary does not know": {
			[]nodes.Node{upon("dawn", nodes.Broadcast()), say("paid")}, "", "!dawn", "paid success",
		},
	} {
		t.Run(name, func(t *testing.T) {
			newer := revision(2, c.steps...)
			w := hosted(t, newer)
			w.start(ann, "t")
			w.story(c.before)
			w.restart(older)
			assert.Empty(t, w.story(c.meanwhile))
			w.restart(older)
			w.restart(newer)
			assert.Equal(t, c.want, w.story("0s"))
			w.restart(newer)
			assert.Empty(t, w.story("0s x"), "it takes them once")
		})
	}
}

func TestKeptEventsReachNoOtherTreeAgain(t *testing.T) {
	newer, other := revision(2, upon("a"), say("paid")), nodes.Tree("u", upon("a", nodes.Times(2)), say("twice"))
	w := hosted(t, newer, other)
	w.start(ann, "t")
	w.start(ann, "u")
	w.restart(older, other)
	w.story("a")
	w.restart(newer, other)
	assert.Equal(t, "paid success", w.story("0s"))
}

func TestARunSetAsideKeepsTheReplyToItsRequest(t *testing.T) {
	newer := revision(2, nodes.Request("fee", "gold.take", nil, time.Minute), say("goods"))
	w := hosted(t, newer)
	w.start(ann, "t")
	w.publish()
	w.restart(older)
	w.reply(w.sent[0])
	w.story("1h")
	w.restart(newer)
	assert.Equal(t, "goods success", w.story("0s"), "the player has paid")
}

func TestKeptEventsAreBounded(t *testing.T) {
	large := events.Body(`{"pad":"` + strings.Repeat("x", 100<<10) + `"}`)
	for data, kept := range map[events.Body]int{"": 1000, large: 2} {
		newer := revision(2, upon("a", nodes.Times(kept+1)))
		w := hosted(t, newer)
		w.start(ann, "t")
		w.restart(older)
		for range 1001 {
			w.send(ann, "unheard", "")
		}
		for range kept + 1 {
			w.send(ann, "a", data)
		}
		w.story("a")
		w.restart(newer)
		assert.Empty(t, w.story("0s"))
		assert.Equal(t, "success", w.story("a"))
	}
}

func TestKeptEventsTravelInAnExport(t *testing.T) {
	newer := revision(2, nodes.Timeout("limit", time.Hour, upon("a", nodes.Where("id", int64(76561198000000001)))), say("paid"))
	w := hosted(t, newer)
	w.start(ann, "t")
	w.restart(older)
	w.send(ann, "a", `{"id":76561198000000001}`)
	w.story("2h")
	exported, err := w.Export(ann)
	require.NoError(t, err)

	elsewhere := hosted(t, newer)
	_, err = elsewhere.Import(exported, bob)
	require.NoError(t, err)
	expect(t, elsewhere.news(), "paid", finished("t", "success"))
}

func TestStoppingARunSetAsideIsRejected(t *testing.T) {
	w := hosted(t, revision(2, upon("a")))
	w.start(ann, "t")
	w.restart(older)
	expect(t, w.stop(ann, "t"), `event.rejected {"event":"tree.stop","reason":"t is set aside until a patch fits its save","sequence":0}`)
}

func TestABroadcastReachesAnAbsentListenerWhoseNodeWasRenamed(t *testing.T) {
	w := hosted(t, revision(1, nodes.Await("old", "dawn", nodes.Broadcast()), say("up")))
	w.start(ann, "t")
	w.restart(revision(2, nodes.Await("new", "dawn", nodes.Broadcast()), say("up")), nodes.Migrate("t", 1, nodes.RenameNode("old", "new")))
	assert.Equal(t, "up success", w.story("!dawn"))
}
