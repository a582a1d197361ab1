package ownerindex

import (
	"encoding/binary"
	"strings"

	"github.com/throughline-engine/throughline/persist/record"
)

// maxPageBytes weighs the cost of rewriting a page for one change against that of its key.
const maxPageBytes = 512

// A page is a stretch of a list. Each entry is saved as the length that it shares with the one
// before, and the rest of it.
type page struct {
	// list is the start of the keys of its list's pages.
	list string
	// bound ends its key. It is its last entry, or [End] for the page to which newcomers are
	// added. It is never an entry that has left, since that could name an owner who was erased.
	bound   Position
	entries []Position
}

// readPage returns the page of a list that would hold an entry.
func (x *Index) readPage(id string, at Position) (page, error) {
	p := page{list: pagePrefix + id, bound: End}
	found, err := x.keys.Scan(p.list+string(at), p.list+string(End)+"\x00", 1)
	if err != nil || len(found) == 0 {
		return p, err
	}
	p.bound = Position(found[0].Key[len(p.list):])
	// The entries share one buffer, so that a page costs a few allocations and not one for each.
	var all strings.Builder
	all.Grow(6 * len(found[0].Value))
	p.entries = make([]Position, 0, len(found[0].Value)/4)
	last := ""
	for r := (reader{rest: string(found[0].Value)}); r.rest != ""; {
		shared, own, start := r.length(), r.take(r.length()), all.Len()
		if r.failed || shared > len(last) || shared+len(own) <= timeBytes {
			return p, errDamaged
		}
		all.WriteString(last[:shared])
		all.WriteString(own)
		last = all.String()[start:]
		p.entries = append(p.entries, Position(last))
	}
	return p, nil
}

// apply returns the page's entries after those of some sorted changes that belong to it, and the other changes.
func (p *page) apply(changes []change) (entries []Position, rest []change) {
	old := p.entries
	entries = make([]Position, 0, len(old)+1)
	for ; len(changes) > 0 && changes[0].at <= p.bound; changes = changes[1:] {
		c := changes[0]
		for ; len(old) > 0 && old[0] <= c.at; old = old[1:] {
			if old[0] != c.at {
				entries = append(entries, old[0])
			}
		}
		if c.add {
			entries = append(entries, c.at)
		}
	}
	return append(entries, old...), changes
}

// replace writes entries in place of the page, as any number of pages.
func (p *page) replace(entries []Position, put func(record.Change)) {
	if len(p.entries) > 0 && (len(entries) == 0 || p.bound != End && p.bound != entries[len(entries)-1]) {
		put(record.Change{Key: p.list + string(p.bound), Delete: true})
	}
	// Newcomers come last, so the last page is filled. Any other is halved, to leave room on both sides.
	limit := maxPageBytes
	if _, fit := encodePage(entries, limit); fit < len(entries) && p.bound != End {
		limit = maxPageBytes * 5 / 8
	}
	for len(entries) > 0 {
		data, fit := encodePage(entries, limit)
		bound := entries[fit-1]
		if entries = entries[fit:]; len(entries) == 0 && p.bound == End {
			bound = End
		}
		put(record.Change{Key: p.list + string(bound), Value: data})
	}
}

// encodePage takes entries until it has reached a size, and says how many.
func encodePage(entries []Position, size int) (data []byte, taken int) {
	data = make([]byte, 0, size+64)
	for last := Position(""); taken < len(entries) && len(data) < size; taken++ {
		e, shared := entries[taken], 0
		for shared < min(len(e), len(last)) && e[shared] == last[shared] {
			shared++
		}
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(shared)), uint64(len(e)-shared))
		data, last = append(data, e[shared:]...), e
	}
	return data, taken
}
