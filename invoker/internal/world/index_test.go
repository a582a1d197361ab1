package world_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

var indexSeeds = flag.Uint64("index-seeds", 3, "how many random histories the index of owners is checked on")

// An indexed is a world that keeps an index, and whose commits are up to the test.
type indexed struct {
	*world.World
	tb          testing.TB
	saved       *keyspace.Keyspace
	definitions []nodes.Definition
	now         time.Time
}

func newIndexed(tb testing.TB, definitions ...nodes.Definition) *indexed {
	w := &indexed{tb: tb, saved: &keyspace.Keyspace{}, now: time.Unix(1_800_000_000, 0)}
	w.restart(definitions...)
	require.NoError(tb, w.Index.Work(1))
	return w
}

// restart loses all that has not been committed.
func (w *indexed) restart(definitions ...nodes.Definition) {
	var err error
	w.definitions = definitions
	w.World, err = world.New(definitions, world.Config{Source: w.saved, Now: w.now})
	require.NoError(w.tb, err)
	require.NoError(w.tb, w.KeepIndex())
}

func (w *indexed) commit() {
	for _, c := range w.Flush().Changes {
		w.saved.Apply(c)
	}
}

func (w *indexed) send(o events.Owner, name, data string) {
	require.NoError(w.tb, w.HandleEvent(events.Event{Owner: o, Name: name, Data: events.Body(data), Time: w.now}))
}

func (w *indexed) walk(visit record.Visit) error {
	all, _ := w.saved.Scan("", record.LocalPrefix, 1<<30)
	for _, c := range all {
		if err := visit(c.Key, c.Value); err != nil {
			return err
		}
	}
	return nil
}

// load leaves the store with what a save holds.
func (w *indexed) load() {
	loaded := &keyspace.Keyspace{}
	require.NoError(w.tb, w.walk(func(key string, value []byte) error { loaded.Set(key, value); return nil }))
	w.saved = loaded
	w.restart(w.definitions...)
}

func (w *indexed) catchUp() {
	for done := false; !done || !w.Index.Complete(); w.commit() {
		require.NoError(w.tb, w.Index.Work(64))
		var err error
		done, err = w.Index.CatchUp()
		require.NoError(w.tb, err)
	}
}

// find describes each match, and reads them in short pages.
func (w *indexed) find(s world.Search) (matches []string) {
	for s.Now, s.Limit = w.now, 37; ownerindex.Position(s.After) != ownerindex.End; {
		found, err := w.Index.Find(s)
		require.NoError(w.tb, err)
		for _, m := range found.Matches {
			require.Greater(w.tb, string(m.At), string(s.After))
			matches = append(matches, fmt.Sprint(ownerindex.Position(m.At).Owner(), " ", m.Tree, "#", m.Run, " ", m.Node, " ", m.Status, " ", m.Waited))
		}
		s.After = found.Through
	}
	return matches
}

func wait(id string) nodes.Node { return nodes.Await(id, id) }

// voyages are releases of one game, among which nodes and trees come, go and are renamed.
func voyages() [][]nodes.Definition {
	stores := nodes.All("stores", wait("water"), nodes.Sequence(wait("catch"), wait("salt")))
	race := nodes.Tree("race", nodes.Timeout("limit", 5*time.Minute, wait("finish")))
	tip := nodes.Tree("tip", nodes.Emit("thank", "thanks", nil))
	return [][]nodes.Definition{
		{nodes.Tree("ferry", wait("board"), stores, wait("land")), race, tip},
		{nodes.Tree("ferry", wait("board"), stores), race, tip},
		{nodes.Tree("ferry", wait("board"), nodes.All("stores", wait("water"), wait("catch")), wait("land")), tip},
		{
			nodes.Tree("ferry", wait("board"), stores, wait("dock")).Version(2), nodes.Migrate("ferry", 1, nodes.RenameNode("land", "dock")),
			race, tip,
		},
		{nodes.Tree("ship", wait("board"), stores, wait("land")), nodes.RenameTree("ferry", "ship"), race, tip},
	}
}

func TestTheIndexEqualsAScan(t *testing.T) {
	t.Parallel()
	for seed := range *indexSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, releases := rand.New(rand.NewPCG(seed, 0)), voyages()
			w := newIndexed(t, releases[0]...)
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			// Long names fill several pages, and split the owners who have the notes.
			player := func() events.Owner {
				return events.Owner(fmt.Sprintf("player.%02d%s", random.IntN(60), strings.Repeat("x", 40)))
			}
			const steps = 4000
			for step := range steps {
				w.now = w.now.Add(time.Duration(random.IntN(2)) * time.Second)
				switch roll, o := random.IntN(1000), player(); {
				case step == steps*3/4: // the rename of a tree cannot be taken back
					w.restart(releases[4]...)
				case roll < 200:
					w.send(o, events.TreeStart, `{"tree":"`+pick("ferry", "ship", "race", "tip")+`"}`)
				case roll < 210:
					w.send(o, events.TreeStop, `{"tree":"`+pick("ferry", "ship", "race")+`"}`)
				case roll < 860:
					w.send(o, pick("board", "water", "catch", "salt", "land", "dock", "finish"), "")
				case roll < 920:
					require.NoError(t, w.Index.Work(1+random.IntN(4)))
					w.commit()
				case roll < 935:
					_, err := w.Work(8)
					require.NoError(t, err)
				case roll < 945:
					w.commit()
					w.Evict()
				case roll < 955:
					w.copyLarge(player(), o)
				case roll < 965:
					require.NoError(t, w.Erase(o))
				case roll < 980:
					w.restart(w.definitions...)
				case roll < 988 && step < steps*3/4:
					w.restart(releases[random.IntN(4)]...)
				case roll < 991:
					w.load()
				default:
					w.requireScan()
				}
			}
			w.requireScan()
		})
	}
}

// copyLarge imports one owner in place of another, with enough added that it is split.
func (w *indexed) copyLarge(from, to events.Owner) {
	exported, err := w.Export(from)
	require.NoError(w.tb, err)
	text := string(exported)
	if !strings.Contains(text, `"vars"`) && !strings.Contains(text, `"state": {}`) {
		text = strings.Replace(text, `"state": {`, `"state": {"vars": [{"name": "notes", "value": "`+strings.Repeat("n", 1100)+`"}],`, 1)
	}
	require.NoError(w.tb, w.Erase(to))
	_, err = w.Import([]byte(text), to)
	require.NoError(w.tb, err)
}

// requireScan compares the lists and counts with what a walk of every saved owner gives.
func (w *indexed) requireScan() {
	w.catchUp()
	trial, err := world.New(w.definitions, world.Config{Source: w.saved})
	require.NoError(w.tb, err)
	type question struct {
		tree, node string
		status     ownerindex.Status
	}
	want, counts := map[question][]string{}, map[string]int{}
	for _, tree := range []string{"ferry", "race", "tip"} {
		for _, status := range []ownerindex.Status{"", ownerindex.Active, ownerindex.SetAside, ownerindex.Completed, ownerindex.Failed} {
			want[question{tree, "", status}] = nil
		}
	}
	family := strings.NewReplacer("ship", "ferry").Replace
	scan := func(name events.Owner, saved *record.StoredOwner) error {
		whole, err := saved.Whole()
		running, statuses := map[string]bool{}, map[string]ownerindex.Status{}
		for _, run := range whole.Trees {
			running[run.Name] = true
		}
		for _, f := range whole.Finished {
			if status := ownerindex.Failed; !running[f.Tree] {
				if f.Result == "success" {
					status = ownerindex.Completed
				}
				q := question{family(f.Tree), "", status}
				want[q] = append(want[q], fmt.Sprint(name, " ", f.Tree, "#", f.Run, "  ", status, " 0s"))
				counts[f.Tree+"/"]++
			}
		}
		err = cmp.Or(err, trial.Incompatible(name, saved, func(r patch.Result) { statuses[r.Tree] = ownerindex.SetAside }))
		for _, run := range whole.Trees {
			status := cmp.Or(statuses[run.Name], ownerindex.Active)
			for i, n := range run.Nodes[1:] {
				waited := time.Duration(w.now.UnixNano() - w.Offset - (run.Since - n.Age))
				questions := []question{{family(run.Name), n.ID, ""}}
				if i+1 == run.Leaf {
					questions = append(questions, question{family(run.Name), "", ""}, question{family(run.Name), "", status})
				}
				if n.ID == "land" && status == ownerindex.Active && run.Version < 2 && len(w.definitions) == 4 && w.Env.Catalog.ByName["ferry"] != nil {
					questions = append(questions, question{"ferry", "dock", ""})
				}
				for _, q := range questions {
					want[q] = append(want[q], fmt.Sprint(name, " ", run.Name, "#", run.Run, " ", n.ID, " ", status, " ", waited))
				}
				counts[run.Name+"/"+n.ID]++
			}
		}
		return err
	}
	require.NoError(w.tb, record.Owners(w.walk, scan)(func(string, []byte) error { return nil }))
	for q, owners := range want {
		require.ElementsMatch(w.tb, owners, w.find(world.Search{Tree: q.tree, Node: q.node, Status: q.status}), "%+v", q)
	}
	places, _, err := w.Index.Count("")
	require.NoError(w.tb, err)
	got := map[string]int{}
	for _, p := range places {
		got[p.Tree+"/"+p.Node] += p.Owners
	}
	require.Equal(w.tb, counts, got)
}

func TestEachNodeKeepsTheTimeThatItWasEntered(t *testing.T) {
	releases := voyages()
	w := newIndexed(t, releases[0]...)
	w.send("player.1", events.TreeStart, `{"tree":"ferry"}`)
	for _, event := range []string{"board", "catch"} {
		w.now = w.now.Add(time.Hour)
		w.send("player.1", event, "")
	}
	w.now = w.now.Add(time.Minute)
	for _, release := range [][]nodes.Definition{releases[0], releases[1]} {
		w.commit()
		w.restart(release...)
		w.send("player.1", "wave", "")
		w.catchUp()
		assert.Equal(t, []string{"player.1 ferry#1 water active 1h1m0s"}, w.find(world.Search{Tree: "ferry"}))
		assert.Equal(t, []string{"player.1 ferry#1 salt active 1m0s"}, w.find(world.Search{Tree: "ferry", Node: "salt"}))
		assert.Len(t, w.find(world.Search{Tree: "ferry", Node: "stores", Waited: time.Hour}), 1)
		assert.Empty(t, w.find(world.Search{Tree: "ferry", Node: "salt", Waited: time.Hour}))
	}
}

func TestAnErasedNameLeavesTheIndex(t *testing.T) {
	w := newIndexed(t, voyages()[0]...)
	// The names share nothing after the number, so each is saved nearly whole, and some end a page.
	name := func(i int) events.Owner { return events.Owner(fmt.Sprintf("player.%03d-secret-%03d-", i, i)) }
	for i := range 200 {
		w.send(name(i), events.TreeStart, `{"tree":"ferry"}`)
		w.send(name(i), events.TreeStart, `{"tree":"tip"}`)
		if w.commit(); i == 150 {
			w.catchUp()
		}
	}
	stored := func() string {
		all, _ := w.saved.Scan("", "\xff", 1<<30)
		var text strings.Builder
		for _, c := range all {
			text.WriteString(c.Key + string(c.Value))
		}
		return text.String()
	}
	for i := 199; i >= 0; i-- {
		secret := fmt.Sprintf("-secret-%03d-", i)
		require.Contains(t, stored(), secret)
		require.NoError(t, w.Erase(name(i)))
		w.commit()
		for w.restart(w.definitions...); w.Index.Due(); w.commit() {
			require.NoError(t, w.Index.Work(1))
		}
		require.NotContains(t, stored(), secret)
	}
}

func TestAFinishedRunTakesFewBytesOfTheIndex(t *testing.T) {
	const players = 5000
	w := newIndexed(t, voyages()[0]...)
	random := rand.New(rand.NewPCG(1, 0))
	for i := range players {
		w.send(events.Owner(fmt.Sprintf("player.%d", random.IntN(1e9))), events.TreeStart, `{"tree":"tip"}`)
		if i%50 == 49 {
			w.catchUp()
		}
	}
	size := 0
	require.NoError(t, w.saved.Each(record.LocalPrefix, func(key string, value []byte) error { size += len(key) + len(value); return nil }))
	assert.InDelta(t, 9, float64(size)/players, 2)
}
