package ownerindex

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// The keys are the store's own, so that no save holds them.
const (
	prefix = record.LocalPrefix + "index/"
	// BuiltKey says how far the owners who were saved with no index have been added.
	BuiltKey = prefix + "built"
	// logPrefix, then a number, holds one commit's changes.
	logPrefix = prefix + "c"
	// placePrefix and countPrefix, then a list's id, hold its Place and its length.
	placePrefix, countPrefix = prefix + "l", prefix + "n"
	// pagePrefix, then a list's id and a bound, holds a page.
	pagePrefix = prefix + "p"
)

// A Status is how an owner's latest run of a tree stands.
type Status string

// The statuses.
const (
	Active    Status = "active"
	SetAside  Status = "set_aside"
	Completed Status = "completed"
	Failed    Status = "failed"
)

// Finished reports whether the run is over.
func (s Status) Finished() bool { return s == Completed || s == Failed }

// A Place is where some owners are, as they were saved. For finished runs it has only a tree and a status.
type Place struct {
	Tree        string `json:"tree"`
	Status      Status `json:"status"`
	Version     uint64 `json:"version,omitzero"`
	Fingerprint uint64 `json:"fingerprint,omitzero"`
	Node        string `json:"node,omitzero"`
	// Leaf says that the node is the innermost on the run's first branch. Each run has one such
	// node, so those lists together hold every run of the tree once.
	Leaf bool `json:"leaf,omitzero"`
}

// A List is the owners at one place.
type List struct {
	Place
	// id is a hash of the tree's name and then one of the place, so a tree's lists are adjacent.
	id string
	// changes are those that are not in the log yet.
	changes []byte
	// placeSaved says that this process has written the list's place.
	placeSaved bool
}

const idBytes = 16

func hash(s string) string { return string(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(s))) }

func (p Place) encode() []byte {
	data, _ := json.Marshal(p) // it has only strings and numbers
	return data
}

// List returns the same list whenever it is given the same place.
func (x *Index) List(p Place) *List {
	l := x.lists[p]
	if l == nil {
		l = &List{Place: p, id: hash(p.Tree) + hash(string(p.encode()))}
		x.lists[p] = l
	}
	return l
}

// Lists returns every list of a tree that has ever had an owner, or those of all trees if the name is empty.
func (x *Index) Lists(tree string) (lists []*List, _ error) {
	under := placePrefix
	if tree != "" {
		under += hash(tree)
	}
	// A hash may end in 0xff, which a prefix for [keyspace.Keyspace.Each] must not.
	const page = 256
	for from := under; ; {
		found, err := x.keys.Scan(from, under+afterAll, page)
		if err != nil {
			return nil, err
		}
		for _, c := range found {
			var p Place
			if err := json.Unmarshal(c.Value, &p); err != nil {
				return nil, fmt.Errorf("decode a place in the index of owners: %w", err)
			}
			lists, from = append(lists, x.List(p)), c.Key+"\x00"
		}
		if len(found) < page {
			return lists, nil
		}
	}
}

// Len returns how many owners a list has, apart from the changes that have yet to be merged.
func (x *Index) Len(l *List) (int, error) { return x.count(l.id) }

func (x *Index) count(id string) (int, error) {
	data, err := x.keys.Get(countPrefix + id)
	n, _ := binary.Varint(data)
	return int(n), err
}

// An Entry is an owner's presence in a list.
type Entry struct {
	List *List
	// Since is when the owner came, on the world's clock, or zero for a finished run.
	Since int64
}

// A Position orders the entries of all lists and all partitions alike: by time, and then by owner.
// The empty one comes before them all.
type Position string

const (
	timeBytes = 8
	// End comes after every entry, since no time starts with this byte.
	End Position = "\xff"
	// afterAll is greater than any id of a list.
	afterAll = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	// signBit is flipped, so that a time from before the clock's start sorts first.
	signBit = 1 << 63
)

func appendPosition(to []byte, since int64, owner events.Owner) []byte {
	return append(binary.BigEndian.AppendUint64(to, uint64(min(since, lastTime))^signBit), owner...)
}

// lastTime is in the 23rd century, and keeps every position before [End].
const lastTime = 0x7e<<56 - 1

// Since returns the time of an entry's position.
func (p Position) Since() int64 { return int64(binary.BigEndian.Uint64([]byte(p)) ^ signBit) }

// Owner returns the owner of an entry's position.
func (p Position) Owner() events.Owner { return events.Owner(p[timeBytes:]) }
