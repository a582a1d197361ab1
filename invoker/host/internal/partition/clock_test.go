package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const year = 365 * 24 * time.Hour

func TestWhatStampsDoToTheWorldsTime(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	// An event is read when the steady clock shows host, and the machine's is set off from that.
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
					stamp: start.Add(e.stamp), world: world, steady: start.Add(e.host), wall: start.Add(e.host + e.set), last: !e.backlog,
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

var waiting = nodes.Tree("t", nodes.Wait("wait", time.Hour))

func TestAStampFromTheFutureExpiresNothing(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, waiting)
	start := events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"t"}`, Sequence: 1, Time: h.time.Wall}
	bad := events.Event{Owner: "player.1", Name: "kill", Sequence: 2, Time: h.time.Wall.Add(year)}
	h.read(0, start, bad)
	h.commitAll()

	assert.Zero(t, h.outbox.len)
	assert.WithinDuration(t, h.time.Wall, h.world.Now(), 0)
	assert.Equal(t, bad.Mark(), h.cfg.Store.Head().Cursor)
	assert.Contains(t, h.log.String(), "the event stream's clock has stepped")
	assert.Equal(t, 1, h.clockSteps)
}

func TestEveryPartitionMeetsAStepOfTheCalendar(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{Count: 2, Index: 1 - record.PartitionOf("player.1", 2)}, waiting)
	h.world.SetTime(h.time.Wall.Add(year))
	h.read(0, events.Event{Owner: "player.1", Name: "kill", Sequence: 1, Time: h.time.Wall})
	assert.WithinDuration(t, h.time.Wall, h.world.Now(), 0)
}
