package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// A table gathers the figures of one measure over its runs, in the order of first use.
type table struct {
	names   []string
	samples map[string][]float64
}

func (t *table) add(name string, v float64) {
	if t.samples[name] == nil {
		t.names = append(t.names, name)
	}
	t.samples[name] = append(t.samples[name], v)
}

// compare adds two figures of one run, and their ratio.
func (t *table) compare(name string, v float64, peer string, w float64, ratio string) {
	t.add(name, v)
	t.add(peer, w)
	t.add(ratio, v/w)
}

// repeat takes a measure once for each run, and prints it.
func (b *bench) repeat(title string, run func(*table)) {
	fmt.Printf("\n%s\n", title)
	t := table{samples: map[string][]float64{}}
	for range b.Runs {
		run(&t)
	}
	for _, name := range t.names {
		s := t.samples[name]
		fmt.Printf("  %-58s %10s  (%s to %s)\n", name, figure(quantile(s, 0.5)), figure(slices.Min(s)), figure(slices.Max(s)))
	}
}

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(math.Round(q*float64(len(samples)-1)))]
}

func figure(v float64) string {
	if v >= 1000 {
		return count(int(v))
	}
	return fmt.Sprintf("%.3g", v)
}

func count(n int) string { return humanize.Comma(int64(n)) }

func rate(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
