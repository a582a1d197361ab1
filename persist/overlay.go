package persist

import (
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/persist/record"
)

// layerKeys also freezes a layer. A small key takes far more memory than journal, and a
// broadcast writes millions.
const layerKeys = 1 << 18

// An overlay holds the changes that the records lack.
type overlay struct {
	// The active layer freezes once it takes layerBytes of the journal, or layerMemory of memory.
	layerBytes, layerMemory int

	mu sync.Mutex
	// layers is oldest first. The last is active, and the rest are frozen.
	layers []*layer
	// staged is the index of the newest entry.
	staged uint64
}

func newOverlay(layerBytes, memory int) *overlay {
	// Beside the backlog, there are the layer that has just frozen and the active one.
	return &overlay{layerBytes: layerBytes, layerMemory: memory / (maxBacklog + 2), layers: []*layer{newLayer()}}
}

func (o *overlay) active() *layer { return o.layers[len(o.layers)-1] }

// stage applies the next entry's changes and returns its index.
func (o *overlay) stage(changes []record.Change) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.staged++
	o.active().apply(o.staged, changes)
	if l := o.active(); l.bytes >= o.layerBytes || l.held >= o.layerMemory || len(l.values) >= layerKeys {
		o.layers = append(o.layers, newLayer())
	}
	return o.staged
}

// freeze ends the active layer, if it holds any entry, in constant time.
func (o *overlay) freeze() {
	_, unpin := o.pin()
	unpin()
}

// pin freezes the active layer and returns all that are frozen. Until unpin, which
// may be called twice, none is dropped and nothing is staged, so they cover whatever
// a fold has written to a view of the records that is taken meanwhile.
func (o *overlay) pin() (frozen []*layer, unpin func()) {
	o.mu.Lock()
	if o.active().bytes > 0 {
		o.layers = append(o.layers, newLayer())
	}
	return slices.Clone(o.layers[:len(o.layers)-1]), sync.OnceFunc(o.mu.Unlock)
}

// durable returns the frozen layers that hold nothing after entry index.
func (o *overlay) durable(index uint64) []*layer {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for n < len(o.layers)-1 && o.layers[n].last <= index {
		n++
	}
	return slices.Clone(o.layers[:n])
}

func (o *overlay) dropOldest() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.layers = slices.Delete(o.layers, 0, 1)
}

func (o *overlay) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.layers = []*layer{newLayer()}
}

// get reports whether key was changed, and its value, which is nil if deleted.
func (o *overlay) get(key string) (value []byte, changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range slices.Backward(o.layers) {
		if value, ok := l.values[key]; ok {
			return value, true
		}
	}
	return nil, false
}

// walk gives read a source for each layer, newest first. No layer comes or goes
// until it returns, so they cover whatever a fold is writing meanwhile.
func (o *overlay) walk(from, to string, read func([]source) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	sources := make([]source, 0, len(o.layers)+1)
	for _, l := range slices.Backward(o.layers) {
		sources = append(sources, l.source(from, to))
	}
	return read(sources)
}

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
	// held is the size of the keys and values that it holds, which leaves out those since replaced.
	held int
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
		old, known := l.values[c.Key]
		if l.held += len(c.Value) - len(old); !known {
			l.held += len(c.Key)
		}
		switch {
		case c.Delete:
			l.values[c.Key] = nil
		case c.Value == nil:
			l.values[c.Key] = []byte{}
		default:
			l.values[c.Key] = c.Value
		}
		switch {
		case known:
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
