package instruction

import (
	"cmp"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// Fact leaves a test to the game. As a sensor it reads a fact of the NPC's body, and
// as a filter one of the candidate. It holds unless that is missing, false, zero or
// empty. A sensor's fact that is an entity's id or an [x, y, z] is also its match.
type Fact struct {
	Name string `role:"required"`
}

// CompileSensor implements [Sensor].
func (f Fact) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		v := t.Body().Facts[f.Name]
		if e := t.Entity(v.Text()); e.Alive() {
			t.Match(e)
		} else if v.Len() == 3 && isNumber(v.Index(0)) && isNumber(v.Index(1)) && isNumber(v.Index(2)) {
			t.MatchPlace(geometry.InWorld(npcai.Vec{X: v.Index(0).Float(), Y: v.Index(1).Float(), Z: v.Index(2).Float()}))
		}
		return holds(v)
	}
}

// CompileFilter implements [Filter].
func (f Fact) CompileFilter(*Compiler) func(*Tick, *npcai.Entity) bool {
	return func(_ *Tick, e *npcai.Entity) bool { return holds(e.Facts[f.Name]) }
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

// CompileAction implements [Action].
func (x Custom) CompileAction(c *Compiler) func(*Tick) bool {
	intent := x.intent(c, "")
	return func(t *Tick) bool { t.Do(intent(t)); return true }
}

// CompileHead implements [HeadMotion].
func (x Custom) CompileHead(c *Compiler) func(*Tick) npcai.Intent { return x.intent(c, "head") }

// CompileBody implements [BodyMotion].
func (x Custom) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	intent := x.intent(c, "body")
	return func(t *Tick) (npcai.Intent, bool) { return intent(t), false }
}
