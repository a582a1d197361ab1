package state

import (
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Listing is what the index of owners has been told of one owner, so that it can be told what has changed.
type Listing struct {
	// Entries are those of the runs, in their order.
	Entries []ownerindex.Entry
	// only backs Entries while there is just one, which spares an allocation.
	only [1]ownerindex.Entry
	// Replaced are the results that have been replaced since. One for a tree that had none has only its name.
	Replaced []record.Finished
	// runs is how many the owner had, or -1 if any was set aside.
	runs int32
	// Kept is false in a world that has no index.
	Kept bool
}

// SetEntries copies its argument.
func (l *Listing) SetEntries(entries []ownerindex.Entry) {
	if l.Entries == nil {
		l.Entries = l.only[:0]
	}
	l.Entries = append(l.Entries[:0], entries...)
}

// NoteFinished replaces a tree's result. One with no run and no result removes it.
func (o *Owner) NoteFinished(f record.Finished) {
	if l := &o.Listing; l.Kept && !slices.ContainsFunc(l.Replaced, func(r record.Finished) bool { return r.Tree == f.Tree }) {
		l.Replaced = append(l.Replaced, record.Finished{Tree: f.Tree, Result: o.LastRun(f.Tree).Result})
	}
	o.setResult(f)
}

// TakeMoved reports whether any run may have started, ended, or entered or left a node since its last call.
func (o *Owner) TakeMoved() bool {
	moved, runs := len(o.Listing.Replaced) > 0, int32(len(o.Trees))
	for _, in := range o.Trees {
		moved, in.unmoved = moved || !in.unmoved || in.Ended(), true
	}
	if len(o.Aside()) > 0 {
		runs = -1
	}
	moved, o.Listing.runs = moved || runs != o.Listing.runs || runs <= 0, runs
	return moved
}

// EachRun visits the runs as they would be saved. It writes each over scratch.
func (o *Owner) EachRun(scratch *record.Tree, visit func(saved *record.Tree, aside bool)) {
	for _, in := range o.Trees {
		if !in.Ended() {
			in.save(scratch)
			visit(scratch, false)
		}
	}
	for i := range o.Aside() {
		visit(&o.Aside()[i], true)
	}
}
