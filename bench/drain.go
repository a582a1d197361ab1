package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// A backlog is a data folder with a story's events waiting in its stream.
type backlog struct {
	story
	data          string
	saved, active int
}

func (b *bench) backlog(s story) backlog {
	l := backlog{story: s, saved: b.size(1_000_000), active: b.size(100_000)}
	l.data = b.work.seeded(s, l.saved)
	server, js := openStreams(l.data)
	publishAll(js, l.active, s.play)
	js.Conn().Close()
	server.Close()
	return l
}

func (l backlog) events() int { return l.active * len(l.play) }

func (l backlog) title() string {
	return fmt.Sprintf("Draining %s events of %s, for %s players among %s saved", count(l.events()), l.name, count(l.active), count(l.saved))
}

// drain has the orchestrator and a relay each work through a copy of one backlog.
func (b *bench) drain(s story, target float64) {
	l := b.backlog(s)
	b.repeat(l.title(), func(t *table) {
		ours := b.orchestratorRate(l)
		relay := b.work.drainRate(l, func(data string) *process { return b.work.start("relay", data, s.name, strconv.Itoa(l.active)) },
			func(p *process) { p.line() }, func(*process, string, time.Time) {})
		t.compare("Throughline, events/s", ours, "stateless relay, events/s", relay, fmt.Sprintf("ratio (target %g or more)", target))
	})
}

func (b *bench) orchestratorRate(l backlog) float64 {
	// By default nothing would be old enough to trim, and trimming belongs in the figure.
	start := func(data string) *process { return b.work.serve(data, "--keep", "1s", "--dedupe-window", "1s") }
	return b.work.drainRate(l, start, (*process).awaitCaughtUp, b.requireMaintenance)
}

// drainRate returns the events a second of a process that is started on a copy of the backlog.
func (w *workspace) drainRate(l backlog, start func(data string) *process, wait func(*process), after func(*process, string, time.Time)) float64 {
	data := w.clone(l.data)
	defer os.RemoveAll(data)
	p := start(data)
	defer p.kill()
	began := time.Now()
	wait(p)
	took := time.Since(began)
	p.checkRewards(l.active, l.rewards)
	after(p, data, began)
	return rate(l.events(), took)
}

// requireMaintenance fails a drain of full size whose figure leaves out folding or trimming.
func (b *bench) requireMaintenance(p *process, data string, began time.Time) {
	folded := must(os.Stat(filepath.Join(data, "records.db"))).ModTime().After(began)
	state := must(p.js.Stream(context.Background(), world.EventStream())).CachedInfo().State
	if trimmed := state.FirstSeq > state.LastSeq/2; b.Scale >= 1 && (!folded || !trimmed) {
		panic(fmt.Sprintf("the drain was too short: folded %t, trimmed %t", folded, trimmed))
	}
}

// openStreams runs the embedded server of a data folder, with no orchestrator.
func openStreams(data string) (*natsbus.Server, jetstream.JetStream) {
	server := must(natsbus.StartServer(natsbus.ServerConfig{World: world, Dir: filepath.Join(data, "streams"), Listen: "127.0.0.1:0"}))
	return server, must(jetstream.New(must(server.Connect())))
}

// relay is the baseline: it decodes each event and publishes the commands that the
// orchestrator would, knowing them from the event's place alone.
func relay(args []string) {
	script, players := stories[args[1]].answers, must(strconv.Atoi(args[2]))
	if args[1] == campaignRole {
		script = sessionAnswers
	}
	answers := script()
	server, js := openStreams(args[0])
	relayFrom(js, server.URL(), players, answers)
}

// relayFrom takes each event in turn for so many players, and gives those the same answers.
func relayFrom(js jetstream.JetStream, url string, players int, answers [][]events.Command) {
	fmt.Println("ready", url)
	consumer := must(js.OrderedConsumer(context.Background(), world.EventStream(), jetstream.OrderedConsumerConfig{}))
	messages := must(consumer.Messages(jetstream.PullMaxBytes(16 << 20)))
	for i := range players * len(answers) {
		msg := must(messages.Next())
		var data map[string]any
		check(json.Unmarshal(msg.Data(), &data))
		owner, _ := events.ParseSubject(msg.Subject())
		for _, cmd := range answers[i/players] {
			cmd.ID, cmd.Owner, cmd.At = "relay-"+strconv.Itoa(i), owner, time.Now()
			must(js.PublishAsync(world.CommandSubject(owner, cmd.Name), must(json.Marshal(cmd)), jetstream.WithStallWait(waitLimit)))
		}
	}
	<-js.PublishAsyncComplete()
	fmt.Println("done")
	time.Sleep(waitLimit) // for the rewards to be checked, after which it is killed
}

// answers returns the commands that follow each event of the play.
func (s story) answers() [][]events.Command { return s.wholeAnswers()[1:] }

func (s story) wholeAnswers() (answers [][]events.Command) {
	inv := embedded()
	for _, e := range s.whole() {
		e.Owner = player(1)
		check(inv.HandleEvent(e))
		answers = append(answers, inv.Commands())
	}
	return answers
}
