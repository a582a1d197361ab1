// Bench measures Throughline beside its peers, and checks that every reward was paid
// exactly once. It reads /proc, so it needs Linux. docs/performance.md has the method.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"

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
	{"hunt", func(b *bench) { b.drain(twoHunts) }},
	{"cellar", func(b *bench) { b.drain(ratCellar) }},
	{"live", (*bench).live},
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
	Only    []string      `arg:"" optional:"" help:"Measures to take: hunt, cellar, live, latency, step, restart, timers, broadcast, brains, pages, cluster, failover. The default is all."`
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
	case "relay":
		profile()
		relay(os.Args[1:])
		return
	case "peer":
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
