package boss

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// throughout names the tree that runs beside every phase.
const throughout = "throughout"

// A Def is a boss to list among the definitions. Its methods return changed copies.
type Def struct {
	brain            threat.Brain
	phases           []PhaseDef
	throughout       []nodes.Node
	onReset, onDeath func(*npcai.NPC)
	source           nodes.Source
}

// New defines a boss from its phases, in order. It takes its name and version from the threat brain.
func New(brain threat.Brain, phases ...PhaseDef) Def {
	return Def{brain: brain, phases: slices.Clone(phases), source: nodes.Caller()}
}

// Throughout gives branches that start at the pull and run through every phase, such as an enrage.
func (d Def) Throughout(branches ...nodes.Node) Def {
	d.throughout = slices.Concat(d.throughout, branches)
	return d
}

// OnReset has do called when a fight ends with the boss alive, as after a wipe.
func (d Def) OnReset(do func(*npcai.NPC)) Def {
	d.onReset = do
	return d
}

// OnDeath has do called when the boss dies.
func (d Def) OnDeath(do func(*npcai.NPC)) Def {
	d.onDeath = do
	return d
}

// Define implements [nodes.Definition].
func (d Def) Define(r nodes.Registry) {
	inner, err := d.resetting().Compile()
	if err != nil {
		r.Refuse(err)
		return
	}
	if err := d.validate(); err != nil {
		r.Refuse(fmt.Errorf("brain %s: %w", inner.Name, err))
		return
	}
	version := max(inner.Version, 1)
	for _, p := range append(slices.Clip(d.phases), PhaseDef{name: throughout, branches: d.throughout, source: d.source}) {
		// The first branch never ends, so only a fault stops the tree before its phase is over.
		root := titled("Side by side", nodes.Exhaust("branches", append([]nodes.Node{hidden(tree.Idle("until_over"))}, p.branches...)...))
		r.AddTree(nodes.TreeSpec{Name: d.treeOf(p.name), Version: version, Steps: []nodes.Node{root}, ForActors: true, Source: p.source})
	}
	npcai.Register(r, npcai.Brain{
		Name: inner.Name, Style: "boss", Version: version, UnitsPerMetre: inner.UnitsPerMetre,
		NewMind:  func() npcai.Mind { return &mind{def: &d, Threat: inner.NewMind()} },
		Describe: func(in nodes.Surroundings) npcai.BrainPart { return d.describe(inner.Describe(in)) },
	})
}

// resetting returns the threat brain, changed so that every lost fight ends in an evade which the boss hears of.
func (d *Def) resetting() threat.Brain {
	b := d.brain
	if b.Leash.Distance == 0 {
		b.Leash.Distance = npcai.MaxCoordinate
	}
	// One think can evade, get home and pull again, which the state after it would not show.
	evading := b.States[threat.Evading]
	own := evading.Enter
	evading.Enter = func(m threat.Mob) {
		if mindOf(m.NPC).evaded = true; own != nil {
			own(m)
		}
	}
	b.States = map[string]threat.State{}
	maps.Copy(b.States, d.brain.States)
	b.States[threat.Evading] = evading
	return b
}

func (d *Def) validate() error {
	if len(d.phases) == 0 {
		return errors.New("a boss needs a phase")
	}
	for i, p := range d.phases {
		switch {
		case p.name == "" || p.name == throughout || d.indexOf(p.name) != i:
			return fmt.Errorf("phase %q: needs a name of its own, other than %q", p.name, throughout)
		case p.begins.err != nil:
			return fmt.Errorf("phase %s: %w", p.name, p.begins.err)
		case (i == 0) != (p.begins.holds == nil):
			return fmt.Errorf("phase %s: the first phase begins AtPull, and no other does", p.name)
		}
	}
	return nil
}

func (d *Def) indexOf(phase string) int {
	return slices.IndexFunc(d.phases, func(p PhaseDef) bool { return p.name == phase })
}

func (d *Def) treeOf(name string) string { return d.brain.Name + "." + name }

// A PhaseDef is one phase of a fight.
type PhaseDef struct {
	name     string
	begins   Trigger
	branches []nodes.Node
	source   nodes.Source
}

// Phase follows the phase before it as soon as its trigger holds. Its branches then start together, in
// order, and each runs once, until it ends or the phase does. The name keys their save, and is the
// NPC's state while they run.
func Phase(name string, begins Trigger, branches ...nodes.Node) PhaseDef {
	return PhaseDef{name, begins, slices.Clone(branches), nodes.Caller()}
}

// A Trigger says when a phase begins. It is tested at each think of the phase before.
type Trigger struct {
	holds func(*npcai.NPC) bool
	// reason is for the record of decisions.
	reason string
	err    error
}

// AtPull is the [Trigger] of the first phase, which begins with the fight.
func AtPull() Trigger { return Trigger{reason: "the fight began"} }

// HealthBelow holds when the boss has less than a fraction of its health.
func HealthBelow(fraction float64) Trigger {
	t := When(fmt.Sprintf("its health is below %g", fraction), func(n *npcai.NPC) bool {
		return n.Body().Health < fraction && !mindOf(n).awaitsHeal(n)
	})
	if !(fraction > 0 && fraction <= 1) {
		t.err = fmt.Errorf("HealthBelow is %g: want a fraction above 0, up to 1", fraction)
	}
	return t
}

// Elapsed holds when the phase before has lasted d.
func Elapsed(d time.Duration) Trigger {
	t := When(fmt.Sprintf("the last phase lasted %v", d), func(n *npcai.NPC) bool {
		m := mindOf(n)
		return n.Now()-m.Runs[m.Fight.Phase].Began >= d
	})
	if d <= 0 {
		t.err = fmt.Errorf("Elapsed is %v: want more than zero", d)
	}
	return t
}

// AddsDead holds when the boss has summoned adds in this fight, and none is alive or on its way.
func AddsDead() Trigger {
	return When("its adds are dead", func(n *npcai.NPC) bool { return mindOf(n).Fight.Summoned > 0 && LivingAdds(n) == 0 })
}

// When is a [Trigger] of your own. The reason is shown with the NPC's decisions.
func When(reason string, holds func(*npcai.NPC) bool) Trigger {
	t := Trigger{holds: holds, reason: reason}
	if holds == nil {
		t.err = errors.New("its trigger has a nil function")
	}
	return t
}
