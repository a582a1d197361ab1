package instruction

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// A step is a compiled Instruction.
type step struct {
	sense               func(*Tick) bool
	run                 func(*Tick) (done bool)
	goOn, tree, inverts bool
}

func (c *Compiler) instructions(list []Instruction) []step {
	return each("Instructions", list, func(field string, in Instruction) (s step) {
		c.within(field, in, func() { s = c.instruction(in) })
		return s
	})
}

func (c *Compiler) instruction(in Instruction) step {
	s := step{goOn: in.Continue, tree: in.TreeMode, inverts: in.InvertTreeModeResult}
	if in.TreeMode && in.Continue {
		c.Refuse("", errors.New("has both TreeMode and Continue"))
	}
	c.number("Weight", in.Weight, maxWeight)
	if in.Sensor != nil {
		s.sense = c.Sensor("Sensor", in.Sensor)
	}
	isLeaf := in.HeadMotion != nil || in.BodyMotion != nil || len(in.Actions) > 0
	if isLeaf {
		s.run = c.traced(in, c.leaf(in))
	}
	if isLeaf && len(in.Instructions) > 0 {
		c.Refuse("", errors.New("has both Instructions and motions or actions"))
	}
	if children := c.instructions(in.Instructions); in.Random {
		s.run = c.random(in, children)
	} else if !isLeaf {
		s.run = func(t *Tick) bool { t.evaluate(children); return true }
	}
	return s
}

func (t *Tick) evaluate(steps []step) {
	for i := range steps {
		if len(t.mind.Pending) > 0 || !t.take(&steps[i]) {
			return
		}
	}
}

// take runs a step if its sensor matches, and reports whether the next step should be tried.
func (t *Tick) take(s *step) (goOn bool) {
	outer, outerSucceeded := t.findings, t.succeeded
	if s.sense != nil && !s.sense(t) {
		return true
	}
	if s.tree {
		t.succeeded = false
	}
	if s.run(t) {
		for _, latch := range t.latches[len(outer.latches):] {
			latch.Set(t, true)
		}
	}
	t.focus, t.latches = outer.focus, t.latches[:len(outer.latches)]

	if s.tree {
		goOn = !t.succeeded
		t.succeeded = outerSucceeded || t.succeeded != s.inverts
		return goOn
	}
	t.succeeded = t.succeeded || !s.goOn && !s.inverts
	return s.goOn
}

func (c *Compiler) leaf(in Instruction) func(*Tick) bool {
	var head func(*Tick) npcai.Intent
	var body func(*Tick) (npcai.Intent, bool)
	if in.HeadMotion != nil {
		c.within("HeadMotion", in.HeadMotion, func() { head = in.HeadMotion.CompileHead(c) })
		head = unskippedIfCustom(c, in.HeadMotion, head)
	}
	if in.BodyMotion != nil {
		body = c.Body("BodyMotion", in.BodyMotion)
	}
	act := c.actions(in.Actions, in.ActionsBlocking)
	return func(t *Tick) bool {
		if head != nil && !t.hasHead {
			t.head, t.hasHead = head(t), true
		}
		if body != nil && !t.hasBody {
			t.body, _ = body(t)
			t.hasBody = true
		}
		return act(t)
	}
}

func (c *Compiler) actions(list []Action, blocking bool) func(*Tick) bool {
	actions := each("Actions", list, c.Action)
	if !blocking {
		return func(t *Tick) bool {
			for _, act := range actions {
				act(t)
			}
			return true
		}
	}
	position := NewMemory[int](c, WhileRunning)
	return func(t *Tick) bool {
		for i := position.Get(t); i < len(actions); i++ {
			if !actions[i](t) {
				position.Set(t, i)
				return false
			}
		}
		position.Set(t, 0)
		return true
	}
}

func (c *Compiler) random(in Instruction, children []step) func(*Tick) bool {
	if len(children) == 0 {
		c.Refuse("Instructions", errors.New("is required for a random choice"))
	}
	c.times("ExecuteFor", in.ExecuteFor)
	total, bounds := 0.0, make([]float64, len(children))
	for i, child := range in.Instructions {
		total += cmp.Or(child.Weight, 1)
		bounds[i] = total
	}
	type choice struct {
		// Number counts from 1.
		Number int
		Until  time.Duration
	}
	memory, lasts := NewMemory[choice](c, UntilStateChange), in.ExecuteFor
	return func(t *Tick) bool {
		chosen := memory.Get(t)
		if chosen.Number == 0 || lasts[1] > 0 && t.reached(chosen.Until) {
			i, _ := slices.BinarySearch(bounds, t.Rand().Float64()*total)
			chosen = choice{Number: i + 1, Until: t.after(lasts)}
			memory.Set(t, chosen)
		}
		t.evaluate(children[chosen.Number-1 : chosen.Number])
		return true
	}
}

// OnceSensor stops matching once its instruction has run, with blocking actions to
// their end, and until the state changes.
type OnceSensor struct{ Sensor Sensor }

func (o OnceSensor) CompileSensor(c *Compiler) func(*Tick) bool {
	sense, latch := c.Sensor("", o.Sensor), NewMemory[bool](c, UntilStateChange)
	return func(t *Tick) bool {
		if latch.Get(t) || !sense(t) {
			return false
		}
		t.latches = append(t.latches, latch)
		return true
	}
}

// OnceAction is skipped once it is done, until the state changes.
type OnceAction struct{ Action Action }

func (o OnceAction) CompileAction(c *Compiler) func(*Tick) bool {
	act, latch := c.Action("", o.Action), NewMemory[bool](c, UntilStateChange)
	return func(t *Tick) bool {
		done := latch.Get(t) || act(t)
		latch.Set(t, done)
		return done
	}
}
