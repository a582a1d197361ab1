package metrics

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist/record"
)

const prefix = "throughline_"

// Meters count what partitions do. They are updated once for each commit or round of thinking, and
// never for each event.
type Meters struct {
	// Registry is their own, so that one program can hold several hosts.
	Registry                             *prometheus.Registry
	events, commands, rejections, faults prometheus.Counter
	clockSteps                           prometheus.Counter
	commitTime, thinkDelay               prometheus.Histogram
}

// New returns meters at zero.
func New() *Meters {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	histogram := func(name, help string) prometheus.Histogram {
		buckets := prometheus.ExponentialBuckets(0.00025, 2, 16) // up to 8 s
		return factory.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets})
	}
	return &Meters{
		Registry:   registry,
		events:     counter("events_total", "Events committed, with timer ticks and repairs."),
		commands:   counter("commands_total", "Commands committed."),
		rejections: counter("rejections_total", "Events answered with event.rejected."),
		faults:     counter("faults_total", "Panics and other faults in content."),
		clockSteps: counter("clock_steps_total", "Steps of the event stream's clock or of the calendar."),
		commitTime: histogram("commit_seconds", "Time to write and sync one commit."),
		thinkDelay: histogram("think_delay_seconds", "How overdue the earliest think was when brains got a turn."),
	}
}

// Committed counts an entry that has become durable, and how long that took.
func (m *Meters) Committed(entry *record.Entry, took time.Duration) {
	m.commitTime.Observe(took.Seconds())
	m.events.Add(float64(len(entry.Read)))
	m.commands.Add(float64(len(entry.Outbox)))
	for i := range entry.Outbox {
		if entry.Outbox[i].Name == events.EventRejected {
			m.rejections.Inc()
		}
	}
}

// Thought notes how overdue the earliest think was when the brains ran.
func (m *Meters) Thought(late time.Duration) { m.thinkDelay.Observe(late.Seconds()) }

// ClockStepped counts a step of the event stream's clock or of the calendar.
func (m *Meters) ClockStepped() { m.clockSteps.Inc() }

// CountFaults returns a logger for the Invoker that also counts the faults that it logs. A trace
// would tell of them too, but at a cost to every step.
func (m *Meters) CountFaults(log *slog.Logger) *slog.Logger {
	return slog.New(slog.NewMultiHandler(log.Handler(), faultCounter{m.faults}))
}

type faultCounter struct{ prometheus.Counter }

func (faultCounter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (c faultCounter) Handle(_ context.Context, r slog.Record) error {
	if r.Message == string(invoker.TraceFault) {
		c.Inc()
	}
	return nil
}

func (c faultCounter) WithAttrs([]slog.Attr) slog.Handler { return c }
func (c faultCounter) WithGroup(string) slog.Handler      { return c }
