package funnels_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/funnels"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

var dawn = time.Date(2030, 1, 1, 6, 0, 0, 0, time.UTC)

// A game commits each event to a store, and then starts again from that store alone.
type game struct {
	*testing.T
	*world.World
	defs  []nodes.Definition
	store *keyspace.Keyspace
	now   time.Time
}

func newGame(t *testing.T, defs ...nodes.Definition) *game {
	g := &game{T: t, store: &keyspace.Keyspace{}, now: dawn}
	g.patch(defs...)
	return g
}

func (g *game) patch(defs ...nodes.Definition) {
	var err error
	g.defs = defs
	g.World, err = world.New(defs, world.Config{Now: g.now, Source: g.store})
	require.NoError(g, err)
}

func (g *game) commit() {
	for _, change := range g.Flush().Changes {
		g.store.Apply(change)
	}
	g.patch(g.defs...)
}

func (g *game) event(player, name string, data events.Body) events.Event {
	return events.Event{Owner: events.Owner("player." + player), Name: name, Data: data, Time: g.now}
}

func (g *game) send(player, name string, data events.Body) {
	require.NoError(g, g.HandleEvent(g.event(player, name, data)))
	g.commit()
}

// play sends events that have no data.
func (g *game) play(player string, names ...string) {
	for _, name := range names {
		g.send(player, name, "")
	}
}

func (g *game) start(player, tree string) {
	g.send(player, events.TreeStart, events.Body(`{"tree":"`+tree+`"}`))
}

func (g *game) accept(player, name string) {
	g.send(player, "quest.accept", events.Body(`{"quest":"`+name+`"}`))
}

func (g *game) repair(player string, repair events.Body) {
	require.NoError(g, g.HandleRepair(g.event(player, "", repair)))
	require.Equal(g, "repair.applied", g.Env.Outbox.Commands[0].Name, g.Env.Outbox.Commands[0].Data)
	g.commit()
}

func (g *game) read(q admin.FunnelRequest, stores ...*keyspace.Keyspace) ([]admin.Funnel, error) {
	if err := funnels.Check(q); err != nil {
		return nil, err
	}
	if len(stores) == 0 {
		stores = append(stores, g.store)
	}
	report := funnels.NewReport(g.Env.Catalog, q)
	for _, store := range stores {
		for query, more := (funnels.Query{FunnelRequest: q}), true; more; {
			page, err := query.Read(g.Env.Catalog, store)
			require.NoError(g, err)
			require.NoError(g, report.Add(page))
			query.Resume, more = page.Next, page.Next != ""
		}
	}
	return report.Funnels()
}

func (g *game) funnel(tree string) admin.Funnel {
	all, err := g.read(admin.FunnelRequest{Tree: tree})
	require.NoError(g, err)
	require.Len(g, all, 1)
	return all[0]
}

// counts writes a funnel on one line. A removed step has a minus, and a failure an exclamation mark.
func counts(f admin.Funnel) string {
	text := fmt.Sprint("started=", f.Started)
	for _, step := range f.Steps {
		text += fmt.Sprintf(" %s%s=%d", map[bool]string{true: "-"}[step.Removed], step.Node, step.Count)
	}
	for _, failure := range f.Failures {
		text += fmt.Sprintf(" !%s=%d", failure.Reason, failure.Count)
	}
	return text + fmt.Sprintf(" completed=%d abandoned=%d active=%d", f.Completed.Count, f.Abandoned.Count, f.Active)
}

func (g *game) expect(tree, want string) {
	g.Helper()
	assert.Equal(g, want, counts(g.funnel(tree)))
}

// awaits returns a step for each name, which waits for the event of that name.
func awaits(names ...string) (steps []nodes.Node) {
	for _, name := range names {
		steps = append(steps, nodes.Await(name, name))
	}
	return steps
}

func TestEveryEndOfAQuest(t *testing.T) {
	g := newGame(t, quest.New("ferry", awaits("board", "land")...).Within(time.Hour).FailOn("drown"))
	g.expect("ferry", "started=0 board=0 land=0 completed=0 abandoned=0 active=0")
	for _, player := range []string{"done", "quit", "sunk", "late", "gone", "idle"} {
		g.accept(player, "ferry")
	}
	g.accept("idle", "ferry") // refused
	g.now = dawn.Add(time.Minute)
	g.play("done", "board")
	g.play("sunk", "drown")
	g.now = dawn.Add(3 * time.Minute)
	g.play("quit", "board")
	g.send("quit", "quest.abandon", `{"quest":"ferry"}`)
	g.play("done", "land")
	require.NoError(t, g.Erase("player.gone"))
	g.commit()
	g.now = dawn.Add(48 * time.Hour)
	g.play("late", "board")

	g.expect("ferry", "started=6 board=6 land=2 !timeout=2 !drown=1 !erased=1 completed=1 abandoned=1 active=0")
	f := g.funnel("ferry")
	assert.InDelta(t, 120, f.Steps[1].MeanSeconds, 0)
	assert.InEpsilon(t, 60, f.Steps[1].P50Seconds, 0.125)
	assert.InEpsilon(t, 180, f.Steps[1].P90Seconds, 0.125)
	assert.Equal(t, admin.FunnelCount{Count: 1, TotalSeconds: 180, MeanSeconds: 180, P50Seconds: 180, P90Seconds: 180, P99Seconds: 180}, f.Completed)
	assert.InDelta(t, 3600, f.Failures[0].MeanSeconds, 0, "a timer that is taken late counts as of when it was due")
	assert.EqualValues(t, 4, f.Failed.Count)
}

func TestEveryEndOfAPlainTree(t *testing.T) {
	g := newGame(t, nodes.Tree("door", nodes.Race("ways",
		nodes.Await("open", "open"),
		nodes.Sequence(nodes.Await("jam", "jam"), nodes.Fail("jammed")),
		nodes.Sequence(nodes.Await("kick", "kick"), nodes.WaitFor("bug", func(nodes.Context) time.Duration { panic("oops") })),
	)))
	for _, name := range []string{"open", "jam", "kick", events.TreeStop} {
		g.start("ann", "door")
		g.send("ann", name, `{"tree":"door"}`)
	}
	g.expect("door", "started=4 open=4 jam=4 jammed=1 kick=4 bug=1 !failed=1 !fault=1 completed=1 abandoned=1 active=0")
}

func TestAQuestStartsWhenItIsAccepted(t *testing.T) {
	g := newGame(t, quest.New("escort", nodes.Await("claim", "claim"), quest.Accept("go"), nodes.Await("arrive", "arrive")))
	g.accept("ann", "escort")
	g.accept("bob", "escort")
	g.send("bob", "quest.abandon", `{"quest":"escort"}`)
	g.expect("escort", "started=0 claim=0 go=0 arrive=0 completed=0 abandoned=0 active=0")
	g.play("ann", "claim")
	g.expect("escort", "started=1 claim=1 go=1 arrive=1 completed=0 abandoned=0 active=1")
}

func TestLoopsAndRepairsCountAStepOnce(t *testing.T) {
	g := newGame(t, nodes.Tree("laps", nodes.Repeat("three", 3, nodes.Sequence(awaits("out", "back")...)), nodes.Await("rest", "rest")))
	g.start("ann", "laps")
	g.play("ann", "out", "back", "out", "back", "out")
	g.repair("ann", `{"action":"restart","tree":"laps"}`)
	g.play("ann", "out")
	g.expect("laps", "started=1 out=1 back=1 rest=0 completed=0 abandoned=0 active=1")
	g.repair("ann", `{"action":"complete","tree":"laps"}`)
	g.expect("laps", "started=1 out=1 back=1 rest=0 completed=1 abandoned=0 active=0")
}

func TestALongTreeCountsEachStepOnce(t *testing.T) {
	var steps []nodes.Node
	for i := range 1100 {
		steps = append(steps, nodes.Emit(fmt.Sprint("s", i), "beep", nil))
	}
	lap := nodes.Repeat("twice", 2, nodes.Sequence(nodes.Sequence(steps...), nodes.Await("turn", "turn")))
	g := newGame(t, nodes.Tree("long", lap))
	g.start("ann", "long")
	g.patch(nodes.Tree("long", nodes.Await("new", "new"), lap))
	g.play("ann", "turn", "turn")

	f := g.funnel("long")
	require.Len(t, f.Steps, 1024+1, "the patch has pushed one step past the limit")
	for _, step := range f.Steps[1:] {
		require.EqualValues(t, 1, step.Count, step.Node)
	}
	assert.EqualValues(t, 1, f.Completed.Count)
}

func TestPatchesKeepCountsWithTheirSteps(t *testing.T) {
	g := newGame(t, nodes.Tree("mine", awaits("dig", "haul", "sell")...))
	g.start("ann", "mine")
	g.play("ann", "dig", "haul")

	// The id "dig" now means a later step, and ann starts over.
	g.patch(nodes.Tree("quarry", awaits("survey", "blast", "dig", "sell")...).Version(2), nodes.RenameTree("mine", "quarry"),
		nodes.Migrate("quarry", 1, nodes.RenameNode("dig", "blast"), nodes.Restart()))
	g.play("ann", "survey")
	g.start("bob", "quarry")
	g.expect("quarry", "started=2 survey=2 blast=1 dig=0 sell=1 -haul=1 completed=0 abandoned=0 active=2")
	g.play("ann", "blast", "dig", "sell")
	g.expect("mine", "started=2 survey=2 blast=1 dig=1 sell=1 -haul=1 completed=1 abandoned=0 active=1")

	byVersion, err := g.read(admin.FunnelRequest{Tree: "quarry", ByVersion: true})
	require.NoError(t, err)
	require.Len(t, byVersion, 2)
	assert.Equal(t, "started=1 survey=1 blast=1 dig=1 sell=1 -haul=1 completed=1 abandoned=0 active=0", counts(byVersion[0]))
	assert.Equal(t, "started=1 survey=1 blast=0 dig=0 sell=0 completed=0 abandoned=0 active=1", counts(byVersion[1]))
}

func TestRetiredRunsFail(t *testing.T) {
	g := newGame(t, quest.New("old", awaits("wait")...), nodes.Tree("gone", awaits("wait")...))
	g.accept("ann", "old")
	g.start("ann", "gone")
	g.patch(quest.New("old", awaits("wait")...).Version(2), nodes.Migrate("old", 1, nodes.Retire()), nodes.RetireTree("gone"))
	g.play("ann", "hello")
	g.expect("old", "started=1 wait=1 !retired=1 completed=0 abandoned=0 active=0")
	g.expect("gone", "started=1 -wait=1 !retired=1 completed=0 abandoned=0 active=0")
}

func TestAttemptsThatStartedUncountedStayOut(t *testing.T) {
	g := newGame(t, quest.New("ferry", awaits("board", "land")...))
	g.Env.Funnels.Off = true // as in a release that had no funnels
	g.accept("old", "ferry")
	g.accept("ann", "ferry")
	exported, err := g.Export("player.ann")
	require.NoError(t, err)
	_, err = g.Import(exported, "player.copy")
	require.NoError(t, err)
	g.commit()
	for _, player := range []string{"old", "copy", "ann"} {
		g.play(player, "board", "land")
	}
	g.expect("ferry", "started=1 board=1 land=1 completed=1 abandoned=0 active=0")
}

func TestDaysAreThoseOfTheStart(t *testing.T) {
	g := newGame(t, nodes.Tree("inn", awaits("sleep", "wake")...))
	const days = 400 // enough for several pages
	for day := range days {
		g.now = dawn.AddDate(0, 0, day)
		g.play("ann", "sleep", "wake")
		g.start("ann", "inn")
	}
	all, err := g.read(admin.FunnelRequest{Tree: "inn", ByDay: true})
	require.NoError(t, err)
	require.Len(t, all, days)
	for day, f := range all[:days-1] {
		require.Equal(t, dawn.AddDate(0, 0, day).Format(time.DateOnly), f.Day)
		require.Equal(t, "started=1 sleep=1 wake=1 completed=1 abandoned=0 active=0", counts(f))
	}
	february, err := g.read(admin.FunnelRequest{From: "2030-02-01", To: "2030-02-28"})
	require.NoError(t, err)
	assert.Equal(t, "started=28 sleep=28 wake=28 completed=28 abandoned=0 active=0", counts(february[0]))
	other, err := g.read(admin.FunnelRequest{Version: 2})
	require.NoError(t, err)
	assert.Empty(t, other)
}

func TestPlayersCannotAddReasonsWithoutEnd(t *testing.T) {
	g := newGame(t, quest.New("riddle", guess{}))
	for i := range 70 {
		g.accept("ann", "riddle")
		g.send("ann", "guess", events.Body(fmt.Sprintf(`{"text":"%03d%s"}`, i, strings.Repeat("é", 100))))
	}
	f := g.funnel("riddle")
	assert.EqualValues(t, 70, f.Failed.Count)
	require.Len(t, f.Failures, 65)
	assert.Equal(t, "other", f.Failures[0].Reason)
	assert.EqualValues(t, 6, f.Failures[0].Count)
	assert.Equal(t, "000"+strings.Repeat("é", 30), f.Failures[1].Reason)
}

// A guess fails its quest with the player's text as the reason.
type guess struct{}

func (guess) Spec() nodes.Spec {
	return nodes.Spec{Kind: "guess", ID: "guess", Events: []nodes.Subscription{{Name: "guess"}}}
}
func (guess) Init(nodes.Frame) nodes.Status { return nodes.Running }
func (guess) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	return quest.Failure(f, e.Data.Get("text").Text())
}

func TestCountsAddUpThroughAChangeOfPartitions(t *testing.T) {
	g := newGame(t, nodes.Tree("inn", awaits("sleep", "wake")...))
	const players = 12
	for p := range players {
		g.start(fmt.Sprint(p), "inn")
	}
	for _, round := range []struct {
		count int
		event string
		want  string
	}{
		{3, "sleep", "started=12 sleep=12 wake=12 completed=0 abandoned=0 active=12"},
		{2, "wake", "started=12 sleep=12 wake=12 completed=12 abandoned=0 active=0"},
	} {
		parts := map[*keyspace.Keyspace]record.Walk{}
		for index := range round.count {
			share := record.Partition{Index: index, Count: round.count}
			part := &game{T: t, store: fill(t, share.Split(walkAll(g.store))), now: g.now}
			part.patch(g.defs...)
			for p := range players {
				if share.Holds(events.Owner(fmt.Sprint("player.", p))) {
					part.play(fmt.Sprint(p), round.event)
				}
			}
			parts[part.store] = walkAll(part.store)
		}
		apart, err := g.read(admin.FunnelRequest{Tree: "inn"}, slices.Collect(maps.Keys(parts))...)
		require.NoError(t, err)
		assert.Equal(t, round.want, counts(apart[0]))
		g.store = fill(t, record.Merge(slices.Collect(maps.Values(parts))))
		g.expect("inn", round.want)
	}
}

func walkAll(store *keyspace.Keyspace) record.Walk {
	return func(visit record.Visit) error {
		for _, c := range store.Flush(0) {
			if err := visit(c.Key, c.Value); err != nil {
				return err
			}
		}
		return nil
	}
}

func fill(t *testing.T, from record.Walk) *keyspace.Keyspace {
	store := &keyspace.Keyspace{}
	require.NoError(t, from(func(key string, value []byte) error { store.Set(key, value); return nil }))
	return store
}

// A flakyStore cannot read funnels while it is broken.
type flakyStore struct {
	*keyspace.Keyspace
	broken bool
}

func (s *flakyStore) Get(key string) ([]byte, error) {
	if s.broken && strings.HasPrefix(key, record.FunnelPrefix) {
		return nil, errors.New("bad sector")
	}
	return s.Keyspace.Get(key)
}

func TestAFailedReadLosesNoCount(t *testing.T) {
	g := newGame(t, nodes.Tree("inn", awaits("sleep")...))
	g.start("ann", "inn")
	flaky := &flakyStore{g.store, true}
	g.Env.Keys.Source = flaky
	require.NoError(t, g.HandleEvent(g.event("bob", events.TreeStart, `{"tree":"inn"}`)))
	require.ErrorContains(t, g.Env.Funnels.Save(), "bad sector")
	flaky.broken = false
	g.commit()
	g.expect("inn", "started=2 sleep=2 completed=0 abandoned=0 active=2")
}

func TestRefusals(t *testing.T) {
	g := newGame(t, nodes.Tree("inn", awaits("sleep")...))
	for want, q := range map[string]admin.FunnelRequest{
		`no quest or tree is named "in"`: {Tree: "in"},
		`"2030-02-30" is not a day`:      {From: "2030-02-30"},
		"is after the last":              {From: "2030-02-02", To: "2030-02-01"},
		"needs the name":                 {ByDay: true},
	} {
		_, err := g.read(q)
		assert.ErrorContains(t, err, want)
	}
}
