package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
	p.awaitIndex()
	p.stop()

	server, js := openStreams(l.data)
	defer server.Close()
	defer js.Conn().Close()
	publishWithIDs(js, players, l.play)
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
		ours := b.work.drainCost(l, func(data string) *process { return b.work.serveCampaign(data) }, (*process).awaitCaughtUp)
		relay := b.work.drainCost(l, func(data string) *process { return b.work.start("relay", data, l.name, strconv.Itoa(l.active)) },
			func(p *process) { p.line() })
		t.compare("Throughline, events/s", ours.rate, "stateless relay, events/s", relay.rate, "ratio (target 0.7 or more)")
		t.add("processor time an event, with NATS, µs", ours.microseconds)
		t.add("the same for the relay, µs", relay.microseconds)
		t.add("written to disk an event, with NATS, bytes", ours.written)
		t.add("the same for the relay, bytes", relay.written)
		t.add("resident memory at the end, with NATS, MiB", ours.memory)
		t.add("the same for the relay, MiB", relay.memory)
		t.add("resident memory beyond the relay's, bytes a player", (ours.memory-relay.memory)*(1<<20)/float64(l.active))
		t.add("records.db before play, bytes a player", diskUse(filepath.Join(l.data, "records.db"))*(1<<20)/float64(l.active))
	})
}

// A drainCost has the processor time and the bytes written for each event, and the MiB at the end.
type drainCost struct{ rate, microseconds, written, memory float64 }

func (w *workspace) drainCost(l backlog, start func(data string) *process, wait func(*process)) (c drainCost) {
	c.rate = w.drainRate(l, start, func(p *process) {
		used, written := p.processorTime(), p.bytesWritten()
		wait(p)
		c.microseconds = float64((p.processorTime() - used).Microseconds()) / float64(l.events())
		c.written, c.memory = (p.bytesWritten()-written)/float64(l.events()), p.memory()
	}, func(p *process, _ string, _ time.Time) { p.checkRewardKeys(l.active * l.rewards) })
	return c
}

// bytesWritten returns how much it has given the system to write to disk so far.
func (p *process) bytesWritten() float64 {
	counts := must(os.ReadFile(fmt.Sprintf("/proc/%d/io", p.cmd.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(`\bwrite_bytes: (\d+)`).FindSubmatch(counts)[1]), 64))
}

// checkRewardKeys finds a player who got one reward twice in place of two, which a count would not.
func (p *process) checkRewardKeys(total int) {
	rewards, paid := p.rewards(), map[string]bool{}
	defer rewards.Stop()
	for range total {
		var cmd events.Command
		check(json.Unmarshal(must(rewards.Next(jetstream.NextMaxWait(time.Minute))).Data(), &cmd))
		key := string(cmd.Owner) + " " + cmd.Key
		if paid[key] {
			panic("paid twice: " + key)
		}
		paid[key] = true
	}
}
