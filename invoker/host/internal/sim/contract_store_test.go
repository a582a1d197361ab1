package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// onFakes runs a script in a process of a simulation that has no faults.
func onFakes(t *testing.T, script func(*process)) {
	t.Helper()
	skipWhenReplaying(t)
	require.NoError(t, newEnvironment(1, nil).simulate(script))
}

// A storeRig is a store, with what can be done to it from outside.
type storeRig struct {
	// open closes the store that is open, without committing, and returns that or an empty one.
	open func(empty bool) backend.Store
	load func(name string, keys table)
}

func TestTheFakeStoreBehavesLikeBbolt(t *testing.T) {
	var fake []string
	onFakes(t, func(p *process) {
		var s *store
		fake = storeScript(t, storeRig{
			open: func(empty bool) backend.Store {
				if empty {
					s = &store{disk: newDisk()}
				}
				s = s.disk.open(p)
				return s
			},
			load: func(name string, keys table) { s.load(name, keys) },
		})
	})

	var s *persist.Store
	var dir string
	genuine := storeScript(t, storeRig{
		open: func(empty bool) backend.Store {
			if s != nil {
				require.NoError(t, s.Close())
			}
			if empty {
				dir = t.TempDir()
			}
			var err error
			s, err = persist.Open(dir, persist.Options{})
			require.NoError(t, err)
			return s
		},
		load: func(name string, keys table) {
			draft, err := s.Draft(name, keys.walk)
			require.NoError(t, err)
			require.NoError(t, s.Replace(draft))
		},
	})
	require.NoError(t, s.Close())
	for step := range genuine {
		require.Equal(t, genuine[step], fake[step], "step %d", step)
	}
}

// storeScript does random things to a store, and returns all that could be read from it after each.
func storeScript(t *testing.T, rig storeRig) (seen []string) {
	random, s := rand.New(rand.NewPCG(1, 2)), rig.open(true)
	var staged *record.Entry
	for step := range 200 {
		switch choice := random.IntN(20); {
		case choice == 0:
			s, staged = rig.open(false), nil
		case choice < 4:
			require.NoError(t, s.Forget(time.Unix(0, int64(step-random.IntN(20)))))
		case staged != nil:
			require.NoError(t, s.Commit(staged))
			staged = nil
		case choice == 4:
			rig.load("save", table{{Key: "k1", Value: []byte("saved")}, {Key: record.WorldKey, Value: record.EncodeWorld(record.World{})}})
		case choice == 5:
			keys, last := allKeys(t, s), record.Entry{Head: s.Head(), At: int64(step)}
			last.Outbox, _ = s.Outbox(last.Head.Published)
			s = rig.open(true)
			require.NoError(t, s.Seed(keys.walk, last))
			require.Error(t, s.Seed(keys.walk, last))
		default:
			staged = randomEntry(random, s.Head())
			staged.At = int64(step - random.IntN(4))
			s.Stage(staged)
		}
		seen = append(seen, describeStore(t, s))
	}
	skipping := &record.Entry{Head: record.Head{Issued: s.Head().Issued + 100}}
	s.Stage(skipping)
	require.Error(t, s.Commit(skipping))
	return seen
}

func randomEntry(random *rand.Rand, head record.Head) *record.Entry {
	keys := []string{"k0", "k1", "k2", "k3", "k4", record.RepeatsKey}
	head.Published += random.Uint64N(head.Issued - head.Published + 1)
	e := &record.Entry{}
	for range random.IntN(4) {
		head.Issued++
		head.Cursor = events.Mark{Sequence: head.Cursor.Sequence + 1, Time: 1, ID: "event"}
		e.Outbox, e.Read = append(e.Outbox, events.Command{ID: strconv.FormatUint(head.Issued, 10)}), append(e.Read, head.Cursor)
		change := record.Change{Key: keys[random.IntN(len(keys))], Delete: random.IntN(4) == 0}
		if !change.Delete && random.IntN(4) > 0 {
			change.Value = []byte(strconv.Itoa(random.IntN(100)))
		}
		e.Changes = append(e.Changes, change)
	}
	e.Head = head
	return e
}

func allKeys(t *testing.T, s backend.Store) table {
	begun := false
	keys, err := collect(func(visit record.Visit) error { return s.WalkAll(func() { begun = true }, visit) })
	require.NoError(t, err)
	require.True(t, begun)
	return keys
}

func describeStore(t *testing.T, s backend.Store) string {
	value, getErr := s.Get("k1")
	some, someErr := s.Scan("k1", "k4", 2)
	rest, restErr := s.Scan("k3", "", 10)
	marks, marksErr := s.Marks()
	require.NoError(t, errors.Join(getErr, someErr, restErr, marksErr))
	text := fmt.Sprintln(s.Head(), value == nil, string(value), some, rest, allKeys(t, s), marks)
	for back := range min(s.Head().Issued+1, 20) {
		commands, err := s.Outbox(s.Head().Issued - back)
		text += fmt.Sprint("\n", back, errors.Is(err, backend.ErrForgotten))
		for _, cmd := range commands {
			text += " " + cmd.ID
		}
	}
	return text
}
