package ownerindex

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// The log is merged once it has this many bytes or keys. A longer one would share more pages
// among its changes, but hold up play for longer while it is sorted.
const mergeBytes, mergeKeys = 3 << 20, 1024

// deferredBytes is how long the log may grow while merging is deferred.
const deferredBytes = 32 << 20

// An Index is the lists of one partition.
type Index struct {
	// Deferred puts off merging, unless it is hurried or the log is very long.
	Deferred bool

	keys  *keyspace.Keyspace
	lists map[Place]*List
	// changed are the lists that have changes to log.
	changed []*List

	// The log's keys are numbered from first to just before next. The merge under way, if any,
	// is of those before merged.
	first, merged, next uint64
	// waiting is the size of the keys from merged on.
	waiting int
	// merging is what is left of that merge.
	merging []listChanges
	// hurried says that the whole log is to be merged, however short it is.
	hurried bool
	// added counts the changes since the last call of Merge.
	added int
}

// A change adds an entry to a list, or removes it.
type change struct {
	at Position
	// order tells which of two changes to one entry came later.
	order int32
	add   bool
}

type listChanges struct {
	id      string
	changes []change
	sorted  bool
}

// Open finds what the log has yet to merge.
func Open(keys *keyspace.Keyspace) (*Index, error) {
	x := &Index{keys: keys, lists: map[Place]*List{}}
	err := keys.Each(logPrefix, func(key string, value []byte) error {
		if len(key) != len(logKey(0)) {
			return errDamaged
		}
		number := binary.BigEndian.Uint64([]byte(key[len(logPrefix):]))
		if !x.hurried {
			// An erasure may have been cut short, so what is left is merged at once.
			x.first, x.merged, x.hurried = number, number, true
		}
		x.next, x.waiting = number+1, x.waiting+len(value)
		return nil
	})
	return x, err
}

var errDamaged = errors.New("the index of owners is damaged")

func logKey(number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(logPrefix), number))
}

// Add puts an owner in a list.
func (x *Index) Add(e Entry, owner events.Owner) { x.note(e, owner, 1) }

// Remove takes an owner out of a list.
func (x *Index) Remove(e Entry, owner events.Owner) { x.note(e, owner, 0) }

func (x *Index) note(e Entry, owner events.Owner, add byte) {
	l := e.List
	if len(l.changes) == 0 {
		x.changed = append(x.changed, l)
	}
	l.changes = binary.AppendUvarint(append(l.changes, add), uint64(timeBytes+len(owner)))
	l.changes = appendPosition(l.changes, e.Since, owner)
	x.added++
}

// Log writes the changes so far as one key. That must be committed with the owners that have changed.
func (x *Index) Log() {
	if len(x.changed) == 0 {
		return
	}
	size := 0
	for _, l := range x.changed {
		size += idBytes + binary.MaxVarintLen32 + len(l.changes)
	}
	data := make([]byte, 0, size)
	for _, l := range x.changed {
		if !l.placeSaved {
			x.keys.Set(placePrefix+l.id, l.encode())
		}
		data = append(binary.AppendUvarint(append(data, l.id...), uint64(len(l.changes))), l.changes...)
		l.changes, l.placeSaved = nil, true
	}
	x.keys.Set(logKey(x.next), data)
	x.changed, x.next, x.waiting = x.changed[:0], x.next+1, x.waiting+len(data)
}

// Hurry has the next calls of Merge go on until the log is empty.
func (x *Index) Hurry() {
	x.Log()
	x.hurried = x.first < x.next
}

// Due reports whether Merge has anything to do.
func (x *Index) Due() bool {
	long := x.waiting >= mergeBytes || x.next-x.merged >= mergeKeys
	return x.hurried || x.first < x.merged || long && (!x.Deferred || x.waiting >= deferredBytes)
}

// Merge rewrites about as many pages as it is told to, and one more for each change since its last
// call, so that it always outpaces play.
func (x *Index) Merge(pages int) error {
	for pages, x.added = pages+x.added, 0; pages > 0 && x.Due(); {
		if x.first == x.merged {
			if err := x.readLog(); err != nil {
				return err
			}
		}
		for len(x.merging) > 0 && pages > 0 {
			written, err := x.mergeList(&x.merging[0], pages)
			if err != nil {
				return err
			}
			if pages -= written; len(x.merging[0].changes) == 0 {
				x.merging = x.merging[1:]
			}
		}
		if len(x.merging) == 0 {
			for ; x.first < x.merged; x.first++ {
				x.keys.Delete(logKey(x.first))
			}
			x.merging, x.hurried = nil, x.hurried && x.first < x.next
		}
	}
	return nil
}

// readLog starts a merge of the log's oldest keys.
func (x *Index) readLog() error {
	byList := map[string][]change{}
	for read := 0; x.merged < x.next && read < mergeBytes; x.merged++ {
		data, err := x.keys.Get(logKey(x.merged))
		if err != nil {
			return err
		}
		read, x.waiting = read+len(data), x.waiting-len(data)
		for log := (reader{rest: string(data)}); log.rest != ""; {
			id, list := log.take(idBytes), reader{rest: log.take(log.length())}
			changes := byList[id]
			for list.rest != "" {
				add, at := list.take(1) == "\x01", list.take(list.length())
				changes = append(changes, change{Position(at), int32(len(changes)), add})
			}
			if byList[id] = changes; log.failed || list.failed {
				return errDamaged
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byList)) {
		x.merging = append(x.merging, listChanges{id: id, changes: byList[id]})
	}
	return nil
}

// mergeList takes changes off the front of l until it has written the given number of pages.
func (x *Index) mergeList(l *listChanges, pages int) (written int, _ error) {
	if !l.sorted {
		slices.SortFunc(l.changes, func(a, b change) int {
			if order := cmp.Compare(a.at, b.at); order != 0 {
				return order
			}
			return int(b.order - a.order)
		})
		// The latest change to each entry is now its first, and is the one that stays.
		l.changes, l.sorted = slices.CompactFunc(l.changes, func(a, b change) bool { return a.at == b.at }), true
	}
	count, err := x.count(l.id)
	if err != nil {
		return 0, err
	}
	before := count
	for ; len(l.changes) > 0 && written < pages; written++ {
		p, err := x.readPage(l.id, l.changes[0].at)
		if err != nil {
			return 0, err
		}
		var entries []Position
		if entries, l.changes = p.apply(l.changes); !slices.Equal(entries, p.entries) {
			count += len(entries) - len(p.entries)
			p.replace(entries, x.keys.Apply)
		}
	}
	if count != before {
		x.keys.Apply(record.Change{Key: countPrefix + l.id, Value: binary.AppendVarint(nil, int64(count))})
	}
	return written, nil
}

// A reader takes a value apart. Once it has failed it gives nothing more.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) take(n int) (taken string) {
	if n > len(r.rest) {
		*r = reader{failed: true}
		return ""
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) length() int {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen32-1)]))
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}
