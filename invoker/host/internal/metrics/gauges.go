package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
)

const (
	// scrapeWait is how long a scrape waits for NATS, before it says that the host is not ready.
	scrapeWait = 2 * time.Second
	// MaxScrapes is how many scrapes are served at once.
	MaxScrapes = 8
)

var (
	readyGauge     = gauge("ready", "1 while connected to NATS and reading events.")
	heldGauge      = gauge("partitions_held", "Partitions that this process writes.")
	lagGauge       = gauge("lag_events", "Events in the stream that are not yet committed.")
	outboxGauge    = gauge("outbox_commands", "Commands committed and not yet published.")
	outboxAgeGauge = gauge("outbox_age_seconds", "Age of the first command that waits to be published.")
	loadedGauge    = gauge("owners_in_memory", "Owners held in memory.")
	treesGauge     = gauge("active_trees", "Runs of each tree, at the last census.", "tree")
	asideGauge     = gauge("saves_set_aside", "Saves that fit no definition, at the last census.")
	censusAgeGauge = gauge("census_age_seconds", "Time since the last census.")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

// A Reading is the state of the partitions in one process.
type Reading struct {
	admin.Status
	Held, OwnersInMemory int
	OutboxAge            time.Duration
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

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		readyGauge, heldGauge, lagGauge, outboxGauge, outboxAgeGauge, loadedGauge, treesGauge, asideGauge, censusAgeGauge,
	} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	r, ready := g.read(ctx), 0.0
	if r.Ready {
		ready = 1
	}
	set(readyGauge, ready)
	set(heldGauge, float64(r.Held))
	set(lagGauge, float64(r.Lag))
	set(outboxGauge, float64(r.Outbox))
	set(outboxAgeGauge, r.OutboxAge.Seconds())
	set(loadedGauge, float64(r.OwnersInMemory))
	if !r.Coordinator {
		return
	}
	// This waits, because the first scrape after a deploy is the one that should show saves set aside.
	counted := g.counts.Await(ctx)
	if counted.At.IsZero() {
		return // A zero would say that nothing is set aside.
	}
	set(censusAgeGauge, time.Since(counted.At).Seconds())
	set(asideGauge, float64(counted.SetAside))
	for tree, n := range counted.Runs() {
		set(treesGauge, float64(n), tree)
	}
}
