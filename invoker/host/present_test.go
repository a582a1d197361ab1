package host_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// leaveAt gives the rig a store whose last event was player.1's accepting the quest "a".
func (r *rig) leaveAt(then time.Time) {
	store, err := persist.Open(r.cfg.Data, persist.Options{})
	require.NoError(r, err)
	inv, err := invoker.New(r.cfg.Definitions, invoker.Config{Source: store})
	require.NoError(r, err)
	require.NoError(r, inv.HandleEvent(events.Event{Owner: "player.1", Name: "quest.accept", Data: `{"quest":"a"}`, Time: then}))
	entry := record.Entry{Changes: inv.Flush().Changes}
	store.Stage(&entry)
	require.NoError(r, store.Commit(&entry))
	require.NoError(r, store.Close())
}

func TestAQuietWorldShowsNoDailyOfAnEarlierDay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions = []nodes.Definition{quest.New("a", nodes.Await("feed", "fed")).Resets(quest.Daily("05:00", "UTC"))}
	r.leaveAt(time.Now().Add(-48 * time.Hour))
	r.start().settle()
	assert.JSONEq(t, `{"quests":[],"available":["a"]}`, r.ask(world.QuerySubject("player.1", "journal")))
}

func TestAnExpiredDailyIsNeitherRunningNorRepairable(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions = []nodes.Definition{quest.New("a", nodes.Await("feed", "fed")).Resets(quest.Daily("05:00", "UTC"))}
	r.leaveAt(time.Now().Add(-48 * time.Hour))
	r.start().settle()
	assert.JSONEq(t, `{"vars":{},"trees":[],"finished":{"a":"failure"}}`, r.ask(world.QuerySubject("player.1", "state")))
	for _, repair := range []invoker.Repair{{Action: "complete", Tree: "a", Node: "feed"}, {Action: "set", Tree: "a", Variable: "n", Value: events.Int(1)}} {
		_, err := r.host.Repair(t.Context(), "player.1", repair)
		assert.ErrorContains(t, err, "expired", repair.Action)
	}
}

func TestASeasonThatEndedInAnOutageExpiresWithNoEvent(t *testing.T) {
	t.Parallel()
	date := func(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format("2006-01-02 15:04") }
	r := newRig(t)
	r.cfg.Definitions = []nodes.Definition{quest.New("a", nodes.Await("feed", "fed")).During(quest.NewSeason("s", date(-3), date(-1), "UTC"))}
	r.leaveAt(time.Now().Add(-48 * time.Hour))
	assert.JSONEq(t, `{"quest":"a","reason":"expired"}`, string(r.start().commands(1)[0].Data))
}

func TestTheInspectorsTimersRunInAQuietWorld(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions, r.cfg.HTTP = []nodes.Definition{quest.New("a", nodes.Wait("brew", 10*time.Hour+30*time.Minute))}, "127.0.0.1:0"
	r.leaveAt(time.Now().Add(-3 * time.Hour))
	_, page := r.start().fetch("GET", "/owner?name=player.1", "")
	assert.Regexp(t, `7 ?h ?(29|30)`, page)
}

func TestTheInspectorShowsAnExpiredDailyAndWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions, r.cfg.HTTP = []nodes.Definition{quest.New("a", nodes.Await("feed", "fed")).Resets(quest.Daily("05:00", "UTC"))}, "127.0.0.1:0"
	r.leaveAt(time.Now().Add(-48 * time.Hour))
	r.start().settle()
	stored := func() uint64 { return r.stream(world.EventStream()).CachedInfo().State.LastSeq }
	before := stored()
	_, page := r.fetch("GET", "/owners?tree=a", "")
	assert.Contains(t, page, ">expired</span>", "before the owner has been loaded")
	for path, text := range map[string]string{
		"/owner?name=player.1":         "a has expired unfinished",
		"/repair?name=player.1&tree=a": "attempt has expired unfinished",
		"/owners?tree=a":               ">expired</span>",
		"/paid?name=player.1":          "player.1",
	} {
		_, page := r.fetch("GET", path, "")
		assert.Contains(t, page, text, path)
	}
	assert.Equal(t, before, stored())

	r.send("player.1", "quest.accept", `{"quest":"a"}`)
	r.settle()
	_, page = r.fetch("GET", "/owners?tree=a", "")
	assert.Contains(t, page, "player.1")
	assert.NotContains(t, page, ">expired</span>")
}

// A clockQuery answers the query "now" with the world's time.
type clockQuery struct{}

func (q clockQuery) Define(r nodes.Registry) {
	r.Extension("clock", func() nodes.Extension { return q })
}

func (clockQuery) Hooks() (nodes.Hooks, error) {
	return nodes.Hooks{Queries: map[string]func(nodes.Scope) (any, error){"now": func(s nodes.Scope) (any, error) { return s.Now(), nil }}}, nil
}

func TestQueriesKeepAQuietWorldsTimeWithFewTicks(t *testing.T) {
	t.Parallel()
	for _, partitions := range []int{1, 2} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.cfg.Definitions, r.cfg.Partitions = []nodes.Definition{clockQuery{}}, partitions
			r.start().settle()
			stored := func() uint64 { return r.stream(world.EventStream()).CachedInfo().State.LastSeq }
			began, before, asked := time.Now(), stored(), 0
			require.Eventually(t, func() bool {
				var now time.Time
				asked++
				assert.NoError(t, json.Unmarshal([]byte(r.ask(world.QuerySubject(events.Owner(fmt.Sprint("player.", asked)), "now"))), &now))
				assert.False(t, now.After(time.Now()))
				return now.Sub(began) > time.Second
			}, patience, 20*time.Millisecond)
			assert.LessOrEqual(t, int(stored()-before), partitions*int(time.Since(began)/time.Second+1))
		})
	}
}
