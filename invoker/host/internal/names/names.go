// Package names finds saved owners by part of their names. It reads the keys of a store, a bounded
// number for each query, so that no answer costs more in a larger world.
package names

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Query asks for owners in order of name.
type Query struct {
	// Text is the start of an id, or of a whole name if it has a dot. It must be UTF-8.
	Text string
	// Elsewhere asks instead for the other names that hold Text, in capitals or not. That takes a scan.
	Elsewhere bool
	// From is empty, or the Next of the page before.
	From  []byte
	Limit int
}

// A Page has up to Limit owners. It may have none and yet not be the last.
type Page struct {
	Owners []events.Owner
	// Next comes after every name that has been looked at, and is empty on the last page. It may be
	// no name itself, and is bytes so that JSON can carry it.
	Next []byte
}

const (
	// maxWork bounds a query over all partitions, and minWork is the least share of one. Reading a
	// small key is one unit.
	maxWork, minWork = 16384, 1024
	// workBytes of a value count as one more unit, and a seek as seekWork.
	workBytes, seekWork = 1024, 4
	// scanKeys are read at once. They are few, since each value may be large.
	scanKeys = 64
)

var end = record.End(record.OwnerPrefix)

// Read answers a query from the store of one among so many partitions.
func (q Query) Read(store keyspace.Source, partitions int) (Page, error) {
	var page Page
	from := record.OwnerPrefix + string(q.From)
	for work := max(maxWork/partitions, minWork); work > 0; work -= seekWork {
		to, keys := end, scanKeys
		if !q.Elsewhere {
			if from, to = q.narrow(from); to == end {
				keys = 1 // It tells the next kind, and so where to seek.
			}
		}
		if from >= end {
			return page, nil
		}
		found, err := store.Scan(from, to, keys)
		if err != nil {
			return Page{}, err
		}
		for _, c := range found {
			if work -= 1 + len(c.Value)/workBytes; c.Key < from {
				continue // It is a run or a page of the owner before.
			}
			name, _, _ := strings.Cut(c.Key[len(record.OwnerPrefix):], "\x00")
			owner := events.Owner(name)
			if q.wants(owner) {
				if len(page.Owners) == q.Limit {
					page.Next = []byte(owner)
					return page, nil
				}
				page.Owners = append(page.Owners, owner)
			}
			from = record.OwnerKey(owner) + "\x01"
		}
		if len(found) < keys {
			from = to
		}
	}
	page.Next = []byte(from[len(record.OwnerPrefix):])
	return page, nil
}

// whole reports whether the text is matched against the kind too.
func (q Query) whole() bool { return strings.Contains(q.Text, ".") }

func (q Query) wants(owner events.Owner) bool {
	name := string(owner)
	if !q.whole() {
		name = owner.ID()
	}
	if strings.HasPrefix(name, q.Text) {
		return !q.Elsewhere
	}
	return q.Elsewhere && strings.Contains(strings.ToLower(name), strings.ToLower(q.Text))
}

// narrow returns the first range of keys from a key on in which every owner is wanted. If that
// depends on a kind that is not known yet, the range runs to the end of all owners.
func (q Query) narrow(from string) (first, to string) {
	kind, _, known := strings.Cut(from[len(record.OwnerPrefix):], ".")
	switch {
	case q.whole():
		first = record.OwnerPrefix + q.Text
	case known:
		first = record.OwnerPrefix + kind + "." + q.Text
	default:
		return from, end
	}
	switch to = record.End(first); {
	case from < to:
		return max(from, first), to
	case q.whole():
		return end, end
	}
	return record.End(record.OwnerPrefix + kind + "."), end
}

// Merge keeps the first owners among those that every partition has looked as far as.
func Merge(parts []Page, limit int) (all Page) {
	for _, part := range parts {
		all.Owners = append(all.Owners, part.Owners...)
		if len(part.Next) > 0 && (all.Next == nil || string(part.Next) < string(all.Next)) {
			all.Next = part.Next
		}
	}
	all.Owners = slices.DeleteFunc(all.Owners, func(o events.Owner) bool { return all.Next != nil && string(o) >= string(all.Next) })
	if slices.Sort(all.Owners); len(all.Owners) > limit {
		all.Owners, all.Next = all.Owners[:limit], []byte(all.Owners[limit])
	}
	return all
}
