package host

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const year = 365 * 24 * time.Hour

func TestWhatStampsDoToTheWorldsTime(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	// An event is read when the host's clock shows host, and the machine's is set off from that.
	// passed and calendar are what the world's clock and calendar must then show.
	type event struct {
		stamp, host, set time.Duration
		backlog          bool
		passed, calendar time.Duration
	}
	for name, script := range map[string][]event{
		"an outage is no step": {
			{stamp: m, host: year, backlog: true, passed: m, calendar: m},
			{stamp: year, host: year, passed: year, calendar: year},
		},
		"jitter is no step": {
			{stamp: 10 * s, host: 8 * s, passed: 10 * s, calendar: 10 * s},
			{stamp: 8 * s, host: 9 * s, passed: 10 * s, calendar: 10 * s},
			{stamp: 11 * s, host: 12 * s, passed: 11 * s, calendar: 11 * s},
		},
		"one stamp from the future": {
			{stamp: year, host: m, passed: m, calendar: m},
			{stamp: 2 * m, host: 2 * m, passed: 2 * m, calendar: 2 * m},
		},
		"one stamp from the future in a backlog": {
			{stamp: year, host: h, backlog: true},
			{stamp: m, host: h, passed: m, calendar: m},
		},
		"the stream goes back and returns": {
			{stamp: -year, host: m, passed: m, calendar: m},
			{stamp: -year + m, host: 3 * m, backlog: true, passed: 2 * m, calendar: 2 * m},
			{stamp: 4 * m, host: 4 * m, passed: 4 * m, calendar: 4 * m},
		},
		"the machine is set back": {
			{stamp: -h, set: -h - s, host: s, passed: s, calendar: s},
			{stamp: -h + m, set: -h - s, host: s + m, passed: s + m, calendar: -h + m},
		},
		"the machine is set ahead": {
			{stamp: year + s, set: year, host: s, passed: s, calendar: s},
			{stamp: year + h, set: year, host: h, passed: h, calendar: year + h},
		},
		"the world was left in the future": {
			{stamp: -year, host: -year, calendar: -year},
			{stamp: -year + m, host: -year + m, passed: m, calendar: -year + m},
		},
		"only the host is behind": {{stamp: m, host: -year, passed: m, calendar: m}},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
			var clock streamClock
			world, passed := start, time.Duration(0)
			for i, e := range script {
				var got timing
				clock, got = clock.read(reading{
					stamp: start.Add(e.stamp), world: world, host: start.Add(e.host), wall: start.Add(e.host + e.set), last: !e.backlog,
				})
				by := max(0, got.at.Sub(world))
				if world, passed = world.Add(by), passed+by; !got.calendar.IsZero() {
					world = got.calendar
				}
				assert.Equal(t, []time.Duration{e.passed, e.calendar}, []time.Duration{passed, world.Sub(start)}, "event %d", i)
			}
		})
	}
}

func clockSteps(t *testing.T, m *meters) float64 {
	families, err := m.registry.Gather()
	require.NoError(t, err)
	for _, f := range families {
		if f.GetName() == "throughline_clock_steps_total" {
			return f.GetMetric()[0].GetCounter().GetValue()
		}
	}
	return 0
}

func waitingEngine(t *testing.T, dir string, wait time.Duration, log *bytes.Buffer) *engine {
	store, err := persist.Open(dir, persist.Options{})
	require.NoError(t, err)
	cfg := Config{Definitions: []nodes.Definition{nodes.Tree("t", nodes.Wait("wait", wait))}, Logger: slog.New(slog.NewTextHandler(log, nil))}
	e, err := newEngine(store, cfg.withDefaults(), newMeters(), nil)
	require.NoError(t, err)
	return e
}

var startWaiting = events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"t"}`}

func TestAStampFromTheFutureExpiresNothing(t *testing.T) {
	var log bytes.Buffer
	e := waitingEngine(t, t.TempDir(), time.Hour, &log)
	defer e.store.Close()
	start, bad := startWaiting, events.Event{Owner: "player.1", Name: "kill", Sequence: 2, Time: time.Now().Add(year)}
	start.Sequence, start.Time = 1, time.Now()
	e.deliver(t.Context(), start, 0)
	e.deliver(t.Context(), bad, 0)

	assert.Empty(t, e.inv.Commands())
	assert.WithinDuration(t, time.Now(), e.inv.Now(), time.Minute)
	assert.Equal(t, bad.Mark(), e.head.Cursor)
	assert.Contains(t, log.String(), "the event stream's clock has stepped")
	assert.InDelta(t, 1, clockSteps(t, e.meters), 0)
}

func TestEveryPartitionMeetsAStepOfTheCalendar(t *testing.T) {
	e := waitingEngine(t, t.TempDir(), time.Hour, &bytes.Buffer{})
	defer e.store.Close()
	e.inv.SetTime(time.Now().Add(year))
	e.share = record.Partition{Count: 2, Index: 1 - record.PartitionOf("player.1", 2)}
	e.deliver(t.Context(), events.Event{Owner: "player.1", Name: "kill", Sequence: 1, Time: time.Now()}, 0)
	assert.WithinDuration(t, time.Now(), e.inv.Now(), time.Minute)
}

func TestAWorldThatWasLeftInTheFutureGoesOnWithNoEvent(t *testing.T) {
	t.Parallel()
	cfg := Config{Data: t.TempDir()}
	e := waitingEngine(t, cfg.Data, 50*time.Millisecond, &bytes.Buffer{})
	start := startWaiting
	start.Time = time.Now().Add(year)
	require.NoError(t, e.inv.HandleEvent(start))
	commitNow(t, e)
	require.NoError(t, e.store.Close())

	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cfg.Definitions, cfg.NATS.URL = e.cfg.Definitions, server.URL()
	h, err := Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })

	js, err := jetstream.New(h.conn)
	require.NoError(t, err)
	commands, err := js.Stream(t.Context(), events.DefaultWorld.CommandStream())
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := commands.GetLastMsgForSubject(t.Context(), events.DefaultWorld.CommandSubject(start.Owner, events.TreeFinished))
		return err == nil
	}, 20*time.Second, 5*time.Millisecond)
	assert.InDelta(t, 1, clockSteps(t, h.meters), 0)
}
