package host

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

const metricPrefix = "throughline_"

// meters count what the engine does, a commit or a turn at a time and never an event at a
// time. The registry is their own, so that one program can hold several hosts.
type meters struct {
	registry                             *prometheus.Registry
	events, commands, rejections, faults prometheus.Counter
	clockSteps                           prometheus.Counter
	commitTime, thinkDelay               prometheus.Histogram
}

func newMeters() *meters {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: metricPrefix + name, Help: help})
	}
	histogram := func(name, help string) prometheus.Histogram {
		buckets := prometheus.ExponentialBuckets(0.00025, 2, 16) // up to 8 s
		return factory.NewHistogram(prometheus.HistogramOpts{Name: metricPrefix + name, Help: help, Buckets: buckets})
	}
	return &meters{
		registry:   registry,
		events:     counter("events_total", "Events committed, with timer ticks and repairs."),
		commands:   counter("commands_total", "Commands committed."),
		rejections: counter("rejections_total", "Events answered with event.rejected."),
		faults:     counter("faults_total", "Panics and other faults in content."),
		clockSteps: counter("clock_steps_total", "Steps of the event stream's clock or of the calendar."),
		commitTime: histogram("commit_seconds", "Time to write and sync one commit."),
		thinkDelay: histogram("think_delay_seconds", "How overdue the earliest think was when brains got a turn."),
	}
}

func (m *meters) committed(entry *record.Entry, began time.Time) {
	m.commitTime.Observe(time.Since(began).Seconds())
	m.events.Add(float64(len(entry.Read)))
	m.commands.Add(float64(len(entry.Outbox)))
	for i := range entry.Outbox {
		if entry.Outbox[i].Name == events.EventRejected {
			m.rejections.Inc()
		}
	}
}

// thought notes a turn of the brains, and when they had wanted it.
func (m *meters) thought(began, due time.Time) {
	if !due.IsZero() && !began.Before(due) {
		m.thinkDelay.Observe(began.Sub(due).Seconds())
	}
}

// countFaults returns a logger for the Invoker, which logs each fault. A trace would tell of
// them too, but at a cost to every step.
func (m *meters) countFaults(log *slog.Logger) *slog.Logger {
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
