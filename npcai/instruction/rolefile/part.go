package rolefile

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// A catalog makes the parts of one class, by the name of their type. A nil entry is left to the game.
type catalog map[string]func() any

func catalogs(types *instruction.Types) map[string]catalog {
	return map[string]catalog{
		sensorClass: catalogOf(types.Sensors), filterClass: catalogOf(types.Filters),
		headMotionClass: catalogOf(types.HeadMotions), bodyMotionClass: catalogOf(types.BodyMotions),
		actionClass: catalogOf(types.Actions),
	}
}

func catalogOf[Part any](makers map[string]func() Part) catalog {
	c := catalog{}
	for name, create := range makers {
		c[name] = func() any { return create() }
	}
	return c
}

// leaveToGame takes a Type or a Class.Type, and reports whether any class had such a type.
func leaveToGame(catalogs map[string]catalog, name string) (found bool) {
	for class, c := range catalogs {
		name := strings.TrimPrefix(name, class+".")
		if _, known := c[name]; known {
			c[name], found = nil, true
		}
	}
	return found
}

// part makes a sensor, filter, motion or action.
func (x *expansion) part(to reflect.Value, class string, v *value, in *scope, path string) {
	if v.get("Type") == nil {
		x.fail(v.place, in, "%s needs a Type or a Reference", leaf(path))
		return
	}
	name := x.want(text, "Type", v.get("Type"), in)
	if name == nil {
		return
	}
	handled := []string{"Type", "Enabled"}
	mayBeOnce := class == sensorClass || class == actionClass
	if mayBeOnce {
		handled = append(handled, "Once")
	}
	var part any
	switch create := x.catalogs[class][name.text]; {
	case create != nil:
		part = create()
		fields := reflect.ValueOf(part)
		if fields.Kind() != reflect.Pointer || fields.Elem().Kind() != reflect.Struct {
			x.fail(name.place, in, "the type %s is registered as %T: want a pointer to a struct", name.text, part)
			return
		}
		x.fillStruct(fields.Elem(), v, in, path, name.text, handled...)
	case mayBeOnce && name.text == "ParentState":
		part = x.parentState(class, v, in, handled)
	default:
		part = x.gamePart(class, name, v, in, path, handled)
	}
	if part == nil {
		return
	}
	if mayBeOnce {
		part = x.once(part, class, v, in)
	}
	to.Set(reflect.ValueOf(part))
}

func (x *expansion) once(part any, class string, v *value, in *scope) any {
	switch once := x.want(boolean, "Once", v.get("Once"), in); {
	case once == nil || !once.truth:
		return part
	case class == sensorClass:
		return &instruction.OnceSensor{Sensor: part.(instruction.Sensor)}
	}
	return &instruction.OnceAction{Action: part.(instruction.Action)}
}

func (x *expansion) parentState(class string, v *value, in *scope, handled []string) any {
	var attributes struct {
		State                 string `role:"required"`
		IgnoreMissingSetState bool
	}
	before := x.failures
	if x.fillStruct(reflect.ValueOf(&attributes).Elem(), v, in, "", "ParentState", handled...); x.failures > before {
		return nil
	}
	state, ok := in.states[attributes.State]
	switch {
	case !ok:
		x.fail(v.place, in, "the state %s is not among the %s of %s", quote(attributes.State), importStates, in.file.name)
		return nil
	case class == sensorClass:
		return &instruction.State{State: state, IgnoreMissingSetState: attributes.IgnoreMissingSetState}
	}
	return &instruction.SetState{State: state}
}

// gamePart stands in for a type that the engine does not know, if that is allowed.
func (x *expansion) gamePart(class string, name, v *value, in *scope, path string, handled []string) any {
	known := slices.Collect(maps.Keys(x.catalogs[class]))
	_, isLeft := x.catalogs[class][name.text]
	switch {
	case name.text != "" && (x.allowGameTypes || isLeft):
	case name.text != "" && strings.HasPrefix(path, interactionKey):
		// Nearly every interaction ends in something of the game's own, such as opening a shop.
		x.warn(name.place, in, "unknown %s type %s is left to the game", class, quote(name.text))
	default:
		x.fail(name.place, in, "unknown %s type %s%s", class, quote(name.text), x.hint(name.place, name.text, known))
		return nil
	}
	if t := (GameType{class, name.text}); !x.gameTypes[t] {
		x.gameTypes[t] = true
		if meant, ok := misspelled(name.text, known); ok && !isLeft {
			x.warn(name.place, in, "%s type %s is left to the game; did you mean %q?", class, quote(name.text), meant)
		}
	}
	params := x.resolveAll(&value{place: v.place, kind: object,
		members: slices.DeleteFunc(slices.Clone(v.members), func(m member) bool { return slices.Contains(handled, m.key) }),
	}, in)
	if params == nil {
		return nil
	}
	isTest := class == sensorClass || class == filterClass
	if isTest && len(params.members) == 0 {
		return &instruction.Fact{Name: name.text}
	}
	encoded, err := json.Marshal(params.toAny())
	if err != nil {
		x.fail(v.place, in, "encode attributes: %v", err)
		return nil
	}
	if isTest {
		fact := &instruction.CustomFact{Type: name.text, Params: events.Body(encoded)}
		x.gameFacts[GameFact{class, fact.Name(), fact.Type, fact.Params}] = true
		return fact
	}
	return &instruction.Custom{Type: name.text, Params: events.Body(encoded)}
}
