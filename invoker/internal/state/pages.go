package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A page is halved when it passes any limit. Smaller pages make a change cheaper to write, and
// larger ones spend less on their keys.
const (
	maxPageBytes = 512
	maxPageItems = 48
	// maxPageMemory is for values that compress very well.
	maxPageMemory = 16 << 10
)

// A pageList is the [Memory] of a split owner.
type pageList struct {
	// list is in the order of names. A name belongs to the last page that does not start after it,
	// or else to the first.
	list []page
	// highest is the greatest number of a page.
	highest uint64
	// dirty says that some page is.
	dirty bool
	// size is the sum of the pages' sizes.
	size int
	// decoded and unsaved are the bytes that [Owner.TakeGrowth] has yet to report.
	decoded, unsaved int
}

type page struct {
	// number is that of its key, or zero if it has none yet.
	number uint64
	// first was its least name when it was last read or written.
	first string
	// data is the page as it is saved, until it is decoded into items.
	data  []byte
	items record.Page
	size  int
	dirty bool
}

func newPageList(stored []record.StoredPage) *pageList {
	l := &pageList{list: make([]page, len(stored))}
	for i, s := range stored {
		l.list[i] = page{number: s.Number, first: s.First, data: s.Data}
		l.highest = max(l.highest, s.Number)
		l.measure(&l.list[i])
	}
	return l
}

// peek returns the items without keeping them in memory.
func (p *page) peek() record.Page {
	if p.data == nil {
		return p.items
	}
	items, err := record.DecodePage(p.data)
	if err != nil {
		// Its checksum held when the owner was loaded, so it is as EncodePage wrote it.
		panic(fmt.Errorf("page %d: %w", p.number, err))
	}
	return items
}

// find returns the page for a name, decoded, and the name's place in it. There must be a page.
func (l *pageList) find(name string) (p *page, i int, found bool) {
	// These searches are written out, since a comparison function would make name escape.
	low, high := 1, len(l.list)
	for low < high {
		if mid := (low + high) / 2; l.list[mid].first <= name {
			low = mid + 1
		} else {
			high = mid
		}
	}
	if p = &l.list[low-1]; p.data != nil {
		p.items, p.data = p.peek(), nil
		l.decoded += l.measure(p)
	}
	for high = len(p.items); i < high; {
		if mid := (i + high) / 2; p.items[mid].Name < name {
			i = mid + 1
		} else {
			high = mid
		}
	}
	return p, i, i < len(p.items) && p.items[i].Name == name
}

func (l *pageList) get(name string) record.PageItem {
	if len(l.list) > 0 {
		if p, i, found := l.find(name); found {
			return p.items[i]
		}
	}
	return record.PageItem{}
}

// set removes an item that holds nothing.
func (l *pageList) set(item record.PageItem) {
	if len(l.list) == 0 {
		l.list = []page{{}}
	}
	p, i, found := l.find(item.Name)
	switch empty := item.Value.IsNil() && item.Run == 0 && item.Result == ""; {
	case empty && found:
		p.items = slices.Delete(p.items, i, i+1)
	case found:
		p.items[i] = item
	case !empty:
		p.items = slices.Insert(p.items, i, item)
	}
	if !p.dirty {
		p.dirty, l.dirty, l.unsaved = true, true, l.unsaved+p.size
	}
}

// write hands over the pages that have changed.
func (l *pageList) write(owner events.Owner, put func(record.Change)) {
	if !l.dirty {
		return
	}
	parts, deleted := make([]page, 0, 2), false
	// divide appends the pages that some items make to parts, and hands them over.
	var divide func(number uint64, items record.Page)
	divide = func(number uint64, items record.Page) {
		var data []byte
		half, memory := len(items)/2, measureItems(items)
		if half == 0 || len(items) <= maxPageItems && memory <= maxPageMemory {
			data = record.EncodePage(items)
		}
		if data == nil || len(data) > maxPageBytes && half > 0 {
			divide(number, slices.Clone(items[:half]))
			divide(0, slices.Clone(items[half:]))
			return
		}
		if number == 0 {
			l.highest++
			number = l.highest
		}
		put(record.Change{Key: record.PageKey(owner, number), Value: data})
		p := page{number: number, first: strings.Clone(items[0].Name), items: items}
		l.resize(&p, memory)
		parts = append(parts, p)
	}
	for i := 0; i < len(l.list); {
		p := &l.list[i]
		if !p.dirty {
			i++
			continue
		}
		if parts, l.size = parts[:0], l.size-p.size; len(p.items) > 0 {
			divide(p.number, p.items)
		} else if p.number != 0 {
			put(record.Change{Key: record.PageKey(owner, p.number), Delete: true})
			deleted = true
		}
		l.list, i = slices.Replace(l.list, i, i+1, parts...), i+len(parts)
	}
	if l.dirty = false; deleted { // number new pages as a restart would, from those that are left
		l.highest = 0
		for i := range l.list {
			l.highest = max(l.highest, l.list[i].number)
		}
	}
}
