package persist

import (
	"fmt"
	"slices"
	"sort"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A summary is enough of a kept entry to find it without reading the file.
type summary struct {
	index             uint64
	at                int64
	issued, published uint64
}

func summarise(e *record.Entry) summary {
	return summary{index: e.Index, at: e.At, issued: e.Head.Issued, published: e.Head.Published}
}

// lastWithin returns the place in kept of the newest entry with no command
// numbered above n, or -1.
func lastWithin(kept []summary, n uint64) int {
	return sort.Search(len(kept), func(i int) bool { return kept[i].issued > n }) - 1
}

func (j *journal) outbox(after uint64) ([]events.Command, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	last := j.newest()
	if after >= last.Head.Issued {
		return nil, nil
	}
	i := lastWithin(j.kept, after)
	if i < 0 {
		return nil, fmt.Errorf("read %s: %w: numbers %d to %d", j.path, ErrForgotten, after+1, j.kept[0].issued)
	}
	var commands []events.Command
	err := j.view(func(tx *bolt.Tx) error {
		return eachPart(tx, keptBucket, outboxPart, j.kept[i].index, last.Index, func(e *record.Entry) {
			commands = append(commands, e.Outbox...)
		})
	})
	if err != nil {
		return nil, err
	}
	return commands[after-j.kept[i].issued:], nil
}

func (j *journal) marks() ([]events.Mark, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var marks []events.Mark
	err := j.view(func(tx *bolt.Tx) error {
		forgotten, err := getHead(tx, forgottenKey)
		if err != nil {
			return err
		}
		marks = append(marks, forgotten.Head.Cursor)
		return eachPart(tx, keptBucket, readPart, forgotten.Index, j.newest().Index, func(e *record.Entry) {
			marks = append(marks, e.Read...)
		})
	})
	return marks, err
}

func (j *journal) forget(before time.Time) error {
	through := j.forgettable(before)
	for {
		if done, err := j.forgetSome(through); done || err != nil {
			return err
		}
	}
}

// forgettable returns the index of the newest entry that may be forgotten. The
// wall clock can step either way, so the times are not taken to be in order.
func (j *journal) forgettable(before time.Time) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, e := range slices.Backward(j.kept) {
		if time.Unix(0, e.at).Before(before) {
			return j.kept[max(0, lastWithin(j.kept[:i+1], e.published))].index
		}
	}
	return 0
}

// forgetSome drops one transaction's worth of the entries up to through.
func (j *journal) forgetSome(through uint64) (done bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	after := j.kept[0].index
	if through <= after {
		return true, nil
	}
	through = min(through, after+dropEntries)
	err = j.update(func(tx *bolt.Tx) error {
		var head []byte
		err := eachPart(tx, keptBucket, headPart, through-1, through, func(e *record.Entry) { head = record.EncodeEntry(e) })
		if err != nil {
			return err
		}
		if err := putMeta(tx, forgottenKey, head); err != nil {
			return err
		}
		return deleteEntries(tx.Bucket(keptBucket), after, through)
	})
	if err == nil {
		j.kept = j.kept[through-after:]
	}
	return false, err
}
