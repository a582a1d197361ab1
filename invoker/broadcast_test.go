package invoker_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestBroadcastSpansBatchesAndARestart(t *testing.T) {
	w := hosted(t, nodes.Tree("t", forever("f", nodes.Await("on", "news", nodes.Broadcast()), say("heard"))))
	want := map[events.Owner]int{}
	for i := range 10 {
		o := events.Owner(fmt.Sprint("player.", i))
		w.start(o, "t")
		want[o] = 1
	}
	expect(t, w.broadcast("news"))
	require.Len(t, w.work(3), 3)
	w.restart()
	expect(t, w.send("player.0", "hello", ""))
	expect(t, w.stop("player.9", "t"), "heard", finished("t", "interrupted"))
	expect(t, w.send("player.8", "hello", ""), "heard")
	expect(t, w.start("player.late", "t"))
	w.restart()
	require.Len(t, w.work(3), 3)
	require.Zero(t, w.core.Loaded())
	require.Len(t, w.work(100), 2)

	got := map[events.Owner]int{}
	for _, c := range w.sent {
		if c.Name == "heard" {
			got[c.Owner]++
		}
	}
	require.Equal(t, want, got)
	require.Zero(t, w.store.count(record.BroadcastPrefix))
}

func TestOwnerTakesTimersAndBroadcastsInOrderOfTime(t *testing.T) {
	for at, want := range map[time.Duration][]string{time.Second: nil, time.Hour: {finished("t", "success")}} {
		w := hosted(t, nodes.Tree("t", nodes.Wait("wait", time.Minute), nodes.Await("on", "news", nodes.Broadcast())))
		w.start(ann, "t")
		w.handle(events.Event{Name: "news", Broadcast: true, Time: dawn.Add(at)})
		w.restart()
		expect(t, w.pass(2*time.Hour), want...)
	}
}

func TestBroadcastMadeByATimerComesBeforeTheNextEvent(t *testing.T) {
	w := hosted(t, nodes.Tree("t",
		nodes.Wait("wait", time.Minute),
		do("ring", func(c nodes.Context) { c.Broadcast("bell", nil) }),
		nodes.Await("hear", "bell", nodes.Broadcast()),
		nodes.Await("on", "go"),
	))
	w.start(ann, "t")
	expect(t, w.handle(events.Event{Owner: ann, Name: "go", Time: dawn.Add(time.Hour)}), finished("t", "success"))
}

func TestRejectedBroadcastIsNotOfferedAgain(t *testing.T) {
	refuse := nodes.Handle(func(nodes.Context, events.Event) error { return errors.New("no") })
	w := hosted(t, nodes.Tree("t", nodes.Await("on", "news", nodes.Broadcast(), refuse)))
	w.start(ann, "t")
	w.broadcast("news")
	expect(t, w.send(ann, "hello", ""), `event.rejected {"event":"news","reason":"t/on: no","sequence":0}`)
	w.restart()
	expect(t, w.work(10))
}
