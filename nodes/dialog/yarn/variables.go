package yarn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// A variable is one that scripts store, with the type that Go has for it.
type variable struct {
	spec    nodes.VarSpec
	initial value.Value
}

// Define implements [nodes.Definition].
func (v variable) Define(r nodes.Registry) { r.AddVariable(v.spec) }

// variables adds the stored variables to the program, and defines those that the game has not.
func (c *compiler) variables(project *Project) {
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		used := c.Variables[name]
		if used.Smart != nil {
			continue
		}
		spec, shared := c.game.variables[name]
		v := variable{spec, used.Initial}
		switch theirs := fromSaved(spec.Initial); {
		case !shared:
			v.spec = specOf(used)
			v.spec.Scripted = true
			project.Definitions = append(project.Definitions, v)
			c.warnIfHalfUsed(used)
		case theirs.Kind != used.Kind || theirs == used.Initial:
		case used.Declared:
			c.warnings.Add(used.Pos,
				"$%s starts as %s here, but the game's other definitions read it as %s until it is set", name, toSaved(used.Initial), spec.Initial)
		default:
			v.initial = theirs
		}
		c.stored[name] = v
	}
}

func specOf(v *check.Variable) nodes.VarSpec {
	switch v.Kind {
	case value.Bool:
		return nodes.StateVar(v.Name, v.Initial.Bool).GameSet().Spec()
	case value.String:
		return nodes.StateVar(v.Name, v.Initial.Str).GameSet().Spec()
	default:
		spec := nodes.StateVar(v.Name, v.Initial.Num).GameSet().Spec()
		spec.Type = nodes.AnyNumber
		return spec
	}
}

// kindOfVariable goes by the values that a Go variable takes, so that named types count too.
func kindOfVariable(spec nodes.VarSpec) (kind value.Kind) {
	for _, sample := range []value.Value{value.OfBool(true), value.OfNumber(1), value.OfString("")} {
		if _, err := spec.Normalize(toSaved(sample)); err != nil {
			continue
		}
		if kind != value.None {
			return value.Any
		}
		kind = sample.Kind
	}
	return kind
}

func (v variable) get(c nodes.Context) (value.Value, error) {
	saved := c.Load(v.spec.Place, v.spec.Name)
	if saved.IsNil() {
		return v.initial, nil
	}
	got := fromSaved(saved)
	if got.Kind != v.initial.Kind {
		return got, fmt.Errorf("$%s is a %s, but the player's save has %.40s for it", v.spec.Name, v.initial.Kind, saved)
	}
	return got, nil
}

func (v variable) set(c nodes.Context, to value.Value) error {
	saved, err := v.spec.Normalize(toSaved(to))
	if err != nil && to.Kind == value.Number { // 0.1 * 30 is meant to be whole
		saved, err = v.spec.Normalize(events.Float(value.Rounded(to.Num)))
	}
	if err != nil {
		return fmt.Errorf("$%s cannot be %.40s, because Go code has it as %s", v.spec.Name, to, v.spec.Type)
	}
	c.Store(nodes.OwnerState, v.spec.Name, saved)
	return nil
}

func toSaved(v value.Value) events.Value {
	switch v.Kind {
	case value.Bool:
		return events.Bool(v.Bool)
	case value.Number:
		return events.Float(v.Num)
	default:
		return events.String(v.Str)
	}
}

// toSent is toSaved for a value that goes to the game, which gets the number that a line would show.
func toSent(v value.Value) events.Value {
	v.Num = value.Rounded(v.Num)
	return toSaved(v)
}

// fromSaved returns a value of no kind for one that Yarn has no type for.
func fromSaved(v events.Value) value.Value {
	switch v.Kind() {
	case events.KindBool:
		return value.OfBool(v.Bool())
	case events.KindInt, events.KindFloat:
		return value.OfNumber(v.Float())
	case events.KindString:
		return value.OfString(v.Text())
	default:
		return value.Value{}
	}
}
