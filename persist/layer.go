package persist

import (
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// What an entry and a change cost beyond their keys and values, roughly.
	entryOverhead, changeOverhead = 128, 8
	pageBytes                     = 4096
)

// journalBytes estimates what an entry's changes take in the journal, so that a run of tiny ones
// fills a layer as it fills the file. bbolt gives whole pages to all but the smallest.
func journalBytes(changes []record.Change) int {
	size := entryOverhead
	for _, c := range changes {
		size += changeOverhead + len(c.Key) + len(c.Value)
	}
	if size > pageBytes/4 {
		return (size + pageBytes - 1) / pageBytes * pageBytes
	}
	return size
}

// A layer holds each key's newest value over a run of entries. Once it is
// frozen, last and values never change and may be read without a lock.
type layer struct {
	// last is the index of its newest entry.
	last uint64
	// bytes estimates the room that its entries take in the journal.
	bytes int
	// values holds nil for a deleted key.
	values map[string][]byte
	// Each key of values is in ordered or in unsorted. Owners' keys are written
	// at every step and seldom scanned, so they are sorted only when a scan asks.
	ordered  btree.Set[string]
	unsorted []string
}

func newLayer() *layer { return &layer{values: map[string][]byte{}} }

func (l *layer) apply(index uint64, changes []record.Change) {
	l.last = index
	l.bytes += journalBytes(changes)
	for _, c := range changes {
		known := len(l.values)
		switch {
		case c.Delete:
			l.values[c.Key] = nil
		case c.Value == nil:
			l.values[c.Key] = []byte{}
		default:
			l.values[c.Key] = c.Value
		}
		switch {
		case len(l.values) == known:
		case strings.HasPrefix(c.Key, record.OwnerPrefix):
			l.unsorted = append(l.unsorted, c.Key)
		default:
			l.ordered.Insert(c.Key)
		}
	}
}

// source yields the layer's changes starting at from. It is complete up to to.
func (l *layer) source(from, to string) source {
	startsPastOwners := from > record.OwnerPrefix && !strings.HasPrefix(from, record.OwnerPrefix)
	if !startsPastOwners && below(record.OwnerPrefix, to) {
		for _, key := range l.unsorted {
			l.ordered.Insert(key)
		}
		l.unsorted = nil
	}
	keys := l.ordered.Iter()
	more := keys.Seek(from)
	return func() (record.Change, bool, error) {
		if !more {
			return record.Change{}, false, nil
		}
		key := keys.Key()
		more = keys.Next()
		return change(key, l.values[key]), true, nil
	}
}

// sortedChanges returns all that a frozen layer holds, in key order.
func (l *layer) sortedChanges() []record.Change {
	changes := make([]record.Change, 0, len(l.values))
	for key, value := range l.values {
		changes = append(changes, change(key, value))
	}
	slices.SortFunc(changes, func(a, b record.Change) int { return strings.Compare(a.Key, b.Key) })
	return changes
}

func change(key string, value []byte) record.Change {
	return record.Change{Key: key, Value: value, Delete: value == nil}
}
