package instruction

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
)

// This file records a role's decisions for the query "npc.why".

// source returns where the part that is being compiled is written, if the role says.
func (c *Compiler) source() nodes.Source { return c.sources[c.pathTo("")] }

// A trace tells a mind whose decisions are being recorded what is new in a think. It is not saved.
type trace struct {
	// think counts the thinks from 1, and next holds, by leaf, the one after that in which it last ran.
	think uint64
	next  []uint64
	state state
}

// traced has a leaf recorded whenever it runs after a think in which it did not.
func (c *Compiler) traced(in Instruction, run func(*Tick) bool) func(*Tick) bool {
	index, path, source, reason := c.leaves, c.pathTo(""), c.source(), describe(in)
	c.leaves++
	return func(t *Tick) bool {
		if tr := t.mind.trace; tr != nil {
			if tr.next[index] < tr.think {
				t.recordLeaf(path, reason, source)
			}
			tr.next[index] = tr.think + 1
		}
		return run(t)
	}
}

func (t *Tick) recordLeaf(path, reason string, source nodes.Source) {
	if d := t.Acted("instruction", path); d != nil {
		if d.Reason = reason; t.focus.entity != nil {
			d.Reason += ", for " + t.focus.entity.ID
		}
		d.File, d.Line = source.Position()
	}
}

// beginTrace starts a think. A mind keeps a trace only while its NPC is being recorded.
func (t *Tick) beginTrace() {
	switch m := t.mind; {
	case !t.Recording():
		m.trace = nil
	case m.trace == nil:
		m.trace = &trace{think: 1, next: make([]uint64, m.program.leaves)}
	default:
		m.trace.think++
	}
	t.traceState()
}

func (t *Tick) traceState() {
	if m := t.mind; m.trace != nil && m.trace.state != (state{m.Main, m.Sub}) {
		m.trace.state = state{m.Main, m.Sub}
		t.Decided("state", m.State())
	}
}

// describe names a leaf's parts, as in "if Player: Watch, Seek".
func describe(in Instruction) string {
	var names []string
	for _, part := range []any{in.HeadMotion, in.BodyMotion} {
		if part != nil {
			names = append(names, partName(part))
		}
	}
	for _, action := range in.Actions {
		names = append(names, partName(action))
	}
	if in.Sensor == nil {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("if %s: %s", partName(in.Sensor), strings.Join(names, ", "))
}

// partName gives the name that a role file uses for a built-in part, and the Go type's for any other.
func partName(part any) string {
	t := typeOf(part)
	if t == nil { // The role is refused for it.
		return ""
	}
	if v := reflect.Indirect(reflect.ValueOf(part)); v.IsValid() {
		switch p := v.Interface().(type) {
		case OnceSensor:
			return partName(p.Sensor)
		case OnceAction:
			return partName(p.Action)
		case Custom:
			return p.Type
		case CustomFact:
			return p.Type
		case Fact:
			return p.Name
		}
	}
	return cmp.Or(builtinTypes[t], t.Name())
}
