//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

const historyRows = "#history li[data-kind]"

func questAccept(owner events.Owner, quest string) events.Event {
	return events.Event{Owner: owner, Name: "quest.accept", Data: events.Body(`{"quest":"` + quest + `"}`)}
}

func (b browser) showInHistory(filter string) {
	b.t.Helper()
	b.click(`[data-show="` + filter + `"]`)
	b.sees(`[data-show="` + filter + `"][aria-current]`)
}

func (b browser) findInHistory(field, value string) {
	b.t.Helper()
	b.fill("#history-search [name="+field+"]", value)
	b.click("#history-search button")
	b.until(script(`new URLSearchParams(location.search).get(%s) === %s && document.readyState === "complete"`, field, value))
}

func TestInspectorHistoryNamesTheStepThatAnEarlyKillHadNotReached(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Send(questAccept("player.42", "rat_cellar"), begin("player.42", "wolf_hunt"), kills("player.42", 1)[0])
	b.open(server.HTTP + "/owner?name=player.42")
	b.seesText(`#history p:has([data-gist="early"])`, "wolf_hunt wants this kill at `hunt`, but only after `meet`.")
	assert.NotContains(t, b.text(historyRows), "rat_cellar", "it listens for kills too, and is not to blame")
}

func TestInspectorHistoryGivesTheReasonForARefusal(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Send(questAccept("player.42", "rat_king"), events.Event{Owner: "player.42", Name: "dialog.end"})
	server.Settle(0)
	b.open(server.HTTP + "/owner?name=player.42")
	for _, shown := range []string{b.text("#history"), server.Run("why", "player.42")} {
		assert.Contains(t, shown, "It was refused (locked): rat_king needs rat_cellar to be completed first.")
		assert.Contains(t, shown, "It was refused (closed): no conversation is open.")
		assert.NotContains(t, shown, "It was accepted.")
	}
}

func TestInspectorHistoryTakesASequenceAsItIsPrinted(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Send(kills("player.42", 1240)...)
	server.Settle(0)
	b.open(server.HTTP + "/owner?name=player.42")
	printed := b.texts("#history .sequence")
	require.Regexp(t, `^#1,2\d\d$`, printed[5])
	// The orchestrator's own ticks take sequences too, so the numbers have gaps.
	var oldest admin.WhyAnswer
	require.NoError(t, json.Unmarshal([]byte(server.Run("why", "player.42", "--json", "--limit", "40", "--before", "#38")), &oldest))
	fromEnd := func(n int) string { return fmt.Sprint("#", oldest.Events[len(oldest.Events)-1-n].Sequence) }
	require.Regexp(t, `^#3[0-7]$`, fromEnd(0))
	for _, step := range [][2]string{{printed[5], printed[6]}, {printed[9][1:], printed[10]}, {"#38", fromEnd(0)}} {
		before, want := step[0], step[1]
		b.findInHistory("before", before)
		assert.Equal(t, want, b.text("#history .sequence"), before)
	}
	b.click("#earlier")
	b.seesText("#history", "That is all")
	assert.Equal(t, fromEnd(25), b.text("#history .sequence"))
	b.findInHistory("before", "yesterday")
	b.seesText("#history .problem", "want a sequence, or a time")
	b.click("#newest")
	b.seesText("#history .sequence", printed[0])
}

func TestInspectorHistoryTellsOneStoryAndAllThatWasPaid(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	long := url.QueryEscape("player." + strings.Repeat("W", 128))
	b.open(server.HTTP + "/history?name=" + long)
	b.sees("#history .empty")
	b.shoot("history-empty")
	b.click(`#history a[href^="/paid"]`)
	b.sees("#saved .empty")
	b.shoot("paid-empty")

	const player = "player.42"
	server.Send(begin(player, "wolf_hunt"), kills(player, 1)[0], questAccept(player, "rat_king"), questAccept(player, "rat_cellar"),
		events.Event{Owner: player, Name: "kill", Data: `{"creature":"rat","amount":5}`})
	server.Run("repair", player, "complete", "rat_cellar", "report", "--by", "ann", "--reason", "ticket 881: the innkeeper is missing")
	b.open(server.HTTP + "/history?name=" + player)
	b.seesText(`[data-kind="reward"]`, "Paid gold 20")
	b.shoot("history")
	kinds := evaluate[[]string](b, matches(historyRows)+`.map((e) => e.dataset.kind)`)
	assert.Equal(t, []string{"step", "reward", "repair", "step", "event", "step", "event"}, slices.Compact(kinds))

	for filter, want := range map[string][]string{
		"uncounted": {"It was refused", "but only after"}, "repairs": {"“ticket 881: the innkeeper is missing” by ann"},
		"rewards": {"player.42/rat_cellar/pay/1"}, "repeats": nil,
	} {
		b.showInHistory(filter)
		b.sees(".history-end")
		rows := b.texts(historyRows)
		require.Len(t, rows, len(want), filter)
		for i := range want {
			assert.Contains(t, rows[i], want[i])
		}
	}
	b.showInHistory("")
	b.findInHistory("q", "WOLF kill")
	assert.Len(t, b.texts(historyRows), 1)

	// An imported player has a save, and nothing in the streams.
	server.Send(append(append([]events.Event{talk(player)}, kills(player, 10)...), talk(player))...)
	server.Settle(0)
	b.open(server.HTTP + "/paid?name=" + player)
	assert.Equal(t, []string{"gold 100", "gold 20"}, b.texts("#sent li b"))
	b.seesText("#reach", "reaches back to the start")
	b.shoot("paid")
	server.SendAdmin("import", `{"owner":"player.copy","export":`+server.Run("export", player)+`}`)
	b.open(server.HTTP + "/paid?name=player.copy")
	b.sees("#sent .empty")
	b.seesText("#ended", "Completed once")
	assert.ElementsMatch(t, []string{"gold 100", "gold (varies)"}, b.texts("#ended b"))
}

func TestInspectorHistorySearchesNoStreamUntilItsOwnerChanges(t *testing.T) {
	for name, count := range map[string]int{"alone": 1, "cluster": 2} {
		t.Run(name, func(t *testing.T) {
			b := newBrowser(t)
			f, address := smallFleet(t)
			owners := oneInEach()
			owner := owners[0]
			if count == 1 {
				b.open(newOrchestratorOn(t, address).Start().HTTP + "/owner?name=" + string(owner))
			} else { // The page comes from the process that does not hold the owner.
				f.awaitShares(f.add(address, partitions).Start(), f.add(address, partitions).Start())
				status, err := f.operator.Status(t.Context())
				require.NoError(t, err)
				owner = owners[heldBy(status, f.processes[1])[0]]
				b.open(f.processes[0].HTTP + "/owner?name=" + string(owner))
			}
			searches := countSearches(t, f.operator.Conn, owner)
			f.sendEach(questAccept(owner, "rat_cellar"))
			f.settle()
			b.seesText("#history", "Began rat_cellar")
			b.awaitRefreshes(2, func() {})
			require.Positive(t, searches())

			busy := 0
			b.awaitRefreshes(3, func() {
				busy++
				f.sendEach(questAccept(events.Owner(fmt.Sprint("player.busy", busy)), "rat_cellar"))
			})
			assert.Zero(t, searches(), "while %d others were busy", busy)

			f.sendEach(events.Event{Owner: owner, Name: "wave"})
			f.settle()
			b.awaitRefreshes(2, func() {}) // The first may have begun before the event.
			assert.Contains(t, b.text("#history"), "Nobody was listening for wave.")
		})
	}
}

// countSearches returns a function that counts the requests to JetStream that have named an owner
// since it was last called.
func countSearches(t *testing.T, conn *nats.Conn, owner events.Owner) func() int {
	requests := make(chan *nats.Msg, 1<<16)
	_, err := conn.ChanSubscribe("$JS.API.>", requests)
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	return func() (n int) {
		require.NoError(t, conn.Flush())
		for range len(requests) {
			if bytes.Contains((<-requests).Data, []byte("."+owner+".")) {
				n++
			}
		}
		return n
	}
}

// awaitRefreshes does some work over and over, until the page has fetched itself n more times.
func (b browser) awaitRefreshes(n int, work func()) {
	b.t.Helper()
	const fetched = `performance.getEntriesByType("resource").filter((e) => e.initiatorType === "fetch").length`
	want := evaluate[int](b, fetched) + n
	for began, poll := time.Now(), time.Tick(pollEvery); evaluate[int](b, fetched) < want; <-poll {
		require.Less(b.t, time.Since(began), stepLimit, "waiting for the page to refresh")
		work()
	}
}
