package invoker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func limited(limit time.Duration) nodes.Definition {
	return nodes.Tree("t", nodes.PlayTimeout("limit", limit, nodes.Await("win", "win")))
}

func on(server string) events.Body { return events.Body(fmt.Sprintf(`{"server":%q}`, server)) }

func (w *driver) fromServer(name string, data events.Body) []string {
	return w.handle(events.Event{Name: name, Broadcast: true, Data: data})
}

func (w *driver) beat(server string) []string {
	return w.fromServer(events.ServerHeartbeat, on(server))
}

func TestPlayTimeStopsWithTheHeartbeat(t *testing.T) {
	for _, w := range []*driver{hosted(t, limited(50*time.Second)), embedded(t, limited(50*time.Second))} {
		w.beat("eu1")
		w.send(ann, events.Online, on("eu1"))
		w.send(bob, events.Online, "")
		w.start(ann, "t")
		w.start(bob, "t")
		expect(t, w.pass(time.Hour), finished("t", "failure"))
		require.Equal(t, bob, w.sent[0].Owner)
		due, err := w.NextDue()
		require.NoError(t, err)
		require.Zero(t, due, "nobody is woken while the server is silent")

		w.restart()
		w.beat("eu1")
		expect(t, w.pass(20*time.Second-1))
		expect(t, w.pass(1), finished("t", "failure"))
	}
}

func TestAHeartbeatAndItsLapseTouchNoPlayer(t *testing.T) {
	w := hosted(t, limited(time.Hour))
	w.beat("eu1")
	w.send(ann, events.Online, on("eu1"))
	w.start(ann, "t")
	w.restart()
	for _, gap := range []time.Duration{10 * time.Second, 10 * time.Minute, time.Second} {
		w.beat("eu1")
		w.pass(gap)
		require.Zero(t, w.core.Loaded())
	}
}

func TestOneEventTakesAServersPlayersOffline(t *testing.T) {
	w := hosted(t, nodes.Tree("t", nodes.Await("left", events.Offline)))
	for player, server := range map[events.Owner]string{ann: "eu1", bob: "eu1", "player.cy": "eu10"} {
		w.send(player, events.Online, on(server))
		w.start(player, "t")
	}
	w.send(bob, events.Online, on("eu2"))
	w.fromServer(events.ServerOffline, on("eu1"))
	w.restart()
	expect(t, w.pass(0), finished("t", "success"))
	require.Equal(t, ann, w.sent[0].Owner)

	require.NoError(t, w.Erase(bob))
	w.send("player.cy", events.Offline, "")
	require.Zero(t, w.store.count(record.ListenerPrefix))
}

func TestBadHeartbeatsAreRejected(t *testing.T) {
	w := hosted(t)
	for _, data := range []events.Body{``, `{"server":7}`, `{"server":"a b"}`, `{"server":"a","ttl":0}`, `{"server":"a","ttl":"9"}`, `{"server":"a","ttl":1e9}`} {
		require.Contains(t, fmt.Sprint(w.fromServer(events.ServerHeartbeat, data)), events.EventRejected, data)
	}
	require.Zero(t, w.store.count(record.ServerPrefix))
}

func TestTheLongestSilentServerMakesRoom(t *testing.T) {
	const limit = 10_000
	w := hosted(t, nodes.Tree("t", nodes.Await("left", events.Offline)))
	w.send(ann, events.Online, on("0"))
	w.start(ann, "t")
	for i := range limit {
		w.beat(fmt.Sprint(i))
	}
	require.Contains(t, fmt.Sprint(w.beat("new")), "10000 servers are sending heartbeats")
	w.pass(time.Minute)
	expect(t, w.beat("new"))
	expect(t, w.pass(0), finished("t", "success"))
	require.Equal(t, limit, w.store.count(record.ServerPrefix))
}

// The model counts a player's seconds one at a time.
func TestAPlayLimitEndsAtItsSecondWhateverTheServersDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit, ttl = 12, 3
		w := hosted(t, limited(limit*time.Second))
		w.start(ann, "t")
		var (
			now, played int
			online      bool
			at          string
			until       = map[string]int{}
		)
		for range 60 {
			server := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "server")
			switch act := rapid.SampledFrom([]string{"beat", "wait", "online", "plain", "offline", "gone", "restart", "import"}).Draw(t, "act"); act {
			case "beat":
				w.fromServer(events.ServerHeartbeat, events.Body(fmt.Sprintf(`{"server":%q,"ttl":%d}`, server, ttl)))
				until[server] = now + ttl
			case "online":
				w.send(ann, events.Online, on(server))
				online, at = true, server
			case "plain":
				w.send(ann, events.Online, "")
				online, at = true, ""
			case "offline":
				if w.send(ann, events.Offline, on(server)); at == "" || at == server {
					online, at = false, ""
				}
			case "gone":
				w.fromServer(events.ServerOffline, on(server))
				if delete(until, server); at == server {
					online, at = false, ""
				}
			case "restart":
				w.restart()
			case "import":
				w.pass(0)
				exported, err := w.Export(ann)
				require.NoError(t, err)
				require.NoError(t, w.Erase(ann))
				w.news()
				_, err = w.Import(exported, "")
				require.NoError(t, err)
				w.news()
			case "wait":
				seconds := rapid.IntRange(1, 8).Draw(t, "seconds")
				for range seconds {
					if end, known := until[at]; online && (!known || now < end) {
						played++
					}
					now++
				}
				// Without Work, broadcasts stay under way across later events.
				if w.SetTime(dawn.Add(time.Duration(now) * time.Second)); played >= limit {
					require.Equal(t, []string{finished("t", "failure")}, w.pass(0))
					return
				}
				if rapid.Bool().Draw(t, "work") {
					w.pass(0)
				}
				w.commit()
			}
			require.Len(t, w.state(ann).Trees, 1, "after %d seconds of play", played)
		}
	})
}
