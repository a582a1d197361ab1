package instruction

import (
	"cmp"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// Fact leaves a test to the game. As a sensor it reads a fact of the NPC's body, and
// as a filter one of the candidate. It holds unless that is missing, false, zero or
// empty. A sensor's fact that is an entity's id or an [x, y, z] is also its match.
type Fact struct {
	Name string `role:"required"`
}

func (f Fact) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { return t.matchFact(t.Body().Facts[f.Name]) }
}

func (t *Tick) matchFact(v events.Value) bool {
	if e := t.Entity(v.Text()); e.Alive() {
		t.Match(e)
	} else if at, isPlace := asPlace(v); isPlace {
		t.MatchPlace(at)
	}
	return holds(v)
}

func (f Fact) CompileFilter(*Compiler) func(*Tick, *npcai.Entity) bool {
	return func(_ *Tick, e *npcai.Entity) bool { return holds(e.Facts[f.Name]) }
}

// CustomFact is a [Fact] with attributes, which the game may answer for each set of attributes or for the
// type as a whole. It reads the fact that [CustomFact.Name] gives, and without that the fact named Type.
type CustomFact struct {
	Type   string `role:"required"`
	Params events.Body
}

// Name returns the type followed by the attributes, as compact JSON with sorted keys: Near{"Range":5}.
func (f CustomFact) Name() string { return f.Type + cmp.Or(f.Params, "{}").Value().String() }

func (f CustomFact) reader(c *Compiler) func(*npcai.Entity) events.Value {
	if err := f.Params.Validate(); err != nil {
		c.Refuse("Params", fmt.Errorf("read params: %w", err))
		return nil
	}
	name := f.Name()
	return func(e *npcai.Entity) events.Value {
		if v, answered := e.Facts[name]; answered {
			return v
		}
		return e.Facts[f.Type]
	}
}

func (f CustomFact) CompileSensor(c *Compiler) func(*Tick) bool {
	read := f.reader(c)
	return func(t *Tick) bool { return t.matchFact(read(t.Body())) }
}

func (f CustomFact) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	read := f.reader(c)
	return func(_ *Tick, e *npcai.Entity) bool { return holds(read(e)) }
}

func isNumber(v events.Value) bool { return v.Kind() == events.KindInt || v.Kind() == events.KindFloat }

func holds(v events.Value) bool { return v.Bool() || v.Float() != 0 || v.Text() != "" || v.Len() > 0 }

// Custom leaves an action or a motion to the game, as the intent "custom". The action
// is done at once, and the motion never.
type Custom struct {
	Type   string `role:"required"`
	Params events.Body
}

// intent returns a function that gives the intent, with its subject as the target.
func (x Custom) intent(c *Compiler, part string) func(*Tick) npcai.Intent {
	if err := x.Params.Validate(); err != nil {
		c.Refuse("Params", fmt.Errorf("read params: %w", err))
		return nil
	}
	data := events.Data{"type": x.Type, "params": cmp.Or(x.Params, "{}").Value()}
	if part != "" {
		data["part"] = part
	}
	with := c.fields(data)
	return func(t *Tick) npcai.Intent {
		i := npcai.Intent{Do: "custom", With: with}
		if e := t.Subject(); e != nil {
			i.Target = e.ID
		}
		return i
	}
}

func (x Custom) CompileAction(c *Compiler) func(*Tick) bool {
	intent := x.intent(c, "")
	return func(t *Tick) bool { t.Do(intent(t)); return true }
}

func (x Custom) CompileHead(c *Compiler) func(*Tick) npcai.Intent { return x.intent(c, "head") }

func (x Custom) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	intent := x.intent(c, "body")
	return func(t *Tick) (npcai.Intent, bool) { return intent(t), false }
}
