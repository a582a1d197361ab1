package world

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Indexer keeps the index of owners equal to what is saved. It compares each owner that is
// written with what it last listed, so no step, patch or repair has to tell it anything.
type Indexer struct {
	world *World
	lists *ownerindex.Index
	// unbuilt is the first key of the owners that have yet to be added, or [built].
	unbuilt string

	// These are reused from one owner to the next.
	run     record.Tree
	entries []ownerindex.Entry
}

// built is past the keys of all owners.
var built = record.End(record.OwnerPrefix)

// KeepIndex sets [World.Index]. It must come before any owner is loaded, and every World that
// writes to the same Source afterwards must call it too.
func (w *World) KeepIndex() error {
	lists, err := ownerindex.Open(w.Env.Keys)
	if err != nil {
		return err
	}
	unbuilt, err := w.Env.Keys.Get(ownerindex.BuiltKey)
	w.Index = &Indexer{world: w, lists: lists, unbuilt: max(string(unbuilt), record.OwnerPrefix)}
	w.Env.Patcher.Indexed = true
	return err
}

// Complete reports whether every saved owner has been added.
func (x *Indexer) Complete() bool { return x.unbuilt == built }

// Due reports whether Work has anything to do.
func (x *Indexer) Due() bool { return x.lists.Due() || !x.Complete() }

// Defer lets events go before the merging of changes, for as long as they are backed up.
func (x *Indexer) Defer(backedUp bool) { x.lists.Deferred = backedUp }

// Work merges about limit pages, or else adds about as many saved owners to an index that is not complete.
func (x *Indexer) Work(limit int) error {
	if x.lists.Due() || x.Complete() {
		return x.lists.Merge(limit)
	}
	const page = 64
	for limit > 0 && !x.Complete() {
		found, err := x.world.Env.Keys.Scan(x.unbuilt, built, page)
		if err != nil {
			return err
		}
		for i := 0; i < len(found) && limit > 0; i++ {
			if key := found[i].Key; key >= x.unbuilt {
				name := events.Owner(key[len(record.OwnerPrefix):])
				work, err := x.build(name)
				if err != nil {
					return fmt.Errorf("index %s: %w", name, err)
				}
				x.unbuilt, limit = key+"\x01", limit-work // past its runs and pages
			}
		}
		if len(found) < page && limit > 0 {
			x.unbuilt = built
		}
	}
	x.world.Env.Keys.Set(ownerindex.BuiltKey, []byte(x.unbuilt))
	return nil
}

// build adds a saved owner, and returns as how many owners it counts.
func (x *Indexer) build(name events.Owner) (work int, _ error) {
	if o := x.world.owners.loaded[name]; o != nil && o.Dirty {
		return x.addLoaded(o), nil
	}
	saved, err := record.ReadOwner(x.world.Env.Keys, name)
	if err != nil || saved == nil {
		return 1, err
	}
	whole, err := saved.Whole()
	return x.each(name, x.entriesOf(&whole), whole.Finished, x.lists.Add), err
}

// addLoaded adds an owner of whom the index may know nothing.
func (x *Indexer) addLoaded(o *state.Owner) (work int) {
	if x == nil {
		return 0
	}
	x.update(o)
	_, finished := o.All()
	return x.each(o.Name, o.Listing.Entries, finished, x.lists.Add)
}

// erase removes an owner, and has its name leave the log too.
func (x *Indexer) erase(o *state.Owner) {
	if x == nil {
		return
	}
	x.update(o)
	_, finished := o.All()
	x.each(o.Name, o.Listing.Entries, finished, x.lists.Remove)
	x.lists.Hurry()
}

// each visits all of an owner's entries, and returns as how many owners that counts.
func (x *Indexer) each(name events.Owner, running []ownerindex.Entry, finished []record.Finished, visit func(ownerindex.Entry, events.Owner)) (work int) {
	for _, e := range running {
		visit(e, name)
	}
	for _, f := range finished {
		if f.Result != "" && !lists(running, f.Tree) {
			visit(x.resultEntry(f), name)
		}
	}
	return 1 + (len(running)+len(finished))/8
}

func lists(entries []ownerindex.Entry, tree string) bool {
	return slices.ContainsFunc(entries, func(e ownerindex.Entry) bool { return e.List.Tree == tree })
}

func (x *Indexer) resultEntry(f record.Finished) ownerindex.Entry {
	status := ownerindex.Failed
	if f.Result == nodes.Success.String() {
		status = ownerindex.Completed
	}
	return ownerindex.Entry{List: x.lists.List(ownerindex.Place{Tree: f.Tree, Status: status})}
}

// entriesOf returns those of a saved owner's runs. They last until the Indexer's next call.
func (x *Indexer) entriesOf(saved *record.Owner) []ownerindex.Entry {
	if x == nil {
		return nil
	}
	x.entries = x.entries[:0]
	for i := range saved.Trees {
		x.appendEntries(&saved.Trees[i], saved.IsAside(i))
	}
	return x.entries
}

func (x *Indexer) appendEntries(run *record.Tree, aside bool) {
	place := ownerindex.Place{Tree: run.Name, Status: ownerindex.Active, Version: run.Version, Fingerprint: run.Fingerprint}
	if aside {
		place.Status = ownerindex.SetAside
	}
	for i := range run.Nodes {
		n := &run.Nodes[i]
		if place.Node, place.Leaf = n.ID, i == min(run.Leaf, len(run.Nodes)-1); n.ID != "" || place.Leaf {
			x.entries = append(x.entries, ownerindex.Entry{List: x.lists.List(place), Since: run.Since - n.Age})
		}
	}
}

// log writes the changes of the owners that are about to be saved.
func (x *Indexer) log() {
	if x == nil {
		return
	}
	for _, o := range x.world.owners.dirty {
		x.update(o)
	}
	x.lists.Log()
}

// update tells the index how an owner has changed.
func (x *Indexer) update(o *state.Owner) {
	if !o.TakeMoved() {
		return
	}
	x.entries = x.entries[:0]
	o.EachRun(&x.run, x.appendEntries)
	was, now := o.Listing.Entries, x.entries

	// A tree's result is listed only while the owner has no run of it.
	for _, f := range o.Listing.Replaced {
		if f.Result != "" && !lists(was, f.Tree) {
			x.lists.Remove(x.resultEntry(f), o.Name)
		}
		if !lists(now, f.Tree) {
			x.noteResult(o, f.Tree, x.lists.Add)
		}
	}
	replaced := func(tree string) bool {
		return slices.ContainsFunc(o.Listing.Replaced, func(f record.Finished) bool { return f.Tree == tree })
	}
	remove := func(gone []ownerindex.Entry) {
		for _, e := range gone {
			if x.lists.Remove(e, o.Name); e.List.Leaf && !lists(now, e.List.Tree) && !replaced(e.List.Tree) {
				x.noteResult(o, e.List.Tree, x.lists.Add)
			}
		}
	}
	// Runs and nodes keep their order, so what is passed over on the way to a match has gone.
	rest := was
	for _, e := range now {
		if i := slices.Index(rest, e); i >= 0 {
			remove(rest[:i])
			rest = rest[i+1:]
		} else if x.lists.Add(e, o.Name); e.List.Leaf && !lists(was, e.List.Tree) && !replaced(e.List.Tree) {
			x.noteResult(o, e.List.Tree, x.lists.Remove)
		}
	}
	remove(rest)
	o.Listing.SetEntries(now)
	o.Listing.Replaced = nil
}

// noteResult adds or removes the entry for a tree's result, if it has one.
func (x *Indexer) noteResult(o *state.Owner, tree string, note func(ownerindex.Entry, events.Owner)) {
	if f := o.LastRun(tree); f.Result != "" {
		note(x.resultEntry(f), o.Name)
	}
}

// CatchUp works toward an index that shows every step so far, and reports whether it is there.
// Find and Count need that, and nothing may happen in between.
func (x *Indexer) CatchUp() (done bool, _ error) {
	const pages = 2048
	x.log()
	x.lists.Hurry()
	err := x.lists.Merge(pages)
	return !x.lists.Due(), err
}
