package instruction

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// defaultSub is the sub-state of a main state that was entered with none.
	defaultSub    = "Default"
	maxStateBytes = 128
)

// A state is Main, Main.Sub or .Sub.
type state struct{ main, sub string }

func parseState(text string) (state, error) {
	main, sub, dotted := strings.Cut(text, ".")
	if text == "" || len(text) > maxStateBytes || dotted && sub == "" || strings.Contains(sub, ".") {
		return state{}, fmt.Errorf("%.64q is no state: want Main, Main.Sub or .Sub, of up to %d bytes", text, maxStateBytes)
	}
	return state{main, sub}, nil
}

func (s state) String() string {
	if s.sub == "" {
		return s.main
	}
	return s.main + "." + s.sub
}

// state parses and records a state. An empty text is left for the check of required fields to refuse.
func (c *Compiler) state(field, text string) state {
	s, err := parseState(text)
	if err != nil && text != "" {
		c.Refuse(field, err)
	}
	c.named[state{main: s.main}], c.named[state{sub: s.sub}] = true, true
	return s
}

// nearest returns the state in which an NPC goes on after its role was edited. A state that the role no longer
// mentions would match no sensor, and so would never be left.
func (p *program) nearest(s state) state {
	switch {
	case !p.named[state{main: s.main}]:
		return p.start
	case s.sub == defaultSub || p.named[state{sub: s.sub}]:
		return s
	case s.main == p.start.main:
		return p.start
	}
	return state{s.main, defaultSub}
}

// State is the sensor for being in a state. A bare main state matches each of its
// sub-states, and .Sub matches under any main state.
type State struct {
	State string `role:"required"`
	// IgnoreMissingSetState allows a state that only the game sets, by [StateEvent].
	IgnoreMissingSetState bool
}

func (s State) CompileSensor(c *Compiler) func(*Tick) bool {
	want := c.state("State", s.State)
	// By the format's custom, a state that begins with $ is one that the game may set.
	c.tested = append(c.tested, stateUse{want, c.pathTo("State"), s.IgnoreMissingSetState || strings.HasPrefix(s.State, "$")})
	return func(t *Tick) bool {
		return (want.main == "" || want.main == t.mind.Main) && (want.sub == "" || want.sub == t.mind.Sub)
	}
}

// SetState is the action State, which later sensors see in the same think. A bare
// main state is entered at its sub-state Default.
type SetState struct {
	State string `role:"required"`
}

func (s SetState) CompileAction(c *Compiler) func(*Tick) bool {
	if c.inTransition {
		c.Refuse("", errors.New("a transition may not set the state"))
	}
	next := c.state("State", s.State)
	c.entered = append(c.entered, stateUse{state: next, path: c.pathTo("State")})
	return func(t *Tick) bool {
		t.enter(next)
		t.runPending()
		return true
	}
}

// ResetInstructions lets every Once run again and every Random choose again, as a change of state does.
type ResetInstructions struct{}

func (ResetInstructions) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { t.reset(); return true }
}

func (t *Tick) reset() {
	for i, spec := range t.mind.program.cells {
		if spec.lifetime == UntilStateChange {
			t.forget(i)
		}
	}
}

func (t *Tick) enter(s state) {
	m := t.mind
	from, to := state{m.Main, m.Sub}, state{cmp.Or(s.main, m.Main), cmp.Or(s.sub, defaultSub)}
	if from == to {
		return
	}
	m.Main, m.Sub = to.main, to.sub
	t.Touch()
	t.reset()
	for _, tr := range m.program.transitions {
		if from.main != to.main && tr.covers(from.main, to.main) {
			m.Pending = append(m.Pending, tr.actions...)
		}
	}
}

func (t *Tick) runPending() {
	for m := t.mind; len(m.Pending) > 0 && m.program.transitionActions[m.Pending[0]](t); {
		m.Pending = slices.Delete(m.Pending, 0, 1)
		t.Touch()
	}
}

type transition struct {
	states  []FromTo
	actions []int
}

func (c *Compiler) transition(t Transition) {
	var compiled transition
	for i, pair := range t.States {
		for _, name := range slices.Concat(pair.From, pair.To) {
			if name == "" || strings.Contains(name, ".") {
				c.Refuse(indexed("States", i), fmt.Errorf("%.64q is no main state", name))
			}
			c.named[state{main: name}] = true
			c.tested = append(c.tested, stateUse{state: state{main: name}, exempt: true})
		}
		compiled.states = append(compiled.states, FromTo{slices.Clone(pair.From), slices.Clone(pair.To)})
	}
	c.inTransition = true
	for _, act := range each("Actions", t.Actions, c.Action) {
		compiled.actions = append(compiled.actions, len(c.transitionActions))
		c.transitionActions = append(c.transitionActions, act)
	}
	c.inTransition = false
	c.transitions = append(c.transitions, compiled)
}

func (t transition) covers(from, to string) bool {
	return slices.ContainsFunc(t.states, func(s FromTo) bool {
		return (len(s.From) == 0 || slices.Contains(s.From, from)) && (len(s.To) == 0 || slices.Contains(s.To, to))
	})
}

// Flag matches if a flag's being set is as Set says.
type Flag struct {
	Name string `role:"required"`
	Set  bool
}

// NewFlag matches while a flag is set.
func NewFlag(name string) *Flag { return &Flag{Name: name, Set: true} }

func (s Flag) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { return t.mind.Flags[s.Name] == s.Set }
}

// SetFlag sets or clears one of the NPC's flags, which all begin clear.
type SetFlag struct {
	Name  string `role:"required"`
	SetTo bool
}

// NewSetFlag sets a flag.
func NewSetFlag(name string) *SetFlag { return &SetFlag{Name: name, SetTo: true} }

func (a SetFlag) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		if t.mind.Flags[a.Name] != a.SetTo {
			put(&t.mind.Flags, a.Name, a.SetTo)
			t.Touch()
		}
		return true
	}
}
