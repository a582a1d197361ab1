package invoker

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// rebuild makes an owner from its record and today's definitions, calling no
// node. A tree that does not fit is set aside, and the others go on.
func (inv *Invoker) rebuild(name events.Owner, saved *record.Owner) *owner {
	o := &owner{name: name, vars: saved.Vars, finished: saved.Finished, broadcast: saved.Broadcast, due: saved.Due}
	if saved.Presence != (record.Presence{}) {
		o.more().presence = saved.Presence
	}
	for i := range saved.Trees {
		t := &saved.Trees[i]
		in, err := inv.catalog.rehydrate(t)
		if err != nil {
			o.more().aside = append(o.aside(), *t)
			inv.emitTrace(Trace{Kind: TraceSetAside, Owner: name, Tree: t.Name, Err: err})
			continue
		}
		o.trees = append(o.trees, in)
		inv.indexListeners(o, in, t)
	}
	inv.indexTimers(o)
	return o
}

func (c *catalog) rehydrate(saved *record.Tree) (*instance, error) {
	t := c.byName[saved.Name]
	switch {
	case t == nil:
		return nil, errors.New("no tree has this name")
	case saved.Version > t.Version:
		return nil, fmt.Errorf("saved by version %d, and this is version %d", saved.Version, t.Version)
	}
	in := &instance{tree: t, run: saved.Run, rewards: saved.Rewards, frames: make([]frame, 0, len(saved.Nodes))}
	if len(saved.Random) > 0 {
		in.random = &rand.PCG{}
		if err := in.random.UnmarshalBinary(saved.Random); err != nil {
			return nil, err
		}
	}
	for i := range saved.Nodes {
		if err := in.place(&saved.Nodes[i]); err != nil {
			return nil, err
		}
	}
	if saved.Fingerprint == t.fingerprint {
		return in, nil
	}
	return in, in.checkShape()
}

// place activates a saved node, and the ancestors that have no id to save.
func (in *instance) place(saved *record.Node) error {
	t := in.tree
	at, known := t.byID[saved.ID]
	if !known {
		return fmt.Errorf("it waits at %q, which is no longer a node", saved.ID)
	}
	n := &t.nodes[at]
	if at != root && n.Kind != saved.Kind {
		return fmt.Errorf("%s was saved as %s, and is now %s", n.path, saved.Kind, n.Kind)
	}
	if saved.Timer.Due != 0 && n.updater == nil || saved.Request != "" && n.listener == nil {
		return fmt.Errorf("%s can no longer take its timer or its reply", n.path)
	}
	for up := n.parent; up != nobody && in.frame(up) == nil; up = t.nodes[up].parent {
		if t.nodes[up].id != "" {
			return fmt.Errorf("%s is now inside %q, for which nothing was saved", n.path, t.nodes[up].id)
		}
		in.push(up)
	}
	f := in.push(at)
	f.state = saved.State
	if saved.Timer.Due != 0 || saved.Request != "" || len(saved.Board) > 0 {
		f.rare = &frameRare{timer: saved.Timer, request: saved.Request, board: saved.Board}
	}
	return nil
}

// checkShape refuses a position that an edited tree could never be in.
func (in *instance) checkShape() error {
	for _, f := range in.frames {
		n, active := &in.tree.nodes[f.node], 0
		for _, child := range n.children {
			if in.frame(child) != nil {
				active++
			}
		}
		waitsItself := n.listener != nil || n.updater != nil || n.watcher != nil
		if active > 1 && !n.Concurrent || active == 0 && len(n.children) > 0 && !waitsItself {
			return fmt.Errorf("%s would have %d children running", n.path, active)
		}
	}
	return nil
}

// indexListeners follows an edit that made a node hear broadcasts, or stop.
func (inv *Invoker) indexListeners(o *owner, in *instance, saved *record.Tree) {
	for i := range saved.Nodes {
		was := &saved.Nodes[i]
		if in.tree.nodes[in.tree.byID[was.ID]].hearsBroadcasts() == was.Broadcast {
			continue
		}
		if key := record.ListenerKey(saved.Name, was.ID, o.name); was.Broadcast {
			inv.keys.delete(key)
		} else {
			inv.keys.set(key, nil)
		}
		inv.markDirty(o)
	}
}
