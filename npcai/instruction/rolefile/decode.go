package rolefile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// decode sets a Go value from v. Path is the engine's name for it, such as
// Instructions[2].Actions[0]. The result is false if v is a part that is not enabled.
// What is faulty is left as it was, so that the rest can still be validated.
func (x *expansion) decode(to reflect.Value, v *value, in *scope, path string) (present bool) {
	before, at := x.failures, origin{v.place, in}
	defer x.leave()
	if !x.enter(v.place, in) {
		return true
	}
	class, isPart := classOf[to.Type()]
	switch {
	case to.Type() == reflect.TypeFor[*instruction.Instruction]():
		to.Set(reflect.New(to.Type().Elem()))
		if present = x.decode(to.Elem(), v, in, path); !present {
			to.SetZero()
		}
		return present
	case isPart:
		v, in = x.links.follow(v, in, class)
	case to.Kind() == reflect.Struct && v.get("Enabled") != nil && !x.enabled(v, in):
		v = nil
	default:
		v = x.resolve(v, in)
	}
	if v == nil && x.failures == before && !x.exhausted {
		return false
	}
	if v != nil {
		at = origin{v.place, in}
		x.assign(to, v, in, path)
	}
	x.origins[path] = at
	// A part that was made is not flawed itself: any fault is recorded at the path of its attribute.
	made := v != nil && v.kind == object && (to.Kind() == reflect.Struct || !to.IsZero())
	x.flawed[path] = x.failures > before && !made
	return true
}

// kindFor returns the kind of JSON that a Go value is read from, or "" if that is not fixed.
func kindFor(to reflect.Value) kind {
	_, isEnum := reflect.TypeAssert[encoding.TextUnmarshaler](to.Addr())
	switch k := to.Kind(); {
	case isEnum || k == reflect.String:
		return text
	case k == reflect.Slice || k == reflect.Array:
		return list
	case k == reflect.Struct || classOf[to.Type()] != "":
		return object
	case k == reflect.Bool:
		return boolean
	case k == reflect.Float64 || to.Type() == reflect.TypeFor[time.Duration]():
		return number
	}
	return ""
}

func (x *expansion) assign(to reflect.Value, v *value, in *scope, path string) {
	name, want, class := leaf(path), kindFor(to), classOf[to.Type()]
	if want != "" && x.check(want, name, v, in) == nil {
		return
	}
	switch enum, isEnum := reflect.TypeAssert[encoding.TextUnmarshaler](to.Addr()); {
	case isEnum:
		if err := enum.UnmarshalText([]byte(v.text)); err != nil {
			x.fail(v.place, in, "%s: %s", name, brief(err.Error()))
		}
	case want == list:
		x.fillList(to, v, in, path)
	case class == instructionClass:
		x.instruction(to, v, in, path)
	case class != "":
		x.part(to, class, v, in, path)
	case want == object:
		x.fillStruct(to, v, in, path, name, "Enabled")
	case want == boolean:
		to.SetBool(v.truth)
	case want == text:
		to.SetString(v.text)
	case to.Kind() == reflect.Float64:
		to.SetFloat(v.number)
	case want == number:
		d, err := time.ParseDuration(fmt.Sprintf("%.9fs", v.number))
		if err != nil {
			x.fail(v.place, in, "%s: %s seconds is out of range", name, v)
		}
		to.SetInt(int64(d))
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		x.assign(to.Elem(), v, in, path)
	default:
		x.assignAsJSON(to, x.resolveAll(v, in), in, name)
	}
}

func (x *expansion) assignAsJSON(to reflect.Value, v *value, in *scope, name string) {
	if v == nil {
		return
	}
	if encoded, err := json.Marshal(v.toAny()); err != nil || events.Unmarshal(encoded, to.Addr().Interface()) != nil {
		wanted := "a value"
		if to.CanInt() || to.CanUint() {
			wanted = "a whole number"
		}
		x.fail(v.place, in, "%s: want %s that fits %s, not %s", name, wanted, to.Type(), v)
	}
}

func (x *expansion) fillList(to reflect.Value, v *value, in *scope, path string) {
	items := reflect.Zero(reflect.SliceOf(to.Type().Elem()))
	for _, from := range v.items {
		if x.exhausted {
			return
		}
		item := reflect.New(to.Type().Elem()).Elem()
		if x.decode(item, from, in, fmt.Sprintf("%s[%d]", path, items.Len())) {
			items = reflect.Append(items, item)
		}
	}
	if to.Kind() == reflect.Array && items.Len() != to.Len() {
		x.fail(v.place, in, "%s: want a list of %d, not of %d", leaf(path), to.Len(), items.Len())
		return
	}
	to.Set(items.Convert(to.Type()))
}

// fillStruct sets exported fields from the attributes of the same names. Handled are
// the attributes that the caller reads.
func (x *expansion) fillStruct(to reflect.Value, v *value, in *scope, path, owner string, handled ...string) {
	fields := map[string]reflect.Value{}
	var required, nonzero []string
	for _, f := range reflect.VisibleFields(to.Type()) {
		if field, err := to.FieldByIndexErr(f.Index); err == nil && field.CanSet() && !f.Anonymous {
			fields[f.Name], handled = field, append(handled, f.Name)
			switch f.Tag.Get("role") {
			case "required":
				required = append(required, f.Name)
			case "nonzero":
				nonzero = append(nonzero, f.Name)
			}
		}
	}
	x.warnOfOthers(v, in, owner, handled...)
	for _, m := range v.members {
		if field, ok := fields[m.key]; ok && x.given(m, in) && x.decode(field, m.value, in, path+"."+m.key) {
			required = slices.DeleteFunc(required, func(name string) bool { return name == m.key })
			if at := path + "." + m.key; slices.Contains(nonzero, m.key) && field.IsZero() && !x.flawed[at] && !x.exhausted {
				x.fail(m.at, in, `%s: 0 would be read as absent: give more than 0, leave it out, or use "Enabled": false`, m.key)
			}
		}
	}
	for _, name := range required {
		x.fail(v.place, in, "%s needs %s", owner, name)
		x.origins[path+"."+name], x.flawed[path+"."+name] = origin{v.place, in}, true
	}
}

// given reports whether a member is not null. It warns of a null, which may be a value that an exporter lost.
func (x *expansion) given(m member, in *scope) bool {
	if m.value.kind == null {
		x.warn(m.value.place, in, "%s is null, and is read as absent", m.key)
	}
	return m.value.kind != null
}

func (x *expansion) instruction(to reflect.Value, v *value, in *scope, path string) {
	x.fillStruct(to, v, in, path, "an instruction", "Type", "Enabled")
	switch given := x.want(text, "Type", v.get("Type"), in); {
	case given == nil:
	case given.text == "Random":
		to.Addr().Interface().(*instruction.Instruction).Random = true
	default:
		x.fail(given.place, in, `unknown Instruction type %s; the only one is "Random"`, quote(given.text))
	}
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

func leaf(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// classOf has the Go types that a reference may stand in for.
var classOf = map[reflect.Type]string{
	reflect.TypeFor[instruction.Instruction](): instructionClass,
	reflect.TypeFor[instruction.Sensor]():      sensorClass,
	reflect.TypeFor[instruction.Filter]():      filterClass,
	reflect.TypeFor[instruction.HeadMotion]():  headMotionClass,
	reflect.TypeFor[instruction.BodyMotion]():  bodyMotionClass,
	reflect.TypeFor[instruction.Action]():      actionClass,
	reflect.TypeFor[[]instruction.Action]():    actionListClass,
}
