package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// variable returns the type of a variable, and adds the variable to the project if this is its first use.
func (c *checker) variable(use *syntax.Variable) *slot {
	if use.Name == "" { // The parser has reported it.
		return &slot{failed: true}
	}
	v := c.Variables[use.Name]
	if v == nil {
		v = &Variable{Pos: use.Pos, Name: use.Name}
		c.Variables[v.Name], c.slots[v.Name], c.used = v, &slot{}, append(c.used, v)
	}
	use.Smart = v.Smart
	return c.slots[v.Name]
}

// read is variable for a use in an expression.
func (c *checker) read(use *syntax.Variable) *slot {
	s := c.variable(use)
	if v := c.Variables[use.Name]; v != nil && use.Name != c.assigning {
		v.Read = true
	}
	return s
}

// declare adds the declared variables.
func (c *checker) declare(list []*syntax.Declare) {
	list = slices.DeleteFunc(list, func(d *syntax.Declare) bool {
		c.variable(d.Variable)
		v := c.Variables[d.Variable.Name]
		if v == nil {
			return true
		}
		if v.Declared {
			c.errs.Add(d.Variable.Pos, "$%s is already declared at %s", v.Name, v.Pos)
			return true
		}
		v.Declared = true
		if m, ok := d.Value.(*syntax.Member); ok {
			c.later = append(c.later, func() { v.Initial = m.Value })
		} else if v.Initial, ok = constant(d.Value); !ok {
			v.Smart = d.Value
		}
		return false
	})
	// The stored variables go first, so that a mistake in a smart one is reported there and not at what it uses.
	for _, smart := range []bool{false, true} {
		for _, d := range list {
			if (c.Variables[d.Variable.Name].Smart != nil) == smart {
				c.define(d)
			}
		}
	}
	depths := map[string]int{}
	for _, d := range list {
		c.depth(c.Variables[d.Variable.Name], depths, nil)
	}
}

func (c *checker) define(d *syntax.Declare) {
	s := c.variable(d.Variable)
	if d.As != "" {
		as := &slot{typ: typ{kind: basic(d.As)}}
		if e := c.enums[d.As]; e != nil {
			as.typ = e.typ()
		} else if as.kind == value.None {
			names := slices.AppendSeq([]string{"number", "string", "bool"}, maps.Keys(c.enums))
			c.errs.Add(d.Pos, "there is no type %s%s", d.As, c.suggest(d.As, slices.Values(names)))
		}
		if !join(s, as) {
			c.errs.Add(d.Pos, "$%s is used as %s, but declared as %s", d.Variable.Name, s.root().typ, as.typ)
		}
	}
	c.assign(d.Variable, d.Value)
}

func basic(name string) value.Kind {
	for _, kind := range []value.Kind{value.Number, value.String, value.Bool} {
		if strings.EqualFold(name, kind.String()) {
			return kind
		}
	}
	return value.None
}

func (c *checker) set(s *syntax.Set) {
	if c.assign(s.Variable, s.Value); s.Variable.Smart != nil {
		c.errs.Add(s.Variable.Pos, "$%s cannot be set: it is a smart variable, computed by its declaration at %s",
			s.Variable.Name, c.Variables[s.Variable.Name].Pos)
	}
	if v := c.Variables[s.Variable.Name]; v != nil {
		v.Assigned = true
	}
}

func (c *checker) assign(v *syntax.Variable, e syntax.Expr) {
	c.assigning = v.Name
	defer func() { c.assigning = "" }()
	if to, from := c.variable(v), c.infer(e); !join(to, from) {
		c.errs.Add(e.Position(), "$%s is %s, and cannot be given %s", v.Name, to.root().typ, from.root().typ)
	}
}

// depth returns how many smart variables deep v is, and reports a loop or too long a chain. Path has those that led to v.
func (c *checker) depth(v *Variable, depths map[string]int, path []string) int {
	if v == nil || v.Smart == nil {
		return 0
	}
	if depth, ok := depths[v.Name]; ok {
		return depth
	}
	if i := slices.Index(path, v.Name); i >= 0 {
		c.errs.Add(v.Pos, "the smart variable $%s depends on itself: $%s uses $%[1]s", v.Name, strings.Join(path[i:], " uses $"))
		c.slots[v.Name].root().failed = true
		depths[v.Name] = 0
		return 0
	}
	if len(path) > syntax.MaxDepth {
		return 1 // The start of the path is too deep whatever lies below.
	}
	depth := 1
	for e := range syntax.Operands(v.Smart) {
		if use, ok := e.(*syntax.Variable); ok {
			depth = max(depth, 1+c.depth(c.Variables[use.Name], depths, append(path, v.Name)))
		}
	}
	if depth == syntax.MaxDepth+1 {
		c.errs.Add(v.Pos, "$%s builds on smart variables more than %d deep", v.Name, syntax.MaxDepth)
	}
	depths[v.Name] = depth
	return depth
}

// settle ends the inference, and gives each variable its type and first value.
func (c *checker) settle() {
	c.resolveMembers()
	for _, v := range c.used {
		c.agreeWithGo(v)
	}
	for _, check := range c.arguments {
		check()
	}
	for _, v := range c.used {
		s := c.slots[v.Name].root()
		v.Kind, v.Initial.Kind = s.kind, s.kind
		if s.enum != nil {
			v.Enum, v.Initial = s.enum.Name, s.enum.first
		}
		if s.kind == value.None && !s.failed {
			c.errs.Add(v.Pos, "nothing shows the type of $%s: declare it, as in <<declare $%[1]s = 0>>%s", v.Name, c.suggest("$"+v.Name, c.declared))
		}
	}
	for _, check := range c.later {
		check()
	}
}

// agreeWithGo comes after the scripts' own uses, because Go holds an enum as a plain number or string.
func (c *checker) agreeWithGo(v *Variable) {
	kind, fixed := c.fixed[v.Name]
	switch s := c.slots[v.Name].root(); {
	case !fixed:
	case v.Smart != nil:
		c.errs.Add(v.Pos, "$%s cannot be a smart variable: Go code stores a variable of that name", v.Name)
	case kind == value.None || kind == value.Any:
		c.errs.Add(v.Pos, "Go code has $%s as something other than a number, a string or a bool", v.Name)
		s.failed = true
	case s.kind == value.None:
		s.kind = kind
	case s.kind != kind:
		c.errs.Add(v.Pos, "$%s is %s here, but Go code has it as %s", v.Name, s.typ, typ{kind: kind})
	}
}

// declared yields the names of the declared variables, with their $.
func (c *checker) declared(yield func(string) bool) {
	for _, v := range c.used {
		if v.Declared && c.slots[v.Name].root().kind != value.None && !yield("$"+v.Name) {
			return
		}
	}
}
