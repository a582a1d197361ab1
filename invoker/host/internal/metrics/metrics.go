package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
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

func (m *Meters) ClockStepped() { m.clockSteps.Inc() }

// CountRequests measures the game API. It may be called once.
func (m *Meters) CountRequests(routes http.Handler) http.Handler {
	factory := promauto.With(m.Registry)
	held := factory.NewGauge(prometheus.GaugeOpts{Name: prefix + "api_requests_held", Help: "Requests to the game API that await their answers."})
	answered := factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + "api_requests_total", Help: "Answers of the game API."}, []string{"code"})
	return promhttp.InstrumentHandlerInFlight(held, promhttp.InstrumentHandlerCounter(answered, routes))
}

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

const (
	// scrapeWait is how long a scrape waits for NATS, before it says that the host is not ready.
	scrapeWait = 2 * time.Second
	// MaxScrapes is how many scrapes are served at once.
	MaxScrapes = 8
)

// A Reading is the state of the partitions in one process.
type Reading struct {
	admin.Status
	Held, OwnersInMemory, OwnerBytes int
	OutboxAge                        time.Duration
	// Coordinator is true in one process, which reports the census of the whole world.
	Coordinator bool
}

// Handler serves the metrics, and calls read for each scrape. It may be called only once.
func (m *Meters) Handler(read func(context.Context) Reading, counts *census.Cache) http.Handler {
	m.Registry.MustRegister(gauges{read, counts}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: MaxScrapes})
}

type gauges struct {
	read   func(context.Context) Reading
	counts *census.Cache
}

// Describe sends nothing, which lets Collect describe each gauge where it sets it.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, nil), prometheus.GaugeValue, value)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	r, ready := g.read(ctx), 0.0
	if r.Ready {
		ready = 1
	}
	set("ready", ready, "1 while events are being read, committed and published.")
	set("partitions_held", float64(r.Held), "Partitions that this process writes.")
	set("lag_events", float64(r.Lag), "Events in the stream that are not yet committed.")
	set("outbox_commands", float64(r.Outbox), "Commands committed and not yet published.")
	set("outbox_age_seconds", r.OutboxAge.Seconds(), "Age of the first command that waits to be published.")
	set("owners_in_memory", float64(r.OwnersInMemory), "Owners held in memory.")
	set("owner_bytes", float64(r.OwnerBytes), "Estimated memory of those owners.")
	if !r.Coordinator {
		return
	}
	// This waits, because the first scrape after a deploy is the one that should show saves set aside.
	counted := g.counts.Await(ctx)
	if counted.At.IsZero() {
		return // A zero would say that nothing is set aside.
	}
	set("census_age_seconds", time.Since(counted.At).Seconds(), "Time since the last census.")
	set("saves_set_aside", float64(counted.SetAside), "Saves that fit no definition, at the last census.")
	trees := prometheus.NewDesc(prefix+"active_trees", "Runs of each tree, at the last census.", []string{"tree"}, nil)
	for tree, n := range counted.Runs() {
		out <- prometheus.MustNewConstMetric(trees, prometheus.GaugeValue, float64(n), tree)
	}
}
