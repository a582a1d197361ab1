package world

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist/record"
)

// A run that is set aside cannot take events, so it keeps them in its save and takes them
// when a definition fits it again. It keeps those that any node of its edition listens for,
// and not only the active ones, since the first few may take it to a later step.

// keepForAside gives the step's event to each run that is set aside and wants it.
func (s *step) keepForAside() {
	e := &s.cause
	for i := range s.owner.aside() {
		saved := &s.owner.rare.aside[i]
		if !s.wantedBy(saved) {
			continue
		}
		if saved.KeptFull {
			s.inv.verdict.add(note{result: exec.Dropped})
			continue
		}
		size := len(e.Data)
		for _, kept := range saved.Kept {
			size += len(kept.Data)
		}
		s.touch()
		if len(saved.Kept) >= maxKeptEvents || size > maxKeptBytes {
			// Nothing later is kept either, so that the run never takes events with a gap in them.
			saved.KeptFull = true
			s.inv.verdict.add(note{result: exec.Dropped})
			s.inv.logger.Warn("a run that is set aside can keep no more events, and misses the rest",
				"owner", string(s.owner.name), "tree", saved.Name, "events", len(saved.Kept))
			continue
		}
		saved.Kept = append(saved.Kept, record.KeptEvent{
			Name: e.Name, Data: e.Data, From: e.From, Broadcast: e.Broadcast, At: s.origin,
		})
		s.inv.verdict.add(note{result: exec.Kept})
	}
}

// wantedBy reports whether a saved run could have a use for the step's event.
func (s *step) wantedBy(saved *record.Tree) bool {
	e := &s.cause
	if e.Name == events.Reply && !e.Broadcast {
		to := e.Data.Get("to").Text()
		if slices.ContainsFunc(saved.Nodes, func(n record.Node) bool { return n.Request != "" && n.Request == to }) {
			return true
		}
	}
	was := s.inv.shapes[edition{saved.Name, saved.Fingerprint}]
	if was == nil || was.Listens == nil { // the world does not know what it listens for
		return e.Name != events.Reply
	}
	return slices.ContainsFunc(was.Listens, func(l record.Listen) bool { return l.Event == e.Name && l.Broadcast == e.Broadcast })
}

// takeKept gives each run that has returned the events that it kept. Timers fire in between,
// so an event that came before a deadline still counts.
func (inv *World) takeKept(o *owner, saved []record.Tree) {
	type delivery struct {
		record.KeptEvent
		to *instance
	}
	var due []delivery
	for i := range saved {
		name := inv.catalog.successor(saved[i].Name)
		stays := slices.ContainsFunc(o.aside(), func(t record.Tree) bool { return t.Name == saved[i].Name })
		if in := o.instance(name); in != nil && in.run == saved[i].Run && !stays {
			for _, kept := range saved[i].Kept {
				due = append(due, delivery{kept, in})
			}
		}
	}
	if len(due) == 0 {
		return
	}
	inv.markDirty(o)
	inv.indexTimers(o)
	slices.SortStableFunc(due, func(a, b delivery) int { return cmp.Compare(a.At, b.At) })
	fired := 0
	for _, d := range due {
		for ; o.due != 0 && o.due <= d.At && fired < maxReplay; fired++ {
			inv.fireTimer(o, o.due)
		}
		inv.step.begin(o, 0, d.At)
		inv.step.redeliver(d.to, events.Event{Owner: o.name, Name: d.Name, Data: d.Data, From: d.From, Broadcast: d.Broadcast})
		inv.step.end()
	}
}

// redeliver is dispatch for one run. The handlers and the other runs have had the event.
func (s *step) redeliver(in *instance, e events.Event) {
	s.cause = e
	s.cause.Time = s.Now()
	s.trace(Trace{Kind: TraceEvent})
	s.listeners.call(s.owner, listening, func(n *node, _ *frame) bool { return n.subscribes(&e) })
	if e.Name == events.Reply && !e.Broadcast {
		_ = s.reply(s.cause) // its handler checked it when it came
	}
	for _, at := range s.listeners {
		if s.notifyWatchers(); at.answer(listening) && at.in == in {
			s.resume(at, (*step).hear)
		}
	}
}

// audiencesWith adds the broadcast listeners of the other editions that have run in a world.
// An owner who has not been loaded since a patch is indexed under that edition's nodes.
func (c *catalog) audiencesWith(keys *keyspace) (map[string][]string, error) {
	more := map[string][]string{}
	err := keys.each(record.ShapePrefix, func(key string, value []byte) error {
		if t := c.byName[record.ShapeTree(key)]; t != nil && key == record.ShapeKey(t.Name, t.shape.Fingerprint) {
			return nil
		}
		was, err := record.DecodeShape(value)
		for _, l := range was.Listens {
			if l.Broadcast {
				more[l.Event] = append(more[l.Event], record.ListenerKey(was.Tree, l.Node, ""))
			}
		}
		return err
	})
	if err != nil || len(more) == 0 {
		return c.audiences, err
	}
	for name, prefixes := range c.audiences {
		more[name] = append(more[name], prefixes...)
	}
	for name, prefixes := range more {
		more[name] = slices.Compact(slices.Sorted(slices.Values(prefixes)))
	}
	return more, nil
}

// Misfits calls each for the runs and parts of a saved owner that loading it would set aside.
// It patches the owner and throws the result away, so the Invoker must serve nothing else.
func (inv *World) Incompatible(name events.Owner, saved *record.Owner, each func(patch.Result)) error {
	edited := func(t record.Tree) bool {
		today := inv.catalog.byName[t.Name]
		return today == nil || today.Version != t.Version || today.shape.Fingerprint != t.Fingerprint
	}
	if !slices.ContainsFunc(saved.Trees, edited) && inv.catalog.residents[name.Kind()] == nil {
		return nil
	}
	inv.onPatched = func(p patch.Result) {
		if p.Outcome == patch.Stuck && !p.Skipped {
			each(p)
		}
	}
	defer func() {
		inv.keys.changes.Clear()
		inv.onPatched, inv.dirty, inv.commands, inv.mail, inv.broadcasts, inv.lodgers = nil, nil, nil, nil, nil, nil
		clear(inv.unsent)
	}()
	o, err := inv.rebuild(name, saved)
	if err == nil {
		err = inv.lodge(o)
	}
	if err != nil || o.lodging() == nil {
		return err
	}
	for p, parts := range o.lodging().fits {
		for range parts {
			inv.onPatched(p)
		}
	}
	return nil
}
