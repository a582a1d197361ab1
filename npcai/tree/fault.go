package tree

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// faultBackoff keeps a tree that faults from starting again, and logging, at every think.
const faultBackoff = 10 * time.Second

// A faultDetector is the sequence of a priority's steps. If it exits as failed without having returned
// Failure, a fault ended it. It has no id, so it is not in saves.
type faultDetector struct {
	nodes.Container
	priority string
}

func withFaultDetector(p Priority) []nodes.Node {
	return []nodes.Node{faultDetector{nodes.Sequence(p.steps...).(nodes.Container), p.name}}
}

func (d faultDetector) Init(f nodes.Frame) nodes.Status { return d.note(f, d.Container.Init(f)) }

func (d faultDetector) ChildDone(f nodes.Frame, child int, result nodes.Status) nodes.Status {
	return d.note(f, d.Container.ChildDone(f, child, result))
}

func (d faultDetector) note(f nodes.Frame, result nodes.Status) nodes.Status {
	if result == nodes.Failure {
		d.run(f).failed = true
	}
	return result
}

func (d faultDetector) Exit(f nodes.Frame, why nodes.Status) {
	if why != nodes.Failure {
		return
	}
	r := d.run(f)
	if !r.failed {
		r.RestartAt = Self(f).Now() + faultBackoff
	}
	r.failed = false
}

func (d faultDetector) run(f nodes.Frame) *run { return Self(f).Mind().(*mind).Runs[d.priority] }
