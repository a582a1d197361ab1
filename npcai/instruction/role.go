package instruction

import (
	"cmp"
	"fmt"
	"hash/fnv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Role is a definition: list it with the others. Changing it after that has no
// effect.
type Role struct {
	Name string
	// Version is saved with each NPC. Zero means 1.
	Version uint64
	// StartState is Main or Main.Sub: "Start" by default.
	StartState       string
	Instructions     []Instruction
	StateTransitions []Transition
	// InteractionInstruction runs before Instructions, once for each player who has interacted or is within
	// InteractionRange, with that player as its subject. An InteractionRange of zero means 10.
	InteractionInstruction *Instruction
	InteractionRange       float64
	// IgnoreUntestedStates silences [Role.Warnings], for a role with states that only the game reads.
	IgnoreUntestedStates bool
	// Sources, if set, say where its instructions and actions are written, by their paths as in a [Fault].
	Sources map[string]nodes.Source
}

// An Instruction is a branch, with Instructions, or a leaf, with motions and actions.
type Instruction struct {
	// Sensor says whether it runs. Nil means always.
	Sensor Sensor
	// Continue goes on to the next instruction even if this one has run.
	Continue bool
	// TreeMode goes on to the next instruction unless one below this has succeeded.
	// InvertTreeModeResult reverses what it reports to the TreeMode above.
	TreeMode, InvertTreeModeResult bool

	// Of the instructions that set a motion in one think, the first wins.
	HeadMotion HeadMotion
	BodyMotion BodyMotion
	Actions    []Action
	// ActionsBlocking has each action wait until the one before it is done.
	ActionsBlocking bool

	Instructions []Instruction
	// Random runs one of Instructions, drawn by weight. The choice stands until the
	// state changes, and no longer than ExecuteFor if that is set.
	Random     bool
	ExecuteFor [2]float64
	// Weight is its share of a Random parent's choices. Zero means 1.
	Weight float64 `role:"nonzero"`
}

// A Transition runs its actions, one after another, when the main state changes as
// any of States describes. Instructions wait until they are done.
type Transition struct {
	States  []FromTo `role:"required"`
	Actions []Action
}

// FromTo lists main states. An empty list means any.
type FromTo struct{ From, To []string }

// A Fault is something wrong with a role.
type Fault struct {
	// Path leads to it by field names, such as Instructions[2].Actions[0].
	Path string
	Err  error
}

func (f Fault) Error() string { return f.Path + ": " + f.Err.Error() }

func (f Fault) Unwrap() error { return f.Err }

// Validate returns every fault for which Define would refuse the role.
func (r Role) Validate() []Fault {
	_, faults := r.compile()
	return faults
}

// Warnings returns the actions that set a state for which the role never tests. Define warns of those that
// look like a misspelling.
func (r Role) Warnings() []Fault {
	p, _ := r.compile()
	return p.untested
}

// Define implements [nodes.Definition].
func (r Role) Define(registry nodes.Registry) {
	p, faults := r.compile()
	for _, f := range faults {
		registry.Refuse(fmt.Errorf("brain %s: %w", r.Name, f))
	}
	for _, f := range p.warnings {
		registry.Warn(fmt.Errorf("brain %s: %w", r.Name, f))
	}
	if len(faults) == 0 {
		npcai.Register(registry, npcai.Brain{Name: r.Name, Style: "instruction", Version: r.Version, NewMind: p.newMind, Describe: r.describe})
		for _, line := range p.lines {
			line.Define(registry)
		}
		if !p.hasCustom {
			npcai.Parallel{Brains: []string{r.Name}}.Define(registry)
		}
	}
}

// A program is a compiled Role. It never changes, so all its minds share it.
type program struct {
	start       state
	steps       []step
	interaction *interaction
	transitions []transition
	// transitionActions are the actions of all transitions, which a mind queues by index.
	transitionActions []func(*Tick) bool
	cells             []cellSpec
	// named holds each main state and each sub-state that the role mentions, as separate keys.
	named map[state]bool
	// messages are the beacons that some sensor listens for.
	messages map[string]bool
	// sensesDamage and sensesInflicted say which hits some sensor listens for.
	sensesDamage, sensesInflicted bool
	// prompts holds the fields of the intent for each SetInteractable that lets a player interact.
	prompts map[SetInteractable]events.Body
	// fingerprint changes with any edit that could give an index another meaning.
	fingerprint string
	// The cells after the first ownCells belong to the interaction. It has a fingerprint of its own, so that
	// adding or editing it leaves the rest of a save as it is.
	ownCells               int
	interactionFingerprint string
	// hasCustom says that some part is a studio's own Go.
	hasCustom bool
	// warnings are the flaws that the role can run with.
	warnings []Fault
	untested []Fault
	// lines are those that it says, and leaves counts the instructions that have motions or actions.
	lines  []npcai.Line
	leaves int
}

func (r Role) compile() (*program, []Fault) {
	c := &Compiler{program: &program{named: map[state]bool{}, messages: map[string]bool{}, prompts: map[SetInteractable]events.Body{}}, name: r.Name, sources: r.Sources, shape: fnv.New64a()}
	c.start = c.state("StartState", cmp.Or(r.StartState, "Start"))
	if c.start.main == "" && c.start.sub != "" {
		c.Refuse("StartState", fmt.Errorf("%q has no main state", r.StartState))
	}
	c.entered = append(c.entered, stateUse{state: c.start, exempt: true})
	c.start.sub = cmp.Or(c.start.sub, defaultSub)
	c.steps = c.instructions(r.Instructions)
	for i, t := range r.StateTransitions {
		c.within(indexed("StateTransitions", i), t, func() { c.transition(t) })
	}
	c.fingerprint, c.ownCells = c.takeFingerprint(), len(c.cells)
	if r.InteractionInstruction != nil {
		c.compileInteraction(r.InteractionInstruction, r.InteractionRange)
	}
	if c.checkTested(); !r.IgnoreUntestedStates {
		c.checkEntered()
	}
	return c.program, c.faults
}
