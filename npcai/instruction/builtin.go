package instruction

import "reflect"

// builtinTypes are the types of this package's parts. Such a part reads only what its NPC's zone follows for
// [npcai.NPC.SkipUntil], and asks about time through Tick.reached or Tick.Now.
var builtinTypes = func() map[reflect.Type]bool {
	all := Builtin()
	types := map[reflect.Type]bool{}
	for _, part := range []any{OnceSensor{}, OnceAction{}, Fact{}, Custom{}} {
		types[typeOf(part)] = true
	}
	addTypes(types, all.Sensors)
	addTypes(types, all.Filters)
	addTypes(types, all.HeadMotions)
	addTypes(types, all.BodyMotions)
	addTypes(types, all.Actions)
	return types
}()

func addTypes[Part any](types map[reflect.Type]bool, parts map[string]func() Part) {
	for _, create := range parts {
		types[typeOf(create())] = true
	}
}

// typeOf looks through a pointer, and returns nil for nil.
func typeOf(part any) reflect.Type {
	t := reflect.TypeOf(part)
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// noteCustom reports whether a part is a studio's, and records that the role has one.
func (c *Compiler) noteCustom(part any) bool {
	custom := !builtinTypes[typeOf(part)]
	c.hasCustom = c.hasCustom || custom
	return custom
}

// unskippedIfCustom has the next think evaluated whenever a studio's part runs, since that may read anything.
func unskippedIfCustom[Result any](c *Compiler, part any, run func(*Tick) Result) func(*Tick) Result {
	if !c.noteCustom(part) {
		return run
	}
	return func(t *Tick) Result { t.steadyUntil = 0; return run(t) }
}
