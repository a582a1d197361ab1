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
	case isPart:
		v, in = x.follow(v, in, class)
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
	// A part that was made answers for its own attributes.
	made := v != nil && v.kind == object && (to.Kind() == reflect.Struct || !to.IsZero())
	x.flawed[path] = x.failures > before && !made
	return true
}

func (x *expansion) assign(to reflect.Value, v *value, in *scope, path string) {
	name := leaf(path)
	if enum, ok := reflect.TypeAssert[encoding.TextUnmarshaler](to.Addr()); ok {
		if x.check(text, name, v, in) != nil {
			if err := enum.UnmarshalText([]byte(v.text)); err != nil {
				x.fail(v.place, in, "%s: %s", name, brief(err.Error()))
			}
		}
		return
	}
	switch class := classOf[to.Type()]; {
	case to.Kind() == reflect.Slice, to.Kind() == reflect.Array:
		if x.check(list, name, v, in) != nil {
			x.fillList(to, v, in, path)
		}
	case class == instructionClass:
		if x.check(object, name, v, in) != nil {
			x.instruction(to, v, in, path)
		}
	case class != "":
		if x.check(object, name, v, in) != nil {
			x.part(to, class, v, in, path)
		}
	case to.Kind() == reflect.Struct:
		if x.check(object, name, v, in) != nil {
			x.fillStruct(to, v, in, path, name, "Enabled")
		}
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		x.assign(to.Elem(), v, in, path)
	default:
		x.assignPlain(to, v, in, name)
	}
}

// assignPlain sets what holds no parts.
func (x *expansion) assignPlain(to reflect.Value, v *value, in *scope, name string) {
	switch {
	case to.Kind() == reflect.Bool:
		if x.check(boolean, name, v, in) != nil {
			to.SetBool(v.truth)
		}
	case to.Kind() == reflect.String:
		if x.check(text, name, v, in) != nil {
			to.SetString(v.text)
		}
	case to.Type() == reflect.TypeFor[time.Duration]():
		if x.check(number, name, v, in) != nil {
			d, err := time.ParseDuration(fmt.Sprintf("%.9fs", v.number))
			if err != nil {
				x.fail(v.place, in, "%s: %s seconds is out of range", name, v)
			}
			to.SetInt(int64(d))
		}
	case to.Kind() == reflect.Float64:
		if x.check(number, name, v, in) != nil {
			to.SetFloat(v.number)
		}
	default:
		if v = x.resolveAll(v, in); v == nil {
			return
		}
		if encoded, err := json.Marshal(v.plain()); err != nil || events.Unmarshal(encoded, to.Addr().Interface()) != nil {
			wanted := "a value"
			if to.CanInt() || to.CanUint() {
				wanted = "a whole number"
			}
			x.fail(v.place, in, "%s: want %s that fits %s, not %s", name, wanted, to.Type(), v)
		}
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

// given is false for null, which may be a value that an exporter lost.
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
