package world

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file has what a change of content files needs beyond the patching of saves.

const (
	// contentKey holds the digest of the content that every [nodes.Refresher] has been told of, or
	// else refreshing.
	contentKey = record.LocalPrefix + "content"
	refreshing = "-"
)

// A refresher visits the owners that run a tree with a [nodes.Refresher]. Its progress is not saved,
// so after a crash it starts again.
type refresher struct {
	*World
	digest string
	// from is the key of the listener index at which it goes on, or empty if it has nothing to do.
	from string
}

// NoteContent gives the digest of the files that the definitions were loaded from. If the world last
// ran with other files, Work then tells each [nodes.Refresher].
func (w *World) NoteContent(digest string) error {
	keys := w.Env.Keys
	switch last, err := keys.Get(contentKey); {
	case err != nil || string(last) == digest:
		return err
	case last == nil:
		keys.Set(contentKey, []byte(digest))
	default:
		// The former digest must go now, since a start with the former files would take it as done.
		keys.Set(contentKey, []byte(refreshing))
		w.refresher = refresher{World: w, digest: digest, from: record.ListenerPrefix}
	}
	return nil
}

// sweep visits some owners, and returns how many.
func (r *refresher) sweep(limit int) (done int, _ error) {
	for r.from != "" && done < limit {
		found, err := r.Env.Keys.Scan(r.from, record.End(record.ListenerPrefix), 1)
		if err != nil {
			return 0, err
		}
		if len(found) == 0 {
			r.Env.Keys.Set(contentKey, []byte(r.digest))
			r.from = ""
			break
		}
		key := found[0].Key
		tree, _, _ := strings.Cut(key[len(record.ListenerPrefix):], "\x00")
		// The root's id is empty, so its keys come before the tree's others.
		if !strings.HasPrefix(key, record.ListenerKey(tree, "", "")) {
			r.from = record.End(record.ListenerPrefix + tree + "\x00")
			continue
		}
		work, err := r.visit(record.ListenerOwner(key), tree)
		if err != nil {
			return 0, err
		}
		r.from, done = keyspace.After(key), done+work
	}
	return done, nil
}

// visit returns as how many owners one counts.
func (r *refresher) visit(name events.Owner, tree string) (work int, _ error) {
	r.makeRoom()
	patched, before := false, r.BatchBytes()
	r.loader.onPatched = func(p patch.Result) { patched = patched || p.Tree == tree }
	o, err := r.loader.load(name, transient)
	if r.loader.onPatched = nil; err == nil {
		err = r.scheduler.catchUp(o)
	}
	if err != nil {
		return 0, err
	}
	if in := o.Instance(tree); in != nil && !patched {
		r.Runner.Refresh(o, in)
	}
	err = r.scheduler.deliverMessages()
	return workFor(max(o.Size, r.BatchBytes()-before)), err
}

// SaveResidents adds to the batch even those details of residents that a crash may lose.
func (w *World) SaveResidents() {
	for _, o := range w.residents.loaded {
		o.Resident().SaveParts(w.Env.Keys, true)
	}
}

// Succeed takes over what is only in the memory of a World that has been flushed, and that had the
// same Source. The former must not be used again.
func (w *World) Succeed(former *World) {
	w.Env.Outbox.Unsent, w.Env.Outbox.Live = former.Env.Outbox.Unsent, former.Env.Outbox.Live
	// A single partition does not save its numbers, and the host knows messages by them.
	w.messages.read, w.messages.written = former.messages.read, former.messages.written
	// A resident with no parts is not resumed, and would not know that it has lost what it was told.
	w.residents.displaced = former.residents.displaced ||
		slices.ContainsFunc(former.residents.loaded, func(o *state.Owner) bool { return !o.Pinned() })
}
