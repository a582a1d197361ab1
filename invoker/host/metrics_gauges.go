package host

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// lagWait is how long a scrape waits for NATS, before it says that the host is not ready.
	lagWait    = 2 * time.Second
	maxScrapes = 8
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
	return prometheus.NewDesc(metricPrefix+name, help, labels, nil)
}

// metricsHandler may be called once.
func (h *Host) metricsHandler() http.Handler {
	registry := h.meters.registry
	registry.MustRegister(gauges{h}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// gauges are read at each scrape, and cost nothing between two.
type gauges struct{ *Host }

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
	ctx, cancel := context.WithTimeout(g.life, lagWait)
	defer cancel()
	var parts []PartitionStatus
	loaded, waited := 0, time.Duration(0)
	for _, p := range g.here() {
		owners, age := p.engine.occupancy()
		parts, loaded, waited = append(parts, p.status()), loaded+owners, max(waited, age)
	}
	status, ready := g.sum(ctx, parts), 0.0
	if status.Ready {
		ready = 1
	}
	set(heldGauge, float64(len(parts)))
	set(readyGauge, ready)
	set(lagGauge, float64(status.Lag))
	set(outboxGauge, float64(status.Outbox))
	set(loadedGauge, float64(loaded))
	set(outboxAgeGauge, waited.Seconds())

	if g.local(coordinator) == nil {
		return // the census is of the whole world, so one process reports it
	}
	g.recentCensus()
	select { // the first scrape after a deploy is the one that should show saves set aside
	case <-g.counted.first:
	case <-ctx.Done():
	}
	census, at := g.recentCensus()
	if at.IsZero() {
		return // a zero would say that nothing is set aside
	}
	set(censusAgeGauge, time.Since(at).Seconds())
	set(asideGauge, float64(census.SetAside))
	runs := map[string]int{}
	for _, crowd := range census.Crowds {
		if crowd.Node == "" {
			runs[crowd.Tree] += crowd.Runs
		}
	}
	for tree, n := range runs {
		set(treesGauge, float64(n), tree)
	}
}

// occupancy returns the owners in memory, and the age of the head of the outbox.
func (e *engine) occupancy() (loaded int, waited time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.outbox.len > 0 {
		waited = max(time.Since(e.outbox.batches[0][0].At), 0)
	}
	return e.inv.Loaded(), waited
}
