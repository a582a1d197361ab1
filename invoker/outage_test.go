package invoker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// In these tests no tick comes before the late event, as after an outage.

func TestWaitsInARowEndWhenTheyWouldHave(t *testing.T) {
	w := hosted(t, nodes.Tree("t",
		nodes.Wait("one", time.Second), nodes.Wait("two", time.Second), nodes.Await("go", "go")))
	w.start(ann, "t")
	expect(t, w.handle(events.Event{Owner: ann, Name: "go", Time: dawn.Add(10 * time.Second)}), finished("t", "success"))
}

func TestAnotherOwnersTimerComesBeforeALaterEvent(t *testing.T) {
	w := hosted(t,
		nodes.Tree("gate", nodes.Wait("shut", time.Second), do("open", func(c nodes.Context) { c.Broadcast("open", nil) })),
		nodes.Tree("t", nodes.Await("open", "open", nodes.Broadcast()), nodes.Await("go", "go")))
	w.start(events.MainWorld, "gate")
	w.start(ann, "t")
	expect(t, w.handle(events.Event{Owner: ann, Name: "go", Time: dawn.Add(10 * time.Second)}),
		finished("gate", "success"), finished("t", "success"))
}

func TestTimersDueTogetherDoNotCrowdOutTheirBroadcasts(t *testing.T) {
	const players = 3000
	w := hosted(t,
		nodes.Tree("t", nodes.Wait("wait", time.Second), do("tell", func(c nodes.Context) { c.Broadcast("done", nil) })),
		nodes.Tree("ear", nodes.Await("hear", "done", nodes.Broadcast(), nodes.Times(players))))
	w.start(events.MainWorld, "ear")
	for p := range players {
		w.start(events.Owner(fmt.Sprint("player.", p)), "t")
	}
	results := map[string]int{}
	for _, line := range w.pass(time.Hour) {
		results[line]++
	}
	assert.Equal(t, map[string]int{finished("t", "success"): players, finished("ear", "success"): 1}, results)
}
