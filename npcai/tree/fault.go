package tree

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// faultRest keeps a tree that faults from starting again, and logging, at every think.
const faultRest = 10 * time.Second

// A fuse is the sequence of a priority's steps. It tells a fault from a plain failure
// in that a fault ends it without its having returned one. It has no id, so saves do
// not know of it.
type fuse struct {
	nodes.Container
	priority string
}

func fused(p Priority) []nodes.Node {
	return []nodes.Node{fuse{nodes.Sequence(p.steps...).(nodes.Container), p.name}}
}

func (u fuse) Init(f nodes.Frame) nodes.Status { return u.note(f, u.Container.Init(f)) }

func (u fuse) ChildDone(f nodes.Frame, child int, result nodes.Status) nodes.Status {
	return u.note(f, u.Container.ChildDone(f, child, result))
}

func (u fuse) note(f nodes.Frame, result nodes.Status) nodes.Status {
	if result == nodes.Failure {
		u.run(f).failed = true
	}
	return result
}

func (u fuse) Exit(f nodes.Frame, why nodes.Status) {
	if why != nodes.Failure {
		return
	}
	r := u.run(f)
	if !r.failed {
		r.Resting = Self(f).Now() + faultRest
	}
	r.failed = false
}

func (u fuse) run(f nodes.Frame) *run { return Self(f).Mind().(*mind).Runs[u.priority] }
