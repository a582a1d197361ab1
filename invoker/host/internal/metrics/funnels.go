package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// Funnels collects the totals of the whole world. The function returns none in all but one process.
// Every label comes from the definitions, which is why the reasons for failures are left out.
type Funnels func(context.Context) ([]admin.Funnel, error)

var (
	funnelStarted = prometheus.NewDesc(prefix+"funnel_started_total", "Attempts at each quest or tree.", []string{"tree"}, nil)
	funnelReached = prometheus.NewDesc(prefix+"funnel_reached_total", "Attempts that have entered each step.", []string{"tree", "step"}, nil)
	funnelEnded   = prometheus.NewDesc(prefix+"funnel_ended_seconds", "Time from the start of an attempt to its end.", []string{"tree", "result"}, nil)
)

// Describe implements [prometheus.Collector].
func (Funnels) Describe(out chan<- *prometheus.Desc) {
	out <- funnelStarted
	out <- funnelReached
	out <- funnelEnded
}

// Collect implements [prometheus.Collector].
func (read Funnels) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	all, err := read(ctx)
	if err != nil {
		return // A sum that lacked a partition would look like a counter's reset.
	}
	for _, f := range all {
		out <- prometheus.MustNewConstMetric(funnelStarted, prometheus.CounterValue, float64(f.Started), f.Tree)
		for _, step := range f.Steps {
			if !step.Removed {
				out <- prometheus.MustNewConstMetric(funnelReached, prometheus.CounterValue, float64(step.Count), f.Tree, step.Node)
			}
		}
		for result, n := range map[string]admin.FunnelCount{"completed": f.Completed, "failed": f.Failed, "abandoned": f.Abandoned} {
			out <- prometheus.MustNewConstSummary(funnelEnded, n.Count, n.TotalSeconds, nil, f.Tree, result)
		}
	}
}
