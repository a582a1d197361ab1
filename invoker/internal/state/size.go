package state

import (
	"unsafe"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// The length of a record would be a poor measure of memory: a list of small numbers takes
// 24 times as much once it is read. So sizes are estimated from the structures themselves.
const (
	// ownerBytes includes the owner's slot in the map of those in memory.
	ownerBytes    = int(unsafe.Sizeof(Owner{})) + 64
	instanceBytes = int(unsafe.Sizeof(Instance{}))
	frameBytes    = int(unsafe.Sizeof(Frame{}))
	rareBytes     = int(unsafe.Sizeof(FrameRare{}))
	finishedBytes = int(unsafe.Sizeof(record.Finished{}))
	splitBytes    = int(unsafe.Sizeof(layout{}) + unsafe.Sizeof(pageList{}))
	pageBytes     = int(unsafe.Sizeof(page{}))
	itemBytes     = int(unsafe.Sizeof(record.PageItem{}))
	valueBytes    = int(unsafe.Sizeof(events.Value{}))
	varBytes      = int(unsafe.Sizeof(record.Var{}))
)

// Measure estimates the memory that the owner takes. For a split owner, it counts each run and
// page as it was when last read or written.
func (o *Owner) Measure() int {
	size := ownerBytes + len(o.Name) + o.vars.measure() + len(o.finished)*finishedBytes
	if n := cap(o.Listing.Entries); n > len(o.Listing.only) {
		size += n * int(unsafe.Sizeof(o.Listing.only))
	}
	if !o.first.Ended() {
		size -= instanceBytes // it is inside the owner, and is counted again as a run
	}
	if o.layout != nil {
		size += splitBytes + o.layout.runBytes + o.pages.size
		o.pages.decoded = 0
	} else {
		for _, in := range o.Trees {
			size += in.measure()
		}
	}
	for _, t := range o.Aside() {
		size += instanceBytes + Vars(t.Rewards).measure()
		for _, n := range t.Nodes {
			size += frameBytes + rareBytes + Measure(n.State) + Vars(n.Board).measure()
		}
		size += measureKept(t.Kept)
	}
	return size + o.cacheBytes() + o.Resident().measure()
}

func (in *Instance) measure() int {
	size := instanceBytes + in.Rewards().measure() + measureKept(in.Kept())
	if len(in.Frames) > len(in.shallow) {
		size += cap(in.Frames) * frameBytes
	}
	for i := range in.Frames {
		f := &in.Frames[i]
		if size += Measure(f.State); f.Rare != nil {
			size += rareBytes + f.Rare.Board.measure()
		}
	}
	return size
}

func measureKept(all []record.KeptEvent) (size int) {
	for _, kept := range all {
		size += int(unsafe.Sizeof(kept)) + len(kept.Name) + len(kept.Data)
	}
	return size
}

// measure brings the size of one of the pages up to date, and returns by how much it has grown.
func (l *pageList) measure(p *page) (grown int) { return l.resize(p, measureItems(p.items)) }

// resize is measure for a page whose items have been measured.
func (l *pageList) resize(p *page, items int) (grown int) {
	size := pageBytes + len(p.first) + len(p.data) + items
	grown, p.size = size-p.size, size
	l.size += grown
	return grown
}

// measureItems also has equal neighbours share one value, as they do when a page is decoded.
func measureItems(items record.Page) (size int) {
	for i := range items {
		if size += itemBytes + len(items[i].Name); i > 0 && items[i].Value.Equal(items[i-1].Value) {
			items[i].Value = items[i-1].Value
		} else {
			size += Measure(items[i].Value)
		}
	}
	return size
}

func (vs Vars) measure() (size int) {
	for i := range vs {
		size += varBytes + len(vs[i].Name) + Measure(vs[i].Value)
	}
	return size
}

// Measure estimates the memory that a value refers to, which is none for a number.
func Measure(v events.Value) int {
	if v.Len() == 0 {
		return len(v.Text())
	}
	return measureMembers(v)
}

func measureMembers(v events.Value) (size int) {
	for item := range v.Items() {
		size += valueBytes + Measure(item)
	}
	for name, field := range v.Fields() {
		size += varBytes + len(name) + Measure(field)
	}
	return size
}
