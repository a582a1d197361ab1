package world_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

// These tests are of package quest's log, and are here for the same reasons as those of its index.

// A logClient is a game that knows the logs only from the commands.
type logClient map[events.Owner]map[string]quest.LogEntry

func (c logClient) apply(t *testing.T, commands []events.Command) (applied int) {
	for _, command := range commands {
		if command.Name != "quest.log" {
			continue
		}
		var change quest.LogChange
		require.NoError(t, json.Unmarshal([]byte(command.Data), &change))
		if applied++; change.Reset {
			c[command.Owner] = map[string]quest.LogEntry{}
		}
		log := c[command.Owner]
		for _, e := range change.Quests {
			log[e.Quest] = timeless(e)
		}
		for _, name := range change.Removed {
			require.Contains(t, log, name)
			delete(log, name)
		}
	}
	return applied
}

// timeless leaves out what a game counts down for itself.
func timeless(e quest.LogEntry) quest.LogEntry {
	e.SecondsLeft, e.PlaySecondsLeft = 0, min(e.PlaySecondsLeft, 1)
	return e
}

func queriedLog(t *testing.T, w *world.World, o events.Owner) map[string]quest.LogEntry {
	log, after := map[string]quest.LogEntry{}, ""
	for {
		answer, err := w.QueryWith(o, "quest.log", exec.MustBody(events.Data{"limit": 20, "after": after}))
		require.NoError(t, err)
		var page quest.LogPage
		require.NoError(t, json.Unmarshal(answer, &page))
		for _, e := range page.Quests {
			log[e.Quest] = timeless(e)
		}
		if after = page.Next; after == "" {
			return log
		}
	}
}

var (
	loggedNames = []string{"timed", "fair", "rested", "streak", "left", "right", "secret", "ferry"}
	bridgeDown  = nodes.WorldVar("bridge_down", false).GameSet()
)

// loggedContent adds to a book what else a log shows. Its texts differ with each edition.
func loggedContent(book *questBook, edition int) []nodes.Definition {
	texts := dialog.LoadTexts(fstest.MapFS{
		"en.json": {Data: fmt.Appendf(nil, `{"timed.title": "Edition %d", "fair.title": "{{.v}} tickets", "timed.step.n": "{{.count}} done"}`, edition)},
		"de.json": {Data: []byte(`{"timed.title": "Eilig", "secret.title": "Geheim"}`)},
	}, "en")
	work, gift := nodes.Await("work", "work0", nodes.Times(2)), quest.Reward("pay", events.Data{"gold": edition})
	left := quest.New("left", work, gift).Exclusive("side").Resets(quest.Daily("05:00", "UTC"))
	return append(book.definitions(), quest.Log(texts), bridgeDown,
		quest.New("timed", nodes.All("all", quest.Count("n", "work1", 3+edition%2), work), gift).WithinPlay(50*time.Hour).Repeatable(),
		quest.New("fair", work, gift).During(quest.NewSeason("fair", "2030-01-10 00:00", "2030-02-10 00:00", "UTC")).TextArgs(events.Data{"v": bookVar(0)}),
		quest.New("rested", gift.Pending()).Cooldown(40*time.Hour),
		quest.New("streak", gift).Resets(quest.Weekly(time.Monday, "05:00", "UTC")).Streak(),
		left, quest.New("right", quest.Hold("items", nodes.StateVar[int64]("items", 0), 2), gift).Exclusive("side"),
		quest.New("secret", work).AfterFailureNamed("timed", "abandoned").HiddenWhileLocked().OneAttempt(),
		quest.New("ferry", work).When(bridgeDown.Get).Within(90*time.Hour),
	)
}

func loggedMove(t *testing.T, book *questBook) func(*world.World) error {
	r := book.random
	e, handle := events.Event{Owner: bookOwners[r.IntN(2)]}, (*world.World).HandleEvent
	name := loggedNames[r.IntN(len(loggedNames))]
	var data events.Data
	switch r.IntN(20) {
	case 0, 1, 2, 3:
		e.Name, data = "quest.accept", named(name)
	case 4:
		e.Name, data = "quest.abandon", named(name)
	case 5:
		e.Name, data = "dialog.language", events.Data{"lang": []string{"", "de"}[r.IntN(2)]}
	case 6:
		e.Name, data = events.StateSet, events.Data{"items": r.IntN(3)}
	case 7:
		e, data = events.Event{Name: events.WorldSet, Broadcast: true}, events.Data{"bridge_down": r.IntN(2) == 0}
	case 8:
		handle, data = (*world.World).HandleChange, events.Data{"action": []string{"pause", "resume"}[r.IntN(2)], "tree": "ferry", "reason": "test"}
	default:
		return book.move(t)
	}
	e.Data = exec.MustBody(data)
	return func(w *world.World) error { return handle(w, e) }
}

func TestAGameThatAppliesTheCommandsHoldsTheLog(t *testing.T) {
	t.Parallel()
	applied := 0
	for seed := range *seeds / 4 {
		random := rand.New(rand.NewPCG(seed, 1))
		book, client := newQuestBook(random), logClient{}
		// A test that reads the time is asked again only at an event, so every second game has none.
		quiet := seed%2 == 0
		var steady, restless *world.World
		var content []nodes.Definition
		play := func(move func(*world.World) error) {
			require.NoError(t, move(steady))
			require.NoError(t, move(restless))
			commands := steady.Commands()
			require.Equal(t, commands, restless.Commands(), "seed %d", seed)
			applied += client.apply(t, commands)
		}
		for step := range 100 {
			patched := step%20 == 0
			if patched {
				book.edit()
				for i, p := range book.plans {
					if quiet && (p.test == 5 || p.test == 6) {
						book.plans[i].test = 0
					}
				}
				content = loggedContent(book, step/40)
				steady, restless = reopen(t, content, steady), reopen(t, content, restless)
			}
			calendar := steady.Stepped
			if !patched {
				play(loggedMove(t, book))
			}
			for _, o := range bookOwners {
				if step == 0 || !quiet || calendar != steady.Stepped {
					play(func(w *world.World) error { return w.HandleEvent(events.Event{Owner: o, Name: events.Online}) })
				}
			}
			play(func(w *world.World) error { return w.Update(0) })
			for _, o := range bookOwners {
				want := queriedLog(t, steady, o)
				if !assert.ObjectsAreEqual(want, client[o]) {
					got := maps.Clone(client[o])
					maps.DeleteFunc(got, func(name string, e quest.LogEntry) bool { return assert.ObjectsAreEqual(want[name], e) })
					maps.DeleteFunc(want, func(name string, e quest.LogEntry) bool { return assert.ObjectsAreEqual(client[o][name], e) })
					require.Equal(t, want, got, "seed %d, step %d, %s", seed, step, o)
				}
			}
			require.Empty(t, steady.Commands(), "a query had to patch someone")
			saved, err := restless.Snapshot()
			require.NoError(t, err)
			require.NoError(t, restless.Restore(saved))
		}
	}
	assert.Greater(t, applied, 12*int(*seeds))
}

// logWork returns the reads of a few steps and queries, by a player who has finished so many quests.
func logWork(t *testing.T, finished int) map[string]uint64 {
	all := []nodes.Definition{quest.Log(nil), bookVar(0), quest.New("hunt", quest.Count("kill", "kill", 3)).Category("hunts")}
	for i := range finished {
		all = append(all, quest.New(fmt.Sprint("q", i), quest.Reward("pay", nil)).Auto())
	}
	w, work := reopen(t, all, nil), map[string]uint64{}
	send := func(step, name string, data events.Body) {
		before := w.Runner.Reads
		require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: data}))
		work[step] = w.Runner.Reads - before
	}
	send("first", "quest.accept", `{"quest":"hunt"}`)
	delete(work, "first")
	send("a kill", "kill", "")
	w = reopen(t, all, w)
	send("a kill after a restart", "kill", "")
	send("a variable", events.StateSet, `{"v0":1}`)
	for _, args := range []events.Body{`{"status":"active"}`, `{"category":"hunts"}`, `{"limit":5,"after":"q3"}`} {
		before := w.Runner.Reads
		_, err := w.QueryWith("player.1", "quest.log", args)
		require.NoError(t, err)
		work[string(args)] = w.Runner.Reads - before
	}
	send("a completion", "kill", "")
	return work
}

func TestTheLogsWorkDoesNotGrowWithFinishedQuests(t *testing.T) {
	t.Parallel()
	assert.Equal(t, logWork(t, 20), logWork(t, 400))
}

func TestAPatchVisitsOnlyThoseWhoseLogShowsItNow(t *testing.T) {
	t.Parallel()
	saved := store{}
	// open plays some events under a target, and returns the owners that were sent their logs or were saved.
	open := func(target int, script ...events.Event) (told, written []string) {
		content := []nodes.Definition{quest.Log(nil), quest.New("a", quest.Count("n", "kill", target)), quest.New("b", quest.Count("n", "kill", 1))}
		w, err := world.New(content, world.Config{Now: opening, Source: saved})
		require.NoError(t, err)
		for more := true; more; {
			more, err = w.Work(1)
			require.NoError(t, err)
		}
		for _, e := range script {
			require.NoError(t, w.HandleEvent(e))
		}
		batch := w.Flush()
		for _, c := range batch.Changes {
			if saved[c.Key] = c.Value; c.Delete {
				delete(saved, c.Key)
			}
			if name, ok := strings.CutPrefix(c.Key, record.OwnerPrefix); ok {
				written = append(written, name)
			}
		}
		for _, c := range batch.Commands {
			told = append(told, string(c.Owner))
		}
		return told, written
	}
	open(5,
		events.Event{Owner: "player.active", Name: "quest.accept", Data: `{"quest":"a"}`},
		events.Event{Owner: "player.other", Name: "quest.accept", Data: `{"quest":"b"}`},
	)
	told, written := open(3)
	assert.Equal(t, []string{"player.active"}, told)
	assert.Equal(t, []string{"player.active"}, written)
	told, written = open(3)
	assert.Empty(t, append(told, written...))
}

func TestErasingAnOwnerRemovesTheAlarmOfItsLog(t *testing.T) {
	t.Parallel()
	fair := quest.NewSeason("fair", "2030-01-10 00:00", "2030-02-10 00:00", "UTC")
	w := reopen(t, []nodes.Definition{quest.Log(nil), quest.New("a", nodes.Await("work", "work")).During(fair)}, nil)
	require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: events.Online}))
	due, err := w.NextDue()
	require.NoError(t, err)
	require.WithinDuration(t, fair.Start(), due, 0)
	require.NoError(t, w.Erase("player.1"))
	due, err = w.NextDue()
	require.NoError(t, err)
	assert.Zero(t, due)
}
