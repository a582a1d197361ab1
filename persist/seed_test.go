package persist_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

func walkOver(changes []record.Change, end error) record.Walk {
	return func(visit record.Visit) error {
		for _, c := range changes {
			if err := visit(c.Key, c.Value); err != nil {
				return err
			}
		}
		return end
	}
}

// lastOfOriginal has issued ten commands, and has yet to publish these.
func lastOfOriginal(unpublished ...events.Command) record.Entry {
	return record.Entry{Index: 77, At: 5, Outbox: unpublished, Head: record.Head{
		World: events.DefaultWorld, Writer: "w", Epoch: 3, Cursor: events.Mark{Sequence: 40, Time: 400},
		Issued: 10, Published: 10 - uint64(len(unpublished)),
		Log: record.LogPlace{Name: "g.1", Entries: 77, Bytes: 9000, After: 120},
	}}
}

func TestSeededStoreCarriesOnFromItsOriginal(t *testing.T) {
	grant := func(id string) events.Command {
		return events.Command{ID: id, Owner: "player.1", Name: events.RewardGrant}
	}
	for name, unpublished := range map[string][]events.Command{"all published": nil, "two unpublished": {grant("9"), grant("10")}} {
		t.Run(name, func(t *testing.T) {
			dir, last := t.TempDir(), lastOfOriginal(unpublished...)
			s := open(t, dir, persist.Options{})
			// The store's own keys are copied too.
			keys := append(players(1, 50), record.Change{Key: record.HeardKey, Value: record.EncodeHeard([]uint64{4, 2})})
			require.NoError(t, s.Seed(walkOver(keys, nil), last))

			head, outbox, marks := last.Head, unpublished, []events.Mark{last.Head.Cursor}
			checkAndReopen := func() {
				t.Helper()
				for range 2 {
					require.Equal(t, head, s.Head())
					requireHolds(t, s, keys)
					gotOutbox, err := s.Outbox(last.Head.Published)
					require.NoError(t, err)
					require.Len(t, gotOutbox, len(outbox))
					for i, c := range gotOutbox {
						require.Equal(t, outbox[i].ID, c.ID)
					}
					_, err = s.Outbox(last.Head.Published - 1)
					require.ErrorIs(t, err, persist.ErrForgotten)
					gotMarks, err := s.Marks()
					require.NoError(t, err)
					require.Equal(t, marks, gotMarks)
					require.NoError(t, s.Close())
					s = open(t, dir, persist.Options{})
				}
			}
			checkAndReopen()

			head.Issued, head.Cursor = 11, events.Mark{Sequence: 41, Time: 410}
			next := &record.Entry{Head: head, Changes: players(0, 1), Outbox: []events.Command{grant("11")}, Read: []events.Mark{head.Cursor}}
			s.Stage(next)
			require.NoError(t, s.Commit(next))
			keys, outbox, marks = append(players(0, 1), keys...), append(outbox, next.Outbox...), append(marks, head.Cursor)
			checkAndReopen()
		})
	}
}

func TestSeedRefusesAStoreThatIsNotNew(t *testing.T) {
	s := open(t, t.TempDir(), persist.Options{})
	require.NoError(t, commit(s, players(0, 3)...))
	require.ErrorContains(t, s.Seed(walkOver(players(5, 9), nil), lastOfOriginal()), "it is not new")
	requireHolds(t, s, players(0, 3))
	require.Zero(t, s.Head())
}

func TestSeedThatBreaksOffLeavesNoCopy(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("the download broke off")
	s := open(t, dir, persist.Options{})
	require.ErrorIs(t, s.Seed(walkOver(players(0, 9), broken), lastOfOriginal()), broken)
	require.NoError(t, s.Close())

	s = open(t, dir, persist.Options{})
	require.Zero(t, s.Head())
	require.NoError(t, s.Seed(walkOver(players(5, 7), nil), lastOfOriginal()))
	requireHolds(t, s, players(5, 7))
}
