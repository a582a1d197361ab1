package world

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// start runs a new instance of t until it first waits.
func (s *step) start(t *tree, params vars) {
	if s.erasing || s.inv.catalog.runs(s.owner, t.Name) {
		return
	}
	s.touch()
	s.inv.noteShape(t)
	in := newRun(t, s.owner.lastRun(t.Name).Run+1)
	if f := in.push(root); len(params) > 0 {
		f.more().board = params
	}
	s.owner.add(in)
	s.changed = true
	s.resume(position{in, root}, (*step).init)
}

// stop interrupts a whole instance.
func (s *step) stop(in *instance) {
	s.touch()
	defer s.contain(s.cursor)
	s.cursor = cursor{position: position{in, root}}
	s.exit(root, nodes.Interrupted)
	s.finish(nodes.Interrupted, nil)
}

// resume is the way into a tree: it calls one active node, and carries what
// comes of that upward. A fault anywhere in it fails that tree alone.
func (s *step) resume(at position, call func(*step) nodes.Status) {
	defer s.contain(s.cursor)
	s.cursor = cursor{position: at}
	s.report(s.checked(call(s)))
	for len(s.jumps) > 0 {
		s.jump()
	}
}

// report passes the current node's result to its ancestors, for as long as each
// ends in turn.
func (s *step) report(result nodes.Status) {
	for result != nodes.Running {
		n := s.def()
		s.exit(s.node, result)
		if n.parent == nobody {
			s.finish(result, nil)
			return
		}
		s.node = n.parent
		result = s.checked(s.def().container.ChildDone(s, n.place, result))
	}
}

// enter runs a node's Init, and its Exit too if it ends at once.
func (s *step) enter(node int32) nodes.Status {
	s.spend()
	parent := s.node
	s.node = node
	s.in.push(node)
	s.in.since = s.now
	if s.def().hearsBroadcasts() {
		s.inv.keys.set(s.listenerKey(), nil)
	}
	if s.toward == node {
		s.toward = root
	}
	result := s.checked(s.init())
	// A node on the way may have refused the jump. What follows starts as usual.
	if s.in.tree.contains(node, s.toward) {
		s.toward = root
	}
	if result != nodes.Running {
		s.exit(node, result)
	}
	s.node = parent
	return result
}

func (s *step) init() nodes.Status {
	s.trace(Trace{Kind: TraceInit})
	return s.def().impl.Init(s)
}

// checked holds the current node to its side of the contract.
func (s *step) checked(result nodes.Status) nodes.Status {
	if result >= nodes.Interrupted {
		s.Abort(fmt.Errorf("returned %v: a node may only run, succeed or fail", result))
	}
	if result == nodes.Running && s.def().id == "" && s.in.deepest(s.node) == s.node && !s.jumping(s.node) && !s.pending {
		s.Abort(errors.New("waits with no id and no running child, so it could not be saved"))
	}
	return result
}

// exit ends an active node, after interrupting what runs below it.
func (s *step) exit(node int32, why nodes.Status) {
	s.touch()
	caller := s.node
	for s.node = s.in.deepest(node); s.node != node; s.node = s.in.deepest(node) {
		s.leave(nodes.Interrupted)
	}
	s.leave(why)
	s.node = caller
}

// leave ends the current node, which has no active child. If its Exit panics
// the frame stays, and a second call drops it without another Exit.
func (s *step) leave(why nodes.Status) {
	n := s.def()
	if f := s.in.frame(s.node); !f.exiting {
		f.exiting = true
		s.trace(Trace{Kind: TraceExit, Status: why})
		s.cancelRequest()
		if n.exiter != nil {
			n.exiter.Exit(s, why)
		}
	}
	if f := s.in.frame(s.node); f.rare != nil && f.rare.timer.Due != 0 {
		s.retimed = true
	}
	if n.hearsBroadcasts() {
		s.inv.keys.delete(s.listenerKey())
	}
	s.dropJump(s.node)
	s.in.pop(s.node)
}

// finish records the end of the current instance, whose nodes have all exited.
func (s *step) finish(result nodes.Status, fault error) {
	t := s.in.tree
	s.owner.noteFinished(record.Finished{Tree: t.Name, Run: s.in.run, Result: result.String()})
	s.changed = true
	if !t.Managed {
		data := t.finished[result]
		if fault != nil {
			data = mustBody(events.Data{"tree": t.Name, "result": result.String(), "error": brief(fault.Error())})
		}
		s.inv.issue(events.Command{Owner: s.owner.name, Name: events.TreeFinished, Tree: t.Name, Data: data})
	}
	if result == nodes.Success {
		for _, stage := range t.stages {
			s.queue = append(s.queue, raised{stage: stage})
		}
	}
}

func (s *step) listenerKey() string {
	return record.ListenerKey(s.in.tree.Name, s.def().id, s.owner.name)
}
