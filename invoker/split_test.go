package invoker_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

var padding = nodes.StateVar("padding", "").GameSet()

// pad saves an owner with so many bytes of padding, and takes them away again. An owner that has
// been split stays so, which leaves the layout as the only trace.
func (w *driver) pad(o events.Owner, bytes int) {
	for _, n := range []int{bytes, 0} {
		w.send(o, events.StateSet, events.Body(`{"padding":"`+strings.Repeat("x", n)+`"}`))
		if w.store == nil {
			w.snapshot()
		}
	}
}

// saved walks the world as it has been saved.
func (w *driver) saved(visit record.Visit) error {
	if w.store == nil {
		return record.ReadArchiveKeys(bytes.NewReader(w.snapshot()), visit)
	}
	all, _ := w.store.Scan("", "\xff", math.MaxInt)
	for _, c := range all {
		if err := visit(c.Key, slices.Clone(c.Value)); err != nil {
			return err
		}
	}
	return nil
}

// ownersIn returns the owners of a saved world, each as one record, and counts those that are split.
func ownersIn(t require.TestingT, world record.Walk) (owners map[events.Owner]string, split int) {
	owners = map[events.Owner]string{}
	require.NoError(t, record.Owners(world, func(name events.Owner, o *record.StoredOwner) error {
		whole, err := o.Whole()
		if owners[name] = fmt.Sprintf("%+v", whole); o.Split {
			split++
		}
		return err
	})(func(string, []byte) error { return nil }))
	return owners, split
}

// twins are two worlds that differ only in that the owners of one are split from the start.
type twins struct{ whole, split *driver }

func newTwins(t require.TestingT, saved func() *store, defs []nodes.Definition) twins {
	defs = append(slices.Clip(defs), padding)
	w := twins{newWorld(t, invoker.Config{}, saved(), defs), newWorld(t, invoker.Config{}, saved(), defs)}
	for _, o := range cast {
		w.whole.pad(o, 1)
		w.split.pad(o, 2000)
	}
	_, split := ownersIn(t, w.whole.saved)
	require.Zero(t, split)
	_, split = ownersIn(t, w.split.saved)
	require.Equal(t, len(cast), split)
	return w
}

// play makes a move in both, and requires the same commands and the same saved owners.
func (w twins) play(m move) {
	for _, d := range []*driver{w.whole, w.split} {
		m(d)
		d.commit()
	}
	t := w.whole.t
	require.Equal(t, w.whole.sent, w.split.sent)
	want, _ := ownersIn(t, w.whole.saved)
	got, _ := ownersIn(t, w.split.saved)
	require.Equal(t, want, got)
}

// upkeep returns a move that a host or an operator makes, which has owners read back from their keys.
func (g *generator) upkeep() move {
	o := draw(g, someOwner)
	return draw(g, rapid.SampledFrom([]move{
		func(w *driver) { w.restart() },
		func(w *driver) { w.Evict(); w.Evict() },
		func(w *driver) {
			exported := must(w.Export(o))
			require.NoError(w.t, w.Erase(o))
			must(w.Import(exported, ""))
		},
	}))
}

func TestSplitOwnersBehaveAsWholeOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, hosted := newScript(t), rapid.Bool().Draw(t, "hosted")
		s.open = map[string]int{}
		w := newTwins(t, func() *store { return map[bool]*store{true: {}}[hosted] }, s.defs)
		for _, m := range s.moves {
			if w.play(m); s.upTo(8) == 8 {
				w.play(s.upkeep())
			}
		}
	})
}

func TestSplitOwnersArePatchedAsWholeOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{t: t, open: map[string]int{}}
		top := g.fill(g.blank("sequence"), 3)
		// The runs on either side of the patched one must keep their places.
		before, after := nodes.Tree("before", upon("a"), upon("b")), nodes.Tree("after", upon("b"), upon("a"))
		w := newTwins(t, func() *store { return &store{} }, []nodes.Definition{score, before, revision(1, top.node()), after})
		play := func() {
			for range g.upTo(10) {
				w.play(g.move([]string{"before", "t", "after"}))
			}
		}
		for _, o := range cast {
			w.play(func(w *driver) { w.start(o, "before"); w.start(o, "t"); w.start(o, "after") })
		}
		play()

		var ids []string
		for _, s := range top.all() {
			ids = append(ids, s.id)
		}
		g.edit(top)
		steps, _ := g.migration(top, ids)
		steps = append(steps, nodes.ChangeVar(score, score, func(n int64) int64 { return n + 100 }))
		renamed := nodes.Tree("later", upon("b"), upon("a"))
		patched := []nodes.Definition{score, padding, before, revision(2, top.node()), nodes.Migrate("t", 1, steps...), renamed, nodes.RenameTree("after", "later")}
		w.play(func(w *driver) { w.restart(patched...); w.migrate() })
		play()
		// Without its definition a run is set aside, and with it the run comes back.
		w.play(func(w *driver) { w.restart(slices.Delete(slices.Clone(patched), 2, 3)...); w.migrate() })
		play()
		w.play(func(w *driver) { w.restart(patched...); w.migrate() })
		play()
	})
}

func TestErasingASplitOwnerLeavesNoKeyOfIt(t *testing.T) {
	const neighbour = ann + "e"
	for _, cold := range []bool{false, true} {
		w := hosted(t, padding, score, nodes.Tree("t", nodes.Wait("nap", time.Hour)))
		for _, o := range []events.Owner{ann, neighbour} {
			w.pad(o, 2000)
			w.send(o, events.StateSet, `{"score":7}`)
			w.start(o, "t")
		}
		if cold {
			w.restart()
		}
		require.NoError(t, w.Erase(ann))
		w.commit()
		assert.Equal(t, 3, w.store.count(record.OwnerPrefix))
		assert.Equal(t, 3, w.store.count(record.OwnerKey(neighbour)), "a head, a run and a page")
		assert.Empty(t, w.state(ann).Vars)
	}
}

func TestSplitOwnersMoveBetweenPartitionsAndClocks(t *testing.T) {
	w := newTwins(t, func() *store { return &store{} }, []nodes.Definition{score, nodes.Tree("t", nodes.Wait("nap", time.Hour))})
	for _, o := range cast {
		w.play(func(w *driver) { w.start(o, "t"); w.send(o, events.StateSet, `{"score":7}`) })
	}
	// ahead has no owners, and a clock that the other partitions must be moved to.
	ahead := func(visit record.Visit) error {
		world := must(record.DecodeWorld(must(w.whole.store.Get(record.WorldKey))))
		world.Clock, world.Offset = world.Clock+int64(time.Minute), world.Offset-int64(time.Minute)
		return visit(record.WorldKey, record.EncodeWorld(world))
	}
	move := func(w *driver) (map[events.Owner]string, int) {
		parts := []record.Walk{ahead}
		for i := range 4 {
			parts = append(parts, record.Partition{Index: i, Count: 4}.Split(w.saved))
			ownersIn(t, parts[i+1]) // it fails if a run or page has been parted from its head
		}
		return ownersIn(t, record.Merge(must(record.Align(parts))))
	}
	unmoved, _ := ownersIn(t, w.whole.saved)
	want, _ := move(w.whole)
	got, split := move(w.split)
	assert.NotEqual(t, unmoved, want)
	assert.Equal(t, want, got)
	assert.Equal(t, len(cast), split)
}

func TestAToolReadsSplitOwnersAsWholeOnes(t *testing.T) {
	w := newTwins(t, func() *store { return nil }, []nodes.Definition{score, nodes.Tree("t", nodes.Wait("nap", time.Hour))})
	for _, o := range cast {
		w.play(func(w *driver) { w.start(o, "t"); w.send(o, events.StateSet, `{"score":7}`) })
	}
	read := func(w *driver) (keys []string, owners []record.Owner) {
		require.NoError(t, record.ReadArchive(bytes.NewReader(w.snapshot()), func(key string, value []byte) error {
			if keys = append(keys, key); strings.HasPrefix(key, record.OwnerPrefix) {
				owners = append(owners, must(record.DecodeOwner(value)))
			}
			return nil
		}))
		return keys, owners
	}
	wantKeys, want := read(w.whole)
	keys, owners := read(w.split)
	assert.Equal(t, wantKeys, keys)
	assert.Equal(t, want, owners)
	assert.Len(t, owners, len(cast))
}

// A sizingStore notes the most keys that it is asked for, since a studio's own Source may make room for them all.
type sizingStore struct {
	*store
	largestLimit int
}

func (s *sizingStore) Scan(from, to string, limit int) ([]record.Change, error) {
	s.largestLimit = max(s.largestLimit, limit)
	return s.store.Scan(from, to, limit)
}

func TestASplitOwnerIsReadInShortScans(t *testing.T) {
	for _, runs := range []int{1, 127, 128, 300} {
		defs := []nodes.Definition{padding}
		for i := range runs {
			defs = append(defs, nodes.Tree(fmt.Sprint("t", i), upon("a")))
		}
		w := hosted(t, defs...)
		w.pad(ann, 2000)
		for i := range runs {
			w.start(ann, fmt.Sprint("t", i))
		}
		source := &sizingStore{store: w.store}
		w.cfg.Source = source
		w.restart()
		assert.Len(t, w.state(ann).Trees, runs)
		assert.LessOrEqual(t, source.largestLimit, 1000)
	}
}

func TestARenameFollowsWhatAnEarlierMigrationWrites(t *testing.T) {
	pence, coins := nodes.StateVar("pence", 0).GameSet(), nodes.StateVar("coins", 0)
	w := newTwins(t, func() *store { return &store{} }, []nodes.Definition{pence, revision(1, upon("a"))})
	w.play(func(w *driver) {
		w.send(ann, events.StateSet, `{"pence":500}`)
		w.send(bob, events.StateSet, `{"pence":500}`)
		w.start(ann, "t") // so that she is migrated with her run, and bob with none
	})
	// Both players have missed the release in which the variable was called coins.
	toCoins := nodes.Migrate("t", 1, nodes.ChangeVar(pence, coins, func(n int) int { return n / 100 }))
	for _, d := range []*driver{w.whole, w.split} {
		d.restart(nodes.StateVar("gold", 0).Formerly("coins"), revision(2, upon("a")), toCoins)
		for range 2 {
			for _, o := range []events.Owner{ann, bob} {
				vars := d.state(o).Vars
				assert.Equal(t, "5", fmt.Sprint(vars["gold"]), o)
				assert.NotContains(t, vars, "coins", o)
			}
			d.commit()
			d.restart()
		}
	}
}

func TestMigrationsOnEitherSideOfARenameBothRun(t *testing.T) {
	coins, gold := nodes.StateVar("coins", 0).GameSet(), nodes.StateVar("gold", 0).Formerly("coins")
	w := newTwins(t, func() *store { return &store{} }, []nodes.Definition{coins, revision(1, upon("a"))})
	w.play(func(w *driver) {
		w.send(ann, events.StateSet, `{"coins":5}`)
		w.send(bob, events.StateSet, `{"coins":5}`)
		w.start(ann, "t")
	})
	before := nodes.Migrate("t", 1, nodes.ChangeVar(coins, coins, func(n int) int { return n * 10 }))
	after := nodes.Migrate("t", 2, nodes.ChangeVar(gold, gold, func(n int) int { return n + 1 }))
	for _, d := range []*driver{w.whole, w.split} {
		d.restart(gold, revision(3, upon("a")), before, after)
		for _, o := range []events.Owner{ann, bob} {
			assert.Equal(t, "51", fmt.Sprint(d.state(o).Vars["gold"]), o)
		}
	}
}

func TestAnImportRefusesTwoResultsOfOneTree(t *testing.T) {
	result := `{"tree":"t","run":1,"result":"success"}`
	_, err := hosted(t).Import([]byte(`{"format":1,"owner":"player.ann","state":{"finished":[`+result+`,`+result+`]}}`), "")
	assert.ErrorContains(t, err, `the result of tree "t" is there twice`)
}
