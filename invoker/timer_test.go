package invoker_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

func TestWaitCountsTheTimeThatTheHostWasDown(t *testing.T) {
	for _, back := range []time.Duration{50 * time.Minute, 90 * time.Minute} {
		w := hosted(t, nodes.Tree("t", nodes.Wait("hour", time.Hour)))
		w.start(ann, "t")
		expect(t, w.pass(20*time.Minute))
		w.cfg.Now = dawn.Add(back)
		w.restart()
		due, err := w.NextDue()
		require.NoError(t, err)
		require.Equal(t, dawn.Add(time.Hour), due)
		if back < time.Hour {
			expect(t, w.pass(time.Hour-back-1))
			w.SetTime(due)
		}
		expect(t, w.pass(0), finished("t", "success"))
		require.Equal(t, dawn.Add(max(back, time.Hour)), w.sent[0].At)
		expect(t, w.pass(24*time.Hour))
	}
}

func TestEventTimeDecidesARaceWithADeadline(t *testing.T) {
	for after, want := range map[time.Duration]string{time.Minute - 1: "won", time.Minute: "late"} {
		w := hosted(t, nodes.Tree("t", nodes.Race("r",
			nodes.Sequence(nodes.Await("kill", "kill"), say("won")),
			nodes.Sequence(nodes.Wait("limit", time.Minute), say("late")),
		)))
		w.start(ann, "t")
		w.restart()
		expect(t, w.handle(events.Event{Owner: ann, Name: "kill", Time: dawn.Add(after)}), want, finished("t", "success"))
	}
}

func TestTimeNeitherRunsBackwardNorOverflows(t *testing.T) {
	w := hosted(t, nodes.Tree("t", nodes.Wait("ages", math.MaxInt64)))
	w.handle(events.Event{Owner: ann, Name: "old", Time: dawn.Add(-time.Hour)})
	w.SetTime(time.Date(1500, 1, 1, 0, 0, 0, 0, time.UTC))
	w.pass(-time.Hour)
	require.Equal(t, dawn, w.Now())

	w.SetTime(time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC))
	expect(t, w.start(ann, "t"))
	expect(t, w.pass(math.MaxInt64))
	due, err := w.NextDue()
	require.NoError(t, err)
	require.True(t, due.After(w.Now()))
}

func TestMissedIntervalsCollapseIntoOne(t *testing.T) {
	w := hosted(t, nodes.Tree("t", meter{"m", "x", time.Minute}))
	w.start(ann, "t")
	expect(t, w.pass(630*time.Second), `meter {"heard":0,"spans":"[10m30s]"}`)
	w.send(ann, "x", "")
	w.restart()
	expect(t, w.pass(30*time.Second), `meter {"heard":1,"spans":"[10m30s 30s]"}`)
}

func TestPlayTimeStandsStillWhileOffline(t *testing.T) {
	w := hosted(t, nodes.Tree("played", nodes.Invert(nodes.PlayTimeout("p", 10*time.Minute, nodes.Await("never", "never")))), nodes.Tree("wall", nodes.Wait("w", 10*time.Minute)))
	w.send(ann, events.Online, "")
	w.start(ann, "played")
	w.start(ann, "wall")
	expect(t, w.pass(4*time.Minute))
	w.send(ann, events.Online, "")
	w.send(ann, events.Offline, "")
	w.restart()
	expect(t, w.pass(24*time.Hour), finished("wall", "success"))
	w.send(ann, events.Online, "")
	w.restart()
	expect(t, w.pass(6*time.Minute-1))
	expect(t, w.pass(1), finished("played", "success"))
}

const cancelled = `request.cancelled {"id":"1-1"}`

func TestRequestTimeoutRunsFromWhenItIsSent(t *testing.T) {
	for _, outage := range []time.Duration{0, 10 * time.Second, 5 * time.Minute} {
		w := hosted(t, nodes.Tree("t", ask{"ask", 30 * time.Second}))
		expect(t, w.start(ann, "t"), "ask")
		expect(t, w.pass(outage))
		w.restart()
		expect(t, w.pass(outage))
		w.publish()
		w.restart()
		expect(t, w.pass(30*time.Second-1))
		expect(t, w.pass(1), cancelled, finished("t", "failure"))
		expect(t, w.reply(w.sent[0]))
	}
}

func TestRequestTakesOneReplyAndIsCancelledWhenInterrupted(t *testing.T) {
	w := embedded(t, nodes.Tree("t", ask{"first", time.Minute}, ask{"second", 0}))
	w.start(ann, "t")
	require.True(t, w.sent[0].Request)
	expect(t, w.send(bob, events.Reply, `{"to":"1-1","ok":true}`))
	w.restart()
	expect(t, w.reply(w.sent[0]), "ask")
	expect(t, w.reply(w.sent[0]))
	expect(t, w.pass(time.Hour))
	expect(t, w.stop(ann, "t"), `request.cancelled {"id":"1-2"}`, finished("t", "interrupted"))
	expect(t, w.reply(w.sent[1]))
}
