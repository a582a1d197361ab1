package instruction

import (
	"errors"
	"fmt"
	"hash"
	"reflect"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Sensor says whether an instruction runs. One that finds an entity passes it to
// [Tick.Match].
type Sensor interface {
	CompileSensor(c *Compiler) func(*Tick) bool
}

// A Filter says whether an entity will do for a sensor.
type Filter interface {
	CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool
}

// A HeadMotion gives the head's standing intent, at each think in which it has the
// head.
type HeadMotion interface {
	CompileHead(c *Compiler) func(*Tick) npcai.Intent
}

// A BodyMotion gives the body's standing intent, and says whether a [Sequence] may
// go on to its next motion.
type BodyMotion interface {
	CompileBody(c *Compiler) func(*Tick) (intent npcai.Intent, done bool)
}

// An Action does something. One that takes time returns false until it is done.
type Action interface {
	CompileAction(c *Compiler) func(*Tick) (done bool)
}

const (
	maxDepth   = 128
	maxSeconds = 1e7
	maxWeight  = 1e9
)

// A Compiler checks a role and turns its parts into functions. Its methods take the
// name of the part's field that they are about, for the path of a fault. Nothing
// that they return is run if there is any fault.
type Compiler struct {
	*program
	// name and sources are the role's.
	name    string
	sources map[string]nodes.Source

	path   []string
	faults []Fault
	shape  hash.Hash64
	// entered are the states that the role can set, and tested those that its sensors and transitions test for.
	entered, tested             []stateUse
	inTransition, inInteraction bool
}

// Refuse notes a fault in a field of the part, or with "" in the part as a whole.
func (c *Compiler) Refuse(field string, err error) {
	c.faults = append(c.faults, Fault{Path: c.pathTo(field), Err: err})
}

func (c *Compiler) pathTo(field string) string {
	return strings.Join(slices.DeleteFunc(append(slices.Clone(c.path), field), func(s string) bool { return s == "" }), ".")
}

func indexed(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }

// Sensor compiles a sensor within the part. If it fails, it has matched nothing.
func (c *Compiler) Sensor(field string, s Sensor) func(*Tick) bool {
	var sense func(*Tick) bool
	c.within(field, s, func() { sense = s.CompileSensor(c) })
	sense = unskippedIfCustom(c, s, sense)
	return func(t *Tick) bool {
		before := t.findings
		if sense(t) {
			return true
		}
		t.findings = before
		return false
	}
}

// Filters compiles filters within the part, all of which must pass.
func (c *Compiler) Filters(field string, filters []Filter) func(*Tick, *npcai.Entity) bool {
	tests := each(field, filters, c.filter)
	return func(t *Tick, e *npcai.Entity) bool {
		for _, passes := range tests {
			if !passes(t, e) {
				return false
			}
		}
		return true
	}
}

func (c *Compiler) filter(field string, f Filter) func(*Tick, *npcai.Entity) bool {
	var passes func(*Tick, *npcai.Entity) bool
	c.within(field, f, func() { passes = f.CompileFilter(c) })
	if !c.noteCustom(f) {
		return passes
	}
	return func(t *Tick, e *npcai.Entity) bool { t.steadyUntil = 0; return passes(t, e) }
}

// Body compiles a body motion within the part.
func (c *Compiler) Body(field string, m BodyMotion) (move func(*Tick) (npcai.Intent, bool)) {
	c.within(field, m, func() { move = m.CompileBody(c) })
	if custom := move; c.noteCustom(m) {
		return func(t *Tick) (npcai.Intent, bool) { t.steadyUntil = 0; return custom(t) }
	}
	return move
}

// Action compiles an action within the part.
func (c *Compiler) Action(field string, a Action) (act func(*Tick) bool) {
	c.within(field, a, func() { act = a.CompileAction(c) })
	return unskippedIfCustom(c, a, act)
}

func each[Part, Compiled any](field string, parts []Part, compile func(string, Part) Compiled) []Compiled {
	compiled := make([]Compiled, len(parts))
	for i, part := range parts {
		compiled[i] = compile(indexed(field, i), part)
	}
	return compiled
}

// within calls compile with the part's field added to the path. It refuses a nil part.
func (c *Compiler) within(field string, part any, compile func()) {
	v := reflect.Indirect(reflect.ValueOf(part))
	switch {
	case !v.IsValid():
		c.Refuse(field, errors.New("is required"))
	case len(c.path) >= maxDepth:
		c.Refuse(field, fmt.Errorf("is nested over %d deep", maxDepth))
	default:
		c.path = append(c.path, field)
		c.inspect(v)
		compile()
		c.path = c.path[:len(c.path)-1]
	}
}

// inspect checks a part's required texts and lists, and adds the part to the fingerprint. Numbers are left out
// of that, so that tuning a role resets no NPC's progress.
func (c *Compiler) inspect(part reflect.Value) {
	if f, ok := reflect.TypeAssert[CustomFact](part); ok && f.Type != "" { // It keeps nothing, so its attributes are only tuning.
		part = reflect.ValueOf(Fact{Name: f.Type})
	}
	c.shape.Write(fmt.Appendln(nil, len(c.path), c.path[len(c.path)-1], part.Type()))
	if part.Kind() != reflect.Struct {
		return
	}
	for field, v := range part.Fields() {
		isText, isList := v.Kind() == reflect.String, v.Kind() == reflect.Slice
		if (isText || isList) && v.Len() == 0 && field.Tag.Get("role") == "required" {
			c.Refuse(field.Name, errors.New("is required"))
		}
		// Slots are saved by name, so naming another gives no index another meaning.
		if isText && field.Type != reflect.TypeFor[Slot]() || isList && v.Type().Elem().Kind() == reflect.String {
			c.shape.Write(fmt.Appendf(nil, "%q", v))
		}
	}
}

// takeFingerprint returns that of the parts compiled since it was last called.
func (c *Compiler) takeFingerprint() string {
	defer c.shape.Reset()
	return fmt.Sprintf("%016x", c.shape.Sum64())
}

func (c *Compiler) number(field string, x, most float64) {
	if !(x >= 0 && x <= most) {
		c.Refuse(field, fmt.Errorf("is %g: want 0 to %g", x, most))
	}
}

func (c *Compiler) positive(field string, x, most float64) {
	if !(x > 0 && x <= most) {
		c.Refuse(field, fmt.Errorf("is %g: want over 0, up to %g", x, most))
	}
}

func (c *Compiler) distance(field string, x float64) { c.number(field, x, npcai.MaxCoordinate) }

func (c *Compiler) times(field string, r [2]float64) {
	if !(r[0] >= 0 && r[0] <= r[1] && r[1] <= maxSeconds) {
		c.Refuse(field, fmt.Errorf("is %g to %g: want the lesser first, within 0 to %g seconds", r[0], r[1], maxSeconds))
	}
}

func (c *Compiler) span(field string, r [2]float64, least, most float64) {
	if !(r[0] <= r[1]) {
		c.Refuse(field, fmt.Errorf("is %g to %g: want the lesser first", r[0], r[1]))
	} else if r[0] < least || r[1] > most {
		c.Refuse(field, fmt.Errorf("is %g to %g: want a range within %g to %g", r[0], r[1], least, most))
	}
}

// fields encodes an intent's or event's own fields once, for all NPCs.
func (c *Compiler) fields(data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		c.Refuse("", err)
	}
	return body
}
