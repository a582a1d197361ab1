package patch

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A run that is set aside keeps at most this many events, with this much data in all.
const maxKeptEvents, maxKeptBytes = 1000, 256 << 10

// Wants reports whether a run that is set aside could have a use for an event. Any node of its
// revision counts, not only the active ones, since earlier events may take it to a later step.
func (p *Patcher) Wants(saved *record.Tree, e *events.Event) bool {
	if e.Name == events.Reply && !e.Broadcast {
		to := e.Data.Get("to").Text()
		if slices.ContainsFunc(saved.Nodes, func(n record.Node) bool { return n.Request != "" && n.Request == to }) {
			return true
		}
	}
	was := p.shapes[revision{saved.Name, saved.Fingerprint}]
	if was == nil || was.Listens == nil { // the world does not know what it listens for
		return e.Name != events.Reply
	}
	return slices.ContainsFunc(was.Listens, func(l record.Listen) bool { return l.Event == e.Name && l.Broadcast == e.Broadcast })
}

// Keep stores an event in a run that is set aside, which takes it when it can run again. It
// reports whether there was room.
func (p *Patcher) Keep(owner events.Owner, saved *record.Tree, e *events.Event, at int64) bool {
	size := len(e.Data)
	for _, kept := range saved.Kept {
		size += len(kept.Data)
	}
	if len(saved.Kept) >= maxKeptEvents || size > maxKeptBytes {
		// Nothing later is kept either, so that the run never takes events with a gap in them.
		saved.KeptFull = true
		p.logger.Warn("a run that is set aside can keep no more events, and misses the rest",
			"owner", string(owner), "tree", saved.Name, "events", len(saved.Kept))
		return false
	}
	saved.Kept = append(saved.Kept, record.KeptEvent{Name: e.Name, Data: e.Data, From: e.From, Broadcast: e.Broadcast, At: at})
	return true
}

// Breaks returns, by the id of the node, why a save of an earlier shape that waits there would
// be set aside.
func Breaks(c *catalog.Catalog, earlier record.Shape) (map[string]error, error) {
	was, err := catalog.NewShape(earlier)
	if err != nil {
		return nil, err
	}
	// A container that can hold a count or a deadline is tried with one.
	states := map[string]events.Value{}
	if t := c.ByName[c.Successor(was.Tree)]; t != nil {
		for i := range t.Nodes {
			if n := &t.Nodes[i]; n.Keeps || n.Updater != nil {
				states[n.Kind] = events.Int(1)
			}
		}
	}
	breaks := map[string]error{}
	for at, n := range was.Nodes {
		if !n.Waits || n.ID == "" {
			continue
		}
		saved := record.Tree{Name: was.Tree, Version: was.Version, Fingerprint: was.Fingerprint}
		for up := at; up != 0; up = was.Parent[up] {
			if above := was.Nodes[up]; above.ID != "" {
				saved.Nodes = append(saved.Nodes, record.Node{ID: above.ID, Kind: above.Kind, State: states[above.Kind]})
			}
		}
		saved.Nodes = append(saved.Nodes, record.Node{})
		slices.Reverse(saved.Nodes)
		if _, err := migrateAndPlace(c, &state.Owner{Name: events.MainWorld}, &saved, c.Successor(was.Tree), was); err != nil {
			breaks[n.ID] = err
		}
	}
	return breaks, nil
}

// CheckSaved says why a save that claims to be of the current revision of its tree could not
// have been written by it. Loading takes that claim on trust, so an import must check it.
func CheckSaved(c *catalog.Catalog, saved *record.Tree) (err error) {
	if t := c.ByName[saved.Name]; t != nil && t.Shape.Fingerprint == saved.Fingerprint {
		_, err = place(newDraft(&state.Owner{}, saved, t.Shape), t)
	}
	return err
}
