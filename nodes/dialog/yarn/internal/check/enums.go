package check

import (
	"maps"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

type enum struct {
	*syntax.Enum
	values map[string]value.Value
	// first is the value of the first case. The others are of its kind.
	first value.Value
}

func (e *enum) typ() typ { return typ{e.first.Kind, e} }

func (c *checker) addEnum(s *syntax.Enum) {
	if other := c.enums[s.Name]; other != nil {
		c.errs.Add(s.Pos, "there is already an enum %s, at %s", s.Name, other.Pos)
		return
	}
	if basic(s.Name) != value.None {
		c.errs.Add(s.Pos, "%s is the name of a built-in type", s.Name)
	}
	if len(s.Cases) == 0 {
		c.errs.Add(s.Pos, "the enum %s has no cases", s.Name)
	}
	e := &enum{s, map[string]value.Value{}, value.OfNumber(0)}
	c.enums[s.Name] = e
	owners := map[value.Value]string{}
	for i, one := range s.Cases {
		if _, ok := e.values[one.Name]; ok {
			c.errs.Add(one.Pos, "the enum %s already has a case %s", s.Name, one.Name)
			continue
		}
		raw, ok := value.OfNumber(float64(i)), true
		if one.Raw != nil {
			raw, ok = constant(one.Raw)
		}
		switch {
		case (one.Raw == nil) != (s.Cases[0].Raw == nil):
			c.errs.Add(one.Pos, "either every case of %s has a raw value, or none has", s.Name)
		case !ok || raw.Kind == value.Bool:
			c.errs.Add(one.Raw.Position(), "a raw value must be a number or a string, written out")
		case i == 0:
			e.first = raw
		case raw.Kind != e.first.Kind:
			c.errs.Add(one.Pos, "the raw values of %s must be all numbers or all strings", s.Name)
		case owners[raw] != "":
			c.errs.Add(one.Pos, "%s has the same raw value as %s", one.Name, owners[raw])
		}
		e.values[one.Name], owners[raw] = raw, one.Name
		c.casesOf[one.Name] = append(c.casesOf[one.Name], e)
	}
}

// constant returns the value of a literal or a negative number.
func constant(e syntax.Expr) (value.Value, bool) {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value, true
	case *syntax.Unary:
		if l, ok := e.X.(*syntax.Literal); ok && e.Op == syntax.Minus && l.Value.Kind == value.Number {
			return value.OfNumber(0 - l.Value.Num), true
		}
	}
	return value.Value{}, false
}

// member is a use of a case, with its type.
type member struct {
	*syntax.Member
	slot *slot
}

func (c *checker) member(m *syntax.Member) *slot {
	s := &slot{}
	if e := c.enums[m.Enum]; e != nil {
		s.typ = e.typ()
	} else if m.Enum != "" {
		c.errs.Add(m.Pos, "there is no enum %s%s", m.Enum, c.suggest(m.Enum, maps.Keys(c.enums)))
		return &slot{failed: true}
	}
	c.members = append(c.members, member{m, s})
	return s
}

// resolveMembers gives each use of a case its value. If no use tells which enum ".Apple" is of, only one may have that case.
func (c *checker) resolveMembers() {
	for _, m := range c.members {
		if s, enums := m.slot.root(), c.casesOf[m.Case]; s.kind == value.None && len(enums) == 1 {
			s.typ = enums[0].typ()
		}
	}
	for _, m := range c.members {
		s, enums := m.slot.root(), c.casesOf[m.Case]
		switch {
		case s.enum != nil:
			var ok bool
			if m.Value, ok = s.enum.values[m.Case]; !ok {
				c.errs.Add(m.Pos, "the enum %s has no case %s%s", s.enum.Name, m.Case, c.suggest(m.Case, maps.Keys(s.enum.values)))
			}
			m.Enum = s.enum.Name
			continue
		case len(enums) == 0:
			c.errs.Add(m.Pos, "no enum has a case %s%s", m.Case, c.suggest(m.Case, maps.Keys(c.casesOf)))
		case s.kind != value.None:
			c.errs.Add(m.Pos, ".%s is a case of an enum, where %s is needed", m.Case, s.typ)
		default:
			c.errs.Add(m.Pos, ".%s could be %s.%[1]s or %[3]s.%[1]s: write the enum's name", m.Case, enums[0].Name, enums[1].Name)
		}
		s.failed = true
	}
}
