package tree

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Def is a brain to list among the definitions. Its methods return changed copies.
type Def struct {
	name       string
	priorities []Priority
	interval   time.Duration
	reach      float64
	version    uint64
	source     nodes.Source
}

// New defines a brain from its priorities, the highest first.
func New(name string, priorities ...Priority) Def {
	return Def{name: name, priorities: slices.Clone(priorities), interval: 250 * time.Millisecond, version: 1, source: nodes.Caller()}
}

// Every sets the time between thinks, which is 250 ms otherwise. A tree's timers
// fire at the first think after they are due.
func (d Def) Every(interval time.Duration) Def {
	d.interval = interval
	return d
}

// Remembers lists whoever attacks or provokes the NPC as a threat, for as long as
// they are within reach and it may attack them.
func (d Def) Remembers(reach float64) Def {
	d.reach = reach
	return d
}

// Version is as for a tree: see [nodes.TreeDef.Version].
func (d Def) Version(version uint64) Def {
	d.version = version
	return d
}

// Define implements [nodes.Definition].
func (d Def) Define(r nodes.Registry) {
	if len(d.priorities) == 0 || d.interval <= 0 || d.reach != 0 && checkRange(d.reach) != nil {
		r.Refuse(fmt.Errorf("brain %s: needs a priority, an interval above zero and a reach from 0 to %g", d.name, npcai.MaxCoordinate))
	}
	for _, p := range d.priorities {
		if p.name == "" || p.holds == nil {
			r.Refuse(fmt.Errorf("brain %s: priority %q needs a name and a condition", d.name, p.name))
		}
		r.AddTree(nodes.TreeSpec{Name: d.treeOf(p.name), Version: d.version, Steps: withFaultDetector(p), ForActors: true, Source: p.source})
	}
	npcai.Register(r, npcai.Brain{
		Name: d.name, Style: "tree", Version: d.version, Describe: d.describe,
		NewMind: func() npcai.Mind { return &mind{def: &d} },
	})
}

func (d *Def) treeOf(priority string) string { return d.name + "." + priority }

// A Priority is one tree of a brain, and the condition on which it runs.
type Priority struct {
	name             string
	holds            func(*npcai.NPC) bool
	steps            []nodes.Node
	restarts, always bool
	source           nodes.Source
}

// When runs steps in order, again and again, while its condition holds and no
// earlier one's does. They are interrupted once the condition is found false. The
// name keys their save, and is the NPC's state while they run.
func When(name string, holds func(*npcai.NPC) bool, steps ...nodes.Node) Priority {
	return Priority{name: name, holds: holds, steps: slices.Clone(steps), source: nodes.Caller()}
}

// Always is [When] with no condition, for the last priority or the only one.
func Always(name string, steps ...nodes.Node) Priority {
	p := When(name, func(*npcai.NPC) bool { return true }, steps...)
	p.always = true
	return p
}

// Restarts returns a copy that a higher priority interrupts instead of pausing, so
// that it starts again from its first step.
func (p Priority) Restarts() Priority {
	p.restarts = true
	return p
}
