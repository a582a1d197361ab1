// Bench measures Throughline beside its peers, and checks that every reward was paid
// exactly once. It reads /proc, so it needs Linux. docs/performance.md has the method.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/definitions"
)

// roleVariable makes this program one of the processes that it measures.
const roleVariable = "THROUGHLINE_BENCH_ROLE"

type measure struct {
	name string
	run  func(*bench)
}

var measures = []measure{
	{"realistic", (*bench).realistic},
	{"veteran", (*bench).veteran},
	{"hunt", func(b *bench) { b.drain(twoHunts, 0.9) }},
	{"cellar", func(b *bench) { b.drain(ratCellar, 0.7) }},
	{"live", (*bench).live},
	{"http", (*bench).http},
	{"waiting", (*bench).waiting},
	{"latency", (*bench).latency},
	{"step", (*bench).step},
	{"restart", (*bench).restart},
	{"timers", (*bench).timers},
	{"broadcast", (*bench).broadcast},
	{"brains", (*bench).brains},
	{"pages", (*bench).pages},
	{"cluster", (*bench).cluster},
	{"failover", (*bench).failover},
}

// A bench is one invocation. Anything that goes wrong in it is a panic, which main
// reports after stopping the processes that it started.
type bench struct {
	Only    []string      `arg:"" optional:"" help:"Measures to take: realistic, veteran, hunt, cellar, live, http, waiting, latency, step, restart, timers, broadcast, brains, pages, cluster, failover. The default is all."`
	Runs    int           `default:"3" help:"Runs of each measure."`
	Scale   float64       `default:"1" help:"Multiply every size by this, for a quick check."`
	Soak    time.Duration `help:"Instead, play for this long with kills, and check that memory and disk level off."`
	Against string        `placeholder:"COMMIT" help:"Instead, take hunt, cellar or live with both this code and that commit, in turns."`
	// The profile's own cost is in the figures of that run.
	Profile string `type:"existingdir" help:"Write the CPU profiles of the last orchestrator and relay to this folder."`

	work workspace
}

func main() {
	log.SetFlags(0)
	switch os.Getenv(roleVariable) {
	case "orchestrator":
		profile()
		cli.Main(definitions.All())
	case campaignRole:
		profile()
		cli.Main(campaign())
	case "relay":
		profile()
		relay(os.Args[1:])
		return
	case "cluster-relay":
		clusterRelay(os.Args[1:])
		return
	case "peer":
		profile()
		runPeer(os.Args[1:])
		return
	case "nats":
		server, _ := openStreams(os.Args[1])
		fmt.Println("ready", server.URL())
		select {}
	}
	b := &bench{}
	kong.Parse(b)
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run() (err error) {
	for _, name := range b.Only {
		if !slices.ContainsFunc(measures, func(m measure) bool { return m.name == name }) {
			return fmt.Errorf("unknown measure %q", name)
		}
	}
	if b.Runs < 1 || b.Scale < 0.001 {
		return fmt.Errorf("want 1 or more runs, and a scale of 0.001 or more")
	}
	if b.Against != "" {
		if err := b.validateAgainst(); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "throughline-bench-")
	if err != nil {
		return err
	}
	b.work = workspace{dir: dir, orchestrator: must(os.Executable()), profiles: b.Profile, seeds: map[string]string{}}
	defer func() {
		b.work.close()
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	fmt.Printf("%s, %d cores, scale %g: medians of %d runs, with the least and the greatest\n", runtime.Version(), runtime.NumCPU(), b.Scale, b.Runs)
	if b.Soak > 0 {
		b.soak()
		return nil
	}
	if b.Against != "" {
		b.against()
		return nil
	}
	for _, m := range measures {
		if len(b.Only) == 0 || slices.Contains(b.Only, m.name) {
			m.run(b)
		}
	}
	return nil
}

// size and duration apply the scale.
func (b *bench) size(n int) int { return max(10, int(float64(n)*b.Scale)) }

func (b *bench) duration(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(b.Scale, 0.05))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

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

// A comparison prepares a measure for the present orchestrator. It returns a title, and a
// function that takes one run in events a second.
type comparison func(*bench) (title string, run func() float64)

var comparisons = map[string]comparison{
	"hunt":   compareDrain(twoHunts),
	"cellar": compareDrain(ratCellar),
	"live": func(b *bench) (string, func() float64) {
		players := b.size(livePlayers)
		return fmt.Sprintf("Live wolf hunts, publishing included: %s players", count(players)), func() float64 { return b.work.liveRate(players) }
	},
}

func compareDrain(s story) comparison {
	return func(b *bench) (string, func() float64) {
		l := b.backlog(s)
		return l.title(), func() float64 { return b.orchestratorRate(l) }
	}
}

func (b *bench) validateAgainst() error {
	if b.Soak > 0 || b.Profile != "" {
		return errors.New("--against goes with neither --soak nor --profile")
	}
	if len(b.Only) == 0 {
		b.Only = []string{"hunt", "cellar", "live"}
	}
	for _, name := range b.Only {
		if comparisons[name] == nil {
			return fmt.Errorf("--against takes hunt, cellar and live, not %s", name)
		}
	}
	return nil
}

// against gives the same load to the orchestrators of this code and of another commit.
func (b *bench) against() {
	programs := [2]string{b.work.orchestrator, b.work.build(b.Against)}
	for _, name := range b.Only {
		var title string
		var runs [2]func() float64
		for side, program := range programs {
			b.work.orchestrator = program
			title, runs[side] = comparisons[name](b)
		}
		first := 0
		b.repeat(title, func(t *table) {
			var rates [2]float64
			for _, side := range []int{first, 1 - first} {
				b.work.orchestrator = programs[side]
				rates[side] = runs[side]()
			}
			// They take turns to go first, so that a drift in the machine's speed favours neither.
			first = 1 - first
			t.compare("this code, events/s", rates[0], b.Against+", events/s", rates[1], "ratio")
		})
	}
}
