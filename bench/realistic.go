package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// campaignRole is the orchestrator with the campaign in place of the sample game.
const campaignRole = "campaign"

// session is 50 events of a veteran's play, of which 18 yield commands. It completes two
// quests, each of which brings an Auto quest, and accepts a third. No daily ends in it, so a
// reset during a run changes no reward.
func session() story {
	first, second, long := chapter(finishedLines+1, 0), chapter(finishedLines+2, 0), chapter(finishedLines, 0)
	aimless := []events.Event{
		event("kill", `{"kind":"boar","amount":1}`), event("pickup", `{"kind":"hide","amount":2}`),
		event("area.entered", `{"area":"marsh"}`), event("kill", `{"kind":"bandit","amount":1}`),
		event("talk", `{"npc":"smith"}`),
	}
	var play []events.Event
	for round := range 5 {
		standing := setVariables(events.Data{reputation(round).Spec().Name: 200})
		play = slices.Concat(play, aimless, []events.Event{first.progress(1), second.progress(1), long.progress(1), standing})
	}
	play = append(play, first.deliver(), setVariables(events.Data{level.Spec().Name: veteranLevel + 1}), second.deliver(),
		bounty(activeDailies).accept(), setVariables(events.Data{storyFlag(0).Spec().Name: false}))
	return story{name: campaignRole, play: play, rewards: 2}
}

// sessionAnswers returns the commands that follow each event of the session.
func sessionAnswers() (answers [][]events.Command) {
	veteran := newVeteran()
	for _, e := range session().play {
		answers = append(answers, veteran.play(e))
	}
	return answers
}

func (w *workspace) serveCampaign(data string, flags ...string) *process {
	return w.start(campaignRole, append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "off"}, flags...)...)
}

// veteransBacklog saves so many veterans, and puts a session of each in the stream.
func (w *workspace) veteransBacklog(players int) backlog {
	l := backlog{story: session(), data: w.scratch(), saved: players, active: players}
	backup := filepath.Join(w.scratch(), "seed")
	writeArchive(backup, newVeteran().copies(players))
	execute(w.command(campaignRole, "restore", backup, "--data", l.data))
	check(os.Remove(backup))
	p := w.serveCampaign(l.data)
	p.awaitCaughtUp()
	p.stop()

	server, js := openStreams(l.data)
	defer server.Close()
	defer js.Conn().Close()
	for i, e := range l.play {
		for p := range players {
			id := jetstream.WithMsgID(strconv.Itoa(i*players + p))
			must(js.PublishAsync(world.EventSubject(player(p), e.Name), []byte(e.Data), id, jetstream.WithStallWait(waitLimit)))
		}
	}
	<-js.PublishAsyncComplete()
	return l
}

func writeArchive(path string, all record.Walk) {
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	archive := record.NewArchiveWriter(buffered)
	check(all(archive.Add))
	check(archive.Close())
	check(buffered.Flush())
	check(file.Close())
}

// realistic is drain for veterans of the campaign, all of whom start on disk.
func (b *bench) realistic() {
	l := b.work.veteransBacklog(b.size(5_000))
	title := fmt.Sprintf("Draining %s events with ids, for %s players with %s finished and %d active quests",
		count(l.events()), count(l.active), count(finishedQuests), activeQuests)
	b.repeat(title, func(t *table) {
		var used time.Duration
		var memory float64
		// drain notes what a process uses while it waits.
		drain := func(start func(data string) *process, wait func(*process)) float64 {
			return b.work.drainRate(l, start, func(p *process) {
				before := p.processorTime()
				wait(p)
				used, memory = p.processorTime()-before, p.memory()
			}, func(*process, string, time.Time) {})
		}
		ours := drain(func(data string) *process { return b.work.serveCampaign(data) }, (*process).awaitCaughtUp)
		ourTime, ourMemory := used, memory
		relay := drain(func(data string) *process { return b.work.start("relay", data, l.name, strconv.Itoa(l.active)) },
			func(p *process) { p.line() })
		t.compare("Throughline, events/s", ours, "stateless relay, events/s", relay, "ratio (target 0.7 or more)")
		t.add("processor time an event, with NATS, µs", float64(ourTime.Microseconds())/float64(l.events()))
		t.add("the same for the relay, µs", float64(used.Microseconds())/float64(l.events()))
		t.add("resident memory at the end, with NATS, MiB", ourMemory)
		t.add("the same for the relay, MiB", memory)
		t.add("records.db before play, bytes a player", diskUse(filepath.Join(l.data, "records.db"))*(1<<20)/float64(l.active))
	})
}
