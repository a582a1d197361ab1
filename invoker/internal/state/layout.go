package state

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxWholeBytes is the largest record that is written as one key. A larger owner is split, and
// stays so.
const maxWholeBytes = 1024

// A layout is what a split owner knows of its saved head and runs.
type layout struct {
	head head
	// runs are the numbers that have keys, in order.
	runs []uint64
	// runBytes is the sum of the sizes of those runs.
	runBytes int
}

// A head is all that is in a split owner's own key, besides the saves that are set aside.
type head struct {
	saved                        bool
	broadcast, migrated, renames uint64
	due                          int64
	presence                     record.Presence
	aside                        int
}

// RestoreOwner returns a saved owner with no runs yet, and with no Migrated.
func RestoreOwner(name events.Owner, saved *record.StoredOwner) *Owner {
	o := &Owner{Name: name, Memory: Memory{vars: saved.Vars, finished: saved.Finished}, Broadcast: saved.Broadcast, Due: saved.Due}
	if saved.Presence != (record.Presence{}) {
		o.EnsureRare().Presence = saved.Presence
	}
	if saved.Split {
		o.pages = newPageList(saved.Pages)
		o.layout = &layout{runs: saved.Runs, head: head{
			saved: true, broadcast: saved.Broadcast, migrated: saved.Migrated, renames: saved.Renames,
			due: saved.Due, presence: saved.Presence, aside: saved.Aside,
		}}
	}
	return o
}

// AddUnchanged adopts a run that was restored from saved.Trees[tree] with no patch, so that its
// key is not written again.
func (o *Owner) AddUnchanged(in *Instance, saved *record.StoredOwner, tree int) {
	if in = o.Adopt(in); saved.Split {
		in.number, in.savedSize = saved.Runs[tree], in.measure()
		o.layout.runBytes += in.savedSize
	}
}

// IsSplit reports whether the owner is saved as a head, runs and pages.
func (o *Owner) IsSplit() bool { return o.layout != nil }

// Touch must be called for a run that changes, or a split owner would not write it.
func (o *Owner) Touch(in *Instance) {
	if o.layout != nil {
		o.pages.unsaved += in.savedSize
		in.savedSize = 0
	}
}

// TakeGrowth returns two counts of a split owner, and resets them. decoded is the memory that decoding
// pages has added, and unsaved is the size of the runs and pages that have become dirty.
func (o *Owner) TakeGrowth() (decoded, unsaved int) {
	l := o.pages
	decoded, unsaved, l.decoded, l.unsaved = l.decoded, l.unsaved, 0, 0
	return decoded, unsaved
}

// A Writer turns owners into changes of their keys. It reuses its memory for the next.
type Writer struct {
	// Renames is the hash of the definitions' renames, which every owner in memory has been through.
	Renames uint64
	whole   record.Owner
	run     record.Tree
}

// Write hands over the keys of an owner that are out of date.
func (w *Writer) Write(o *Owner, put func(record.Change)) {
	if o.layout == nil {
		o.Save(&w.whole)
		if data := record.EncodeOwner(&w.whole); len(data) <= maxWholeBytes {
			put(record.Change{Key: record.OwnerKey(o.Name), Value: data})
			return
		}
		o.layout = &layout{}
		o.paginate()
	}
	w.writeHead(o, put)
	w.writeRuns(o, put)
	o.pages.write(o.Name, put)
	o.pages.unsaved = 0
}

func (w *Writer) writeHead(o *Owner, put func(record.Change)) {
	h := head{
		saved: true, broadcast: o.Broadcast, migrated: o.Migrated.SavedID(), renames: w.Renames,
		due: o.Due, presence: o.Presence(), aside: len(o.Aside()),
	}
	if h == o.layout.head && h.aside == 0 { // a run that is set aside may have kept an event
		return
	}
	o.layout.head = h
	saved := record.Owner{Trees: o.Aside(), Aside: h.aside, Broadcast: h.broadcast, Migrated: h.migrated, Due: h.due, Presence: h.presence}
	put(record.Change{Key: record.OwnerKey(o.Name), Value: record.EncodeOwnerHead(&saved, h.renames)})
}

func (w *Writer) writeRuns(o *Owner, put func(record.Change)) {
	l, last := o.layout, uint64(0)
	same := len(l.runs) == len(o.Trees)
	l.runBytes = 0
	for i, in := range o.Trees {
		if in.number <= last { // it is new, or a patch has replaced it
			in.number, in.savedSize = last+1, 0
		}
		if last = in.number; in.savedSize == 0 {
			in.save(&w.run)
			put(record.Change{Key: record.RunKey(o.Name, in.number), Value: record.EncodeRun(&w.run)})
			in.savedSize = in.measure()
		}
		l.runBytes += in.savedSize
		same = same && l.runs[i] == in.number
	}
	if same {
		return
	}
	runs := make([]uint64, len(o.Trees))
	for i, in := range o.Trees {
		runs[i] = in.number
	}
	for _, number := range l.runs {
		if _, stays := slices.BinarySearch(runs, number); !stays {
			put(record.Change{Key: record.RunKey(o.Name, number), Delete: true})
		}
	}
	l.runs = runs
}
