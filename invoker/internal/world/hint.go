package world

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is for tools that play trees by themselves.

// GameVariables returns the variables that state.set may change, by name.
func (inv *World) GameVariables() []nodes.VarSpec {
	var open []nodes.VarSpec
	for _, name := range slices.Sorted(maps.Keys(inv.catalog.variables)) {
		if v := inv.catalog.variables[name]; v.GameSet {
			open = append(open, v)
		}
	}
	return open
}

// Observe reports to o from now on.
func (inv *World) Observe(o exec.Observer) { inv.step.observer = o }

// path is that of the running node, or empty for an extension.
func (s *step) path() string {
	if s.in == nil {
		return ""
	}
	return s.def().path
}

// Rewind is [World.Restore] that also takes calendar time and command ids back,
// so that what follows can be replayed from the start. Ids are used again, so
// the commands must never reach a game.
func (inv *World) Rewind(snapshot []byte) error { return inv.rewind(snapshot, nil) }

// Backtrack is Rewind for a snapshot of this Invoker's own. It does not compare the
// definitions with the world's history, which costs as much as the game is large, so the
// world's notes of that history may come out otherwise.
func (inv *World) Backtrack(snapshot []byte) error { return inv.rewind(snapshot, inv.history) }

func (inv *World) rewind(snapshot []byte, known *history) error {
	if err := inv.restore(snapshot, known); err != nil {
		return err
	}
	world, err := inv.keys.world(inv.world)
	if err == nil {
		inv.world = world
	}
	return err
}

// View describes an owner, and changes nothing. Its errors include a
// [nodes.Hinter] that panics or writes.
func (inv *World) View(name events.Owner) (exec.View, error) {
	if err := name.Validate(); err != nil {
		return exec.View{}, err
	}
	o, err := inv.peek(name, passing)
	if err != nil {
		return exec.View{}, err
	}
	p := exec.View{Vars: o.vars.object(), Online: o.presence().Online}
	for _, in := range o.trees {
		for i := range in.frames {
			active, err := inv.step.describe(o, position{in, in.frames[i].node})
			if err != nil {
				return exec.View{}, err
			}
			p.Nodes = append(p.Nodes, active)
		}
	}
	return p, nil
}

func (s *step) describe(o *owner, at position) (exec.ActiveNode, error) {
	s.begin(o, 0, s.inv.world.Clock)
	f, n := at.in.frame(at.node), &at.in.tree.nodes[at.node]
	a := exec.ActiveNode{Tree: at.in.tree.Name, Index: int(at.node), State: f.state}
	if f.rare != nil {
		a.Board, a.Request = f.rare.board.object(), f.rare.request
		if t := f.rare.timer; t.Due != 0 {
			a.Timer, a.Play = time.Duration(max(1, t.Due-s.timeOn(t, s.inv.world.Clock))), t.Play
		}
	}
	if h, ok := n.impl.(nodes.Hinter); ok {
		if err := s.peek(at, func() { a.Hints = h.Hints(s) }); err != nil {
			return a, fmt.Errorf("get hints of %s: %w", n.path, err)
		}
	}
	if n.watcher == nil && a.Timer == 0 {
		return a, nil
	}
	watched := &reader{Frame: s}
	err := s.peek(at, func() {
		if n.watcher != nil {
			n.watcher.Changed(watched)
		}
		if a.Timer != 0 {
			n.updater.Update(watched, a.Timer)
		}
	})
	a.Reads = watched.reads
	a.Reads.Partial = err != nil
	return a, nil
}

// peek runs a node's code read-only. A panic in it is no fault of the tree.
func (s *step) peek(at position, look func()) (err error) {
	s.cursor, s.readOnly = cursor{position: at}, true
	defer func() {
		s.cursor, s.readOnly = cursor{}, false
		switch p := recover().(type) {
		case nil:
		case abort:
			err = p.err
		default:
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	look()
	return nil
}

func (vs vars) object() events.Value {
	if len(vs) == 0 {
		return events.Value{}
	}
	fields := make(map[string]events.Value, len(vs))
	for _, v := range vs {
		fields[v.Name] = v.Value
	}
	return events.Map(fields)
}

// A reader is a frame that notes what is read through it.
type reader struct {
	nodes.Frame
	reads exec.Reads
}

func (r *reader) Now() time.Time          { r.reads.Time = true; return r.Frame.Now() }
func (r *reader) Clock() time.Duration    { r.reads.Time = true; return r.Frame.Clock() }
func (r *reader) PlayTime() time.Duration { r.reads.Time = true; return r.Frame.PlayTime() }

func (r *reader) Load(place nodes.Place, name string) events.Value {
	if place == nodes.OwnerState {
		r.reads.Vars = append(r.reads.Vars, name)
	}
	return r.Frame.Load(place, name)
}

func (r *reader) Result(tree string) (nodes.Status, bool) {
	r.reads.Trees = append(r.reads.Trees, tree)
	return r.Frame.Result(tree)
}
