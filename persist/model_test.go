package persist_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// The command line is parsed later, so it can still ask for a longer search.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.steps": "60"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var keys = rapid.Custom(func(t *rapid.T) string {
	prefix := rapid.SampledFrom([]string{"\x00", record.OwnerPrefix, "t"}).Draw(t, "prefix")
	return prefix + rapid.SampledFrom([]string{"", "a", "ab", "\xff"}).Draw(t, "rest")
})

// A model is the list of all entries, led by a blank one.
type model struct {
	store              *persist.Store
	dir                string
	options            persist.Options
	entries            []*record.Entry
	durable, forgotten int
}

func TestStoreMatchesModel(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "") //nolint:usetesting // a rapid.T has no TempDir
		require.NoError(t, err)
		m := &model{dir: dir, entries: []*record.Entry{{}}}
		m.options.FoldBytes = rapid.SampledFrom([]int{1, 700, 0}).Draw(t, "fold bytes")
		m.open(t)
		defer func() { require.NoError(t, m.store.Close()) }()
		t.Repeat(map[string]func(*rapid.T){
			"stage":  m.stage,
			"commit": m.commit,
			"both":   func(t *rapid.T) { m.stage(t); m.commit(t) },
			"fold":   func(t *rapid.T) { require.NoError(t, m.store.Fold()) },
			"forget": m.forget,
			"reopen": func(t *rapid.T) { require.NoError(t, m.store.Close()); m.open(t) },
			"":       func(t *rapid.T) { m.checkWorld(t); m.checkKept(t) },
		})
	})
}

func (m *model) open(t *rapid.T) {
	s, err := persist.Open(m.dir, m.options)
	require.NoError(t, err)
	m.store, m.entries = s, m.entries[:m.durable+1]
}

func (m *model) stage(t *rapid.T) {
	e := &record.Entry{At: rapid.Int64Range(1, 9).Draw(t, "at"), Head: m.entries[len(m.entries)-1].Head}
	for range rapid.IntRange(0, 4).Draw(t, "changes") {
		e.Changes = append(e.Changes, record.Change{
			Key:    keys.Draw(t, "key"),
			Value:  rapid.SampledFrom([][]byte{nil, {}, {byte(len(m.entries))}}).Draw(t, "value"),
			Delete: rapid.IntRange(0, 2).Draw(t, "delete") == 2,
		})
	}
	for range rapid.IntRange(0, 2).Draw(t, "events") {
		e.Head.Issued++
		e.Outbox = append(e.Outbox, events.Command{ID: strconv.FormatUint(e.Head.Issued, 10)})
		e.Head.Cursor = events.Mark{Sequence: rapid.Uint64Range(1, 9).Draw(t, "sequence"), Time: e.At}
		e.Read = append(e.Read, e.Head.Cursor)
	}
	e.Head.Published = rapid.Uint64Range(e.Head.Published, e.Head.Issued).Draw(t, "published")
	m.store.Stage(e)
	require.EqualValues(t, len(m.entries), e.Index)
	m.entries = append(m.entries, e)
}

func (m *model) commit(t *rapid.T) {
	if m.durable+1 == len(m.entries) {
		t.Skip("nothing is staged")
	}
	m.durable++
	require.NoError(t, m.store.Commit(m.entries[m.durable]))
}

func (m *model) forget(t *rapid.T) {
	before := rapid.Int64Range(1, 10).Draw(t, "before")
	require.NoError(t, m.store.Forget(time.Unix(0, before)))
	newest := m.durable
	for m.entries[newest].At >= before {
		newest--
	}
	for m.forgotten < newest && m.entries[m.forgotten+1].Head.Issued <= m.entries[newest].Head.Published {
		m.forgotten++
	}
}

func (m *model) checkWorld(t *rapid.T) {
	world := map[string][]byte{}
	for _, e := range m.entries {
		for _, c := range e.Changes {
			world[c.Key] = append([]byte{}, c.Value...)
			if c.Delete {
				delete(world, c.Key)
			}
		}
	}
	from, to, limit := keys.Draw(t, "from"), rapid.OneOf(keys, rapid.Just("")).Draw(t, "to"), rapid.IntRange(0, 12).Draw(t, "limit")
	value, err := m.store.Get(from)
	require.NoError(t, err)
	require.Equal(t, world[from], value)

	var want []record.Change
	for _, key := range slices.Sorted(maps.Keys(world)) {
		if key >= from && (to == "" || key < to) && len(want) < limit {
			want = append(want, record.Change{Key: key, Value: world[key]})
		}
	}
	got, err := m.store.Scan(from, to, limit)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func (m *model) checkKept(t *rapid.T) {
	head, floor := m.entries[m.durable].Head, m.entries[m.forgotten].Head
	require.Equal(t, head, m.store.Head())

	marks, commands := []events.Mark{floor.Cursor}, []events.Command{}
	for _, e := range m.entries[m.forgotten+1 : m.durable+1] {
		marks, commands = append(marks, e.Read...), append(commands, e.Outbox...)
	}
	gotMarks, err := m.store.Marks()
	require.NoError(t, err)
	require.Equal(t, marks, gotMarks)

	after := rapid.Uint64Range(0, head.Issued).Draw(t, "after")
	got, err := m.store.Outbox(after)
	if after < floor.Issued {
		require.ErrorIs(t, err, persist.ErrForgotten)
		return
	}
	require.NoError(t, err)
	require.Equal(t, commands[after-floor.Issued:], append([]events.Command{}, got...))
}
