package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

// player needs escaping in a URL, and has characters of two, three and four bytes.
const player = "player.Zoë/世界?#%41+&🐺"

// A scenario is one game's life. Each step leaves it running, with every event counted and every reward applied.
type scenario struct {
	t            *testing.T
	orchestrator *orchestrator
	proxy        *proxy
	game         *game
	overHTTP     bool
	// owed has the data of the commands that the game should have applied from the tree echo, in order.
	owed []string
}

func TestClient(t *testing.T) {
	t.Parallel()
	s := &scenario{t: t, orchestrator: &orchestrator{t: t, data: t.TempDir()}, proxy: newProxy(t), overHTTP: *driverCommand != ""}
	s.game = &game{t: t, url: "nats://" + s.proxy.address}
	if s.overHTTP {
		s.game.url, s.orchestrator.flags = "http://"+s.proxy.address, []string{"--game-token", gameToken}
	}
	s.orchestrator.start()
	s.reconnect()
	s.game.save.state = "-"
	s.game.start(false)

	s.step("text and numbers", s.textAndNumbers)
	s.step("malformed events", s.malformedEvents)
	s.step("a handler that fails", s.failingHandler)
	s.step("dropped connections", s.droppedConnections)
	if s.overHTTP {
		s.step("refusals over HTTP", s.refusals)
	}
	s.step("the game is killed", s.gameKilled)
	s.step("a request read twice", s.requestReadTwice)
	s.step("events held until saved", s.heldUntilSaved)
	s.step("a zone starts", s.zoneStarts)
	s.step("sense has only changes", s.senseDeltas)
	s.step("lost sense", s.lostSense)
	s.step("the orchestrator is killed", s.orchestratorKilled)
	s.step("a backlog", s.backlog)
}

func (s *scenario) step(name string, play func()) {
	began := time.Now()
	defer func() {
		if s.t.Failed() {
			s.t.Log("failed in the step:", name)
		}
	}()
	play()
	s.earn("end of " + name) // Whatever was sent or applied twice comes before this.
	s.settle()
	s.t.Logf("%s: %.1f s", name, time.Since(began).Seconds())
}

// reconnect drops every connection, and lets the game make new ones.
func (s *scenario) reconnect() {
	if s.overHTTP {
		s.proxy.route(s.orchestrator.http)
	} else {
		s.proxy.route(s.orchestrator.nats)
	}
}

// owe sends an event for which the game is owed a command with the same data.
func (s *scenario) owe(id, owner, name, data string) {
	s.t.Helper()
	s.game.do("send %s %s %s %s", id, owner, name, data)
	s.owed = append(s.owed, data)
}

func (s *scenario) earn(notes ...string) {
	s.t.Helper()
	for _, note := range notes {
		s.owe("-", player, "earn", fmt.Sprintf(`{"note":%q}`, note))
	}
}

// settle waits until the game has applied what it is owed, once each and in order.
func (s *scenario) settle() {
	s.t.Helper()
	checked := 0
	s.game.until("the game has all its rewards", func() bool {
		applied := s.game.commands(events.RewardGrant, "flaky")
		for ; checked < len(applied); checked++ {
			require.Less(s.t, checked, len(s.owed), "a reward too many: %s", applied[checked].Data)
			require.EqualValues(s.t, player, applied[checked].Owner)
			s.requireJSON(s.owed[checked], applied[checked].Data, "a reward was lost, repeated, changed or out of order")
		}
		return checked == len(s.owed)
	})
}

// requireJSON compares numbers digit for digit, which require.JSONEq does not.
func (s *scenario) requireJSON(want string, got events.Body, problem string) {
	s.t.Helper()
	parse := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(s.t, decoder.Decode(&value), text)
		return value
	}
	require.Equal(s.t, parse(want), parse(string(got)), problem)
}

func (s *scenario) isStored(note string) bool {
	return slices.ContainsFunc(s.orchestrator.stored("earn"), func(e events.Event) bool { return e.Data.Get("note").Text() == note })
}

func (s *scenario) textAndNumbers() {
	s.game.do(`send - %s tree.start {"tree":"echo"}`, player)
	s.owe("-", player, "earn", `{"odd":9007199254740993,"most":9223372036854775807,"least":-9223372036854775808,"half":0.5}`)
	s.owe("-", player, "earn", `{"text":"é 世 🐺 \ud83d\udc3a \" \\ / \n \t \u0001 <&>","list":[],"map":{},"nested":[{"yes":true,"no":false}]}`)
	s.owe("own-id", player, "earn", `{"note":"an id of the game's own"}`)
	s.settle()
	s.game.do(`send own-id %s earn {"note":"the same id again"}`, player)
	s.owe("-", "-", "fair", `{"note":"a broadcast"}`)
	s.settle()

	s.game.do("query %s state", player)
	s.game.until("the query is answered", func() bool { return len(s.game.answers) > 0 })
	require.Contains(s.t, s.game.answers[0], `"echo"`, "the answer is not that of %s", player)
	require.Empty(s.t, s.game.errors, "nothing has gone wrong yet")
}

func (s *scenario) malformedEvents() {
	tooDeep := strings.Repeat(`{"a":`, events.MaxDepth+1) + "1" + strings.Repeat("}", events.MaxDepth+1)
	for i, event := range []string{"nobody earn {}", player + " two..dots {}", player + " earn " + tooDeep} {
		reported := len(s.game.errors)
		s.earn(fmt.Sprint("before malformed ", i))
		refused := s.game.try("send - "+event) != "ok"
		s.earn(fmt.Sprint("after malformed ", i))
		s.settle()
		s.game.until("a malformed event is refused or reported", func() bool { return refused || len(s.game.errors) > reported })
	}
}

func (s *scenario) failingHandler() {
	reported := len(s.game.errors)
	s.owe("-", player, "stumble", `{"note":"fails at first"}`)
	s.earn("waits for the failed command")
	s.settle()
	require.Greater(s.t, len(s.game.errors), reported, "the handler's failure was not reported")
}

// spring sends three events, of which the second has the trap's text, and waits until the trap has acted.
func (s *scenario) spring(t trap) {
	s.t.Helper()
	s.proxy.set(t)
	s.earn(fmt.Sprint("before ", len(s.owed)), t.text, fmt.Sprint("after ", len(s.owed)))
	s.game.until("the proxy sees "+t.text, s.proxy.sprung)
}

func (s *scenario) droppedConnections() {
	s.spring(trap{action: dropRequest, text: "lostRequest"})
	s.settle()

	s.spring(trap{action: withholdAnswers, text: "lostAcknowledgement"})
	s.game.until("the event is stored", func() bool { return s.isStored("lostAcknowledgement") })
	s.reconnect()
	s.settle()

	// No later command comes to show that this one is missing.
	s.proxy.set(trap{action: dropAnswer, text: "lostCommand"})
	s.earn("lostCommand")
	s.game.until("the proxy sees the command", s.proxy.sprung)
	s.settle()
}

func httpError(status, code, headers string) string {
	body := fmt.Sprintf(`{"error":{"code":%q,"message":"the proxy made this up"}}`, code)
	return fmt.Sprintf("HTTP/1.1 %s\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", status, headers, len(body), body)
}

func (s *scenario) refusals() {
	s.spring(trap{action: answerInstead, text: "unavailable", other: httpError("503 Service Unavailable", "unavailable", "Retry-After: 1\r\n")})
	s.settle()

	reported := len(s.game.errors)
	s.spring(trap{action: answerInstead, text: "unauthorized", other: httpError("401 Unauthorized", "unauthorized", "")})
	s.settle()
	require.Greater(s.t, len(s.game.errors), reported, "a 401 was not reported")

	// No check in the client can catch this event, so the orchestrator refuses its batch.
	reported = len(s.game.errors)
	s.proxy.set(trap{action: rewrite, text: "spoiled", other: "spo led"})
	s.earn("before the 400", "just before the 400")
	s.game.do("send - %s spoiled {}", player)
	s.earn("after the 400")
	s.settle()
	require.Greater(s.t, len(s.game.errors), reported, "a 400 was not reported")
	require.Empty(s.t, s.orchestrator.stored("spoiled"), "an event that got 400 was sent again")
}

func (s *scenario) gameKilled() {
	// The save has events that never left.
	s.proxy.route("")
	s.earn("unsent 1", "unsent 2")
	s.owe("-", player, "earn", `{"note":"unsent é🐺","odd":9007199254740993}`)
	s.game.do("save")
	s.game.kill()
	s.reconnect()
	s.game.start(false)
	s.earn("after the unsent 1", "after the unsent 2")
	s.settle()

	// The save has an event that is stored, though the game never heard so.
	s.spring(trap{action: withholdAnswers, text: "storedAndSaved"})
	s.game.until("the event is stored", func() bool { return s.isStored("storedAndSaved") })
	s.game.do("save")
	s.game.kill()
	s.game.start(false)
	s.settle()

	// The game goes back to before some rewards, and to before the ids of their events.
	s.game.do("save")
	s.earn("after the save 1", "after the save 2")
	s.settle()
	s.game.kill()
	s.game.start(false)
	for i := range 3 {
		s.earn(fmt.Sprint("after the restart ", i))
	}
}

func (s *scenario) awaitCommands(name string, count int) {
	s.t.Helper()
	s.game.until("the game has the command "+name, func() bool { return len(s.game.commands(name)) >= count })
}

func (s *scenario) requestReadTwice() {
	s.game.do("save")
	s.game.do(`send - %s tree.start {"tree":"toll"}`, player)
	s.awaitCommands("toll.paid", 1)
	s.game.kill()
	s.game.start(false)
	s.awaitCommands("toll.paid", 1)
	s.earn("after the second answer")
	s.settle()
	require.Len(s.t, s.game.commands("gold.take"), 1)
	require.Len(s.t, s.orchestrator.stored(events.Reply), 1, "the request has two answers")
	s.requireJSON(`{"ok":true,"data":{"amount":9007199254740993}}`, s.game.commands("toll.paid")[0].Data, "the answer was changed")
}

func (s *scenario) heldUntilSaved() {
	const chance = 150 * time.Millisecond
	s.game.do("save")
	s.game.kill()
	s.game.start(true)

	s.earn("saved")
	s.game.do(`send - %s tree.start {"tree":"toll"}`, player)
	s.game.do("save")
	s.game.do(`send - %s earn {"note":"never saved"}`, player)
	s.game.run(chance)
	require.False(s.t, s.isStored("saved"), "an event left before its save was done")
	s.game.do("saved")
	s.awaitCommands("gold.take", 2)
	s.game.run(chance)
	require.False(s.t, s.isStored("never saved"), "an event left that is in no save")
	require.Len(s.t, s.orchestrator.stored(events.Reply), 1, "a reply left that is in no save")

	// What a save holds needs no second word after a restart.
	s.game.kill()
	s.game.start(true)
	s.awaitCommands("gold.take", 2)
	s.game.do("save")
	s.game.kill()
	s.game.start(true)
	s.awaitCommands("toll.paid", 2)

	s.game.do("save")
	s.game.kill()
	s.game.start(false)
}

// backlog is more than one batch may hold, both in events and in bytes.
func (s *scenario) backlog() {
	const small, large = 1010, 18
	s.proxy.route("")
	for n := range small + large {
		padding := ""
		if n >= small {
			padding = strings.Repeat("世", 80_000) // three bytes each, for a client that counts characters
		}
		s.game.do(`send - player.%d noise {"n":%d,"padding":"%s"}`, n%7, n, padding)
	}
	s.reconnect()
	s.earn("after the backlog")
	s.settle()
	stored := s.orchestrator.stored("noise")
	require.Equal(s.t, small+large, len(stored), "events were lost or repeated")
	last := map[events.Owner]int64{}
	for _, e := range stored {
		n := e.Data.Get("n").Int()
		require.GreaterOrEqual(s.t, n, last[e.Owner], "the events of %s are out of order", e.Owner)
		last[e.Owner] = n + 1
	}
}
