package world

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// An ownerCache holds the owners that are in memory, and knows which of them need saving.
type ownerCache struct {
	env    *exec.Env
	loaded map[events.Owner]*state.Owner
	// dirty are those whose records are out of date.
	dirty []*state.Owner
	// transient are those that were loaded for a timer, a broadcast or a query. They leave at
	// the next flush, unless an event has come for them.
	transient []*state.Owner
	// inUse are the split owners that have been handed out since the last release. Each may decode
	// pages, or change runs and pages, which the sizes below have yet to count.
	inUse  []*state.Owner
	writer state.Writer

	// bytes is the sum of the sizes of the loaded owners, and dirtyBytes that of what is to be written.
	bytes, dirtyBytes int
	// uses counts the events for which an owner was wanted.
	uses uint64
	// evictAbove keeps owners that cannot be evicted from causing a search before every event.
	evictAbove int
}

func (c *ownerCache) MarkDirty(o *state.Owner) {
	if !o.Dirty && !o.IsActor {
		if c.dirty = append(c.dirty, o); !o.IsSplit() {
			c.dirtyBytes += o.Size
		}
	}
	o.Dirty = true
}

func (c *ownerCache) Grow(o *state.Owner, bytes int) {
	o.Size += bytes
	if c.bytes += bytes; o.Dirty {
		c.dirtyBytes += bytes
	}
}

func (c *ownerCache) measure(o *state.Owner) { c.Grow(o, o.Measure()-o.Size) }

// countGrowth adds what the owners in use have decoded and changed to the sizes.
func (c *ownerCache) countGrowth() {
	for _, o := range c.inUse {
		if decoded, unsaved := o.TakeGrowth(); decoded+unsaved != 0 && c.loaded[o.Name] == o {
			o.Size, c.bytes, c.dirtyBytes = o.Size+decoded, c.bytes+decoded, c.dirtyBytes+unsaved
		}
	}
}

// release is called when no owner is in use any more.
func (c *ownerCache) release() {
	c.countGrowth()
	clear(c.inUse)
	c.inUse = c.inUse[:0]
}

// saveParts writes the changed parts of the residents to the keyspace.
func (c *ownerCache) saveParts() {
	for _, o := range c.dirty {
		o.Resident().SaveParts(c.env.Keys, false)
	}
}

// encodeDirty hands over the record of the world, and the changed keys of each owner.
func (c *ownerCache) encodeDirty(put func(record.Change)) {
	c.writer.Renames = c.env.Patcher.Renames
	for _, o := range c.dirty {
		c.writer.Write(o, put)
		o.Dirty = false
		c.measure(o)
	}
	clear(c.dirty)
	c.dirty, c.dirtyBytes, c.evictAbove = c.dirty[:0], 0, 0
	put(record.Change{Key: record.WorldKey, Value: record.EncodeWorld(c.env.Globals.World)})
}

func (c *ownerCache) dropTransient() {
	for _, o := range c.transient {
		if !o.Used {
			c.drop(o)
		}
	}
	c.transient = nil
}

func (c *ownerCache) drop(o *state.Owner) {
	c.Grow(o, -o.Size)
	delete(c.loaded, o.Name)
}

// forget drops an owner without saving it.
func (c *ownerCache) forget(o *state.Owner) {
	c.drop(o)
	is := func(other *state.Owner) bool { return other == o }
	c.dirty, c.transient = slices.DeleteFunc(c.dirty, is), slices.DeleteFunc(c.transient, is)
}

// A loader brings owners into memory.
type loader struct {
	*World
	// onPatched, if set, is told what becomes of each save that is patched.
	onPatched func(patch.Result)
}

// A retention says whether a loaded owner should stay in memory after the next flush.
type retention bool

const (
	keepLoaded retention = true
	transient  retention = false
)

// load returns an owner from memory or from its record. It runs no step but those of a patch or a pause.
func (l *loader) load(name events.Owner, how retention) (*state.Owner, error) {
	o := l.owners.loaded[name]
	if o == nil {
		var err error
		// The name is usually part of a longer string, which it must not pin.
		if o, err = l.read(events.Owner(strings.Clone(string(name)))); err == nil {
			err = l.residents.attach(o)
		}
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", name, err)
		}
		l.owners.loaded[o.Name] = o
		l.owners.measure(o)
		if how == transient && l.Env.Keys.Source != nil && o.Resident() == nil {
			l.owners.transient = append(l.owners.transient, o)
		}
	}
	if o.IsSplit() {
		l.owners.inUse = append(l.owners.inUse, o)
	}
	if how == keepLoaded {
		l.owners.uses++
		o.Used, o.LastUse = true, l.owners.uses
	}
	l.shared.follow(o)
	return o, nil
}

func (l *loader) read(name events.Owner) (*state.Owner, error) {
	saved, err := record.ReadOwner(l.Env.Keys, name)
	if err != nil || saved == nil {
		listing := state.Listing{Kept: l.Index != nil}
		return &state.Owner{Name: name, Migrated: l.Env.Patcher.History.Latest, Broadcast: l.Broadcasts, Listing: listing}, err
	}
	return l.rebuild(name, saved)
}

// rebuild makes an owner from its record, and patches the saves whose definitions have changed.
func (l *loader) rebuild(name events.Owner, saved *record.StoredOwner) (*state.Owner, error) {
	listed := l.Index.entriesOf(&saved.Owner)
	o, plans, changed, err := l.Env.Patcher.Rebuild(name, saved, l.report)
	if err != nil {
		return nil, err
	}
	o.Listing.SetEntries(listed)
	if changed {
		l.owners.MarkDirty(o)
	}
	l.Runner.FollowPauses(o) // before a patch sets any timer
	if len(plans) > 0 {
		l.Runner.Patch(o, plans, l.report)
	}
	l.deliverKept(o)
	return o, nil
}

func (l *loader) report(p patch.Result) {
	if l.onPatched != nil {
		l.onPatched(p)
	}
}

// deliverKept gives each run that is no longer set aside or paused the events that it kept. Timers
// fire in between, so an event that came before a deadline still counts.
func (l *loader) deliverKept(o *state.Owner) {
	type delivery struct {
		record.KeptEvent
		to *state.Instance
	}
	var due []delivery
	for _, in := range o.Trees {
		if run := in.Rare; run != nil && !run.Paused && (len(run.Kept) > 0 || run.KeptFull) {
			for _, kept := range run.Kept {
				due = append(due, delivery{kept, in})
			}
			o.Touch(in)
			l.owners.MarkDirty(o)
			run.Kept, run.KeptFull = nil, false
		}
	}
	if len(due) == 0 {
		return
	}
	l.timers.Index(o)
	slices.SortStableFunc(due, func(a, b delivery) int { return cmp.Compare(a.At, b.At) })
	fired := 0
	resumed := map[*state.Instance]bool{}
	for _, d := range due {
		if !resumed[d.to] {
			resumed[d.to] = true
			l.Runner.Resume(o, d.to)
		}
		for ; o.Due != 0 && o.Due <= d.At && fired < maxReplay; fired++ {
			l.scheduler.fireTimer(o, o.Due)
		}
		l.Runner.Redeliver(o, d.to, d.KeptEvent)
	}
}

// migrate loads one saved owner, and reports on each of its saves and parts. It returns the owner's size.
func (l *loader) migrate(name events.Owner, each func(patch.Result)) (size int, _ error) {
	l.makeRoom()
	saved, err := record.ReadOwner(l.Env.Keys, name)
	if err != nil || saved == nil {
		return 0, err
	}
	o := l.owners.loaded[name]
	for i := range saved.Trees {
		// An owner in memory has been patched already. Loading reports the rest.
		switch t := &saved.Trees[i]; {
		case o != nil && slices.ContainsFunc(o.Aside(), func(a record.Tree) bool { return a.Name == t.Name }):
			reason, err := l.Env.Keys.Get(record.AsideKey(name, t.Name))
			if err != nil {
				return 0, err
			}
			each(patch.Result{Tree: t.Name, Node: patch.WaitsAt(t), Outcome: patch.Stuck, Reason: string(reason)})
		case o != nil || !saved.IsAside(i) && state.RestoreUnchanged(l.Env.Catalog, t) != nil:
			each(patch.Result{Tree: t.Name, Node: patch.WaitsAt(t), Outcome: patch.Unchanged})
		}
	}
	l.onPatched = each
	defer func() { l.onPatched = nil }()
	if o, err = l.load(name, transient); err != nil {
		return 0, err
	}
	patch.ReportParts(o, each)
	return o.Size, nil
}

// Migrate patches up to limit saved owners after the given one, as loading them
// would, and calls each for every running tree. A large owner counts as several. It fires no
// timer. It returns the owner to go on after, or "" at the end, and the commands that it has
// added to the batch.
func (w *World) Migrate(after events.Owner, limit int, each func(patch.Result)) (next events.Owner, sent []events.Command, err error) {
	earlier := len(w.Env.Outbox.Commands)
	for next = after; limit > 0; {
		// The first key past an owner's runs and pages is the next owner's own.
		found, err := w.Env.Keys.Scan(record.End(record.OwnerKey(next)+"\x00"), record.End(record.OwnerPrefix), 1)
		if err != nil {
			return "", nil, err
		}
		if len(found) == 0 {
			next = ""
			break
		}
		next = events.Owner(found[0].Key[len(record.OwnerPrefix):])
		before := w.BatchBytes()
		size, err := w.loader.migrate(next, each)
		if err != nil {
			return "", nil, fmt.Errorf("migrate %s: %w", next, err)
		}
		limit -= workFor(max(size, w.BatchBytes()-before))
	}
	// Messages go last, or one could load and patch an owner before it has been counted.
	err = w.scheduler.deliverMessages()
	return next, slices.Clone(w.Env.Outbox.Commands[earlier:]), err
}

// Incompatible calls each for the runs and parts of a saved owner that loading it would set
// aside. It patches the owner and throws the result away, so the World must serve nothing else.
func (w *World) Incompatible(name events.Owner, saved *record.StoredOwner, each func(patch.Result)) error {
	edited := func(t record.Tree) bool { return w.Env.Catalog.Current(&t) == nil }
	if !slices.ContainsFunc(saved.Trees, edited) && w.Env.Catalog.Residents[name.Kind()] == nil {
		return nil
	}
	w.loader.onPatched = func(p patch.Result) {
		if p.Outcome == patch.Stuck && !p.Skipped {
			each(p)
		}
	}
	defer func() {
		w.Env.Keys.Discard()
		w.loader.onPatched, w.owners.dirty, w.Env.Outbox.Commands = nil, nil, nil
		w.messages.queue, w.broadcasts.pending, w.residents.loaded = nil, nil, nil
		clear(w.Env.Outbox.Unsent)
	}()
	o, err := w.loader.rebuild(name, saved)
	if err == nil {
		err = w.residents.attach(o)
	}
	if err == nil {
		patch.ReportParts(o, w.loader.onPatched)
	}
	return err
}
