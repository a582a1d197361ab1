package record

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/throughline-engine/throughline/events"
)

// A Var is a named value. Lists of them are sorted by name.
type Var struct {
	Name  string       `json:"name"`
	Value events.Value `json:"value"`
}

func (w *writer) variable(v *Var) {
	w.array(2)
	w.string(v.Name)
	w.value(v.Value)
}

func (r *reader) variable() Var {
	defer r.skip(r.fields(2))
	return Var{Name: r.string(), Value: r.value()}
}

// value writes v as the msgpack type of the same kind.
func (w *writer) value(v events.Value) {
	switch v.Kind() {
	case events.KindNil:
		w.buf = msgp.AppendNil(w.buf)
	case events.KindBool:
		w.bool(v.Bool())
	case events.KindInt:
		w.int(v.Int())
	case events.KindFloat:
		w.buf = msgp.AppendFloat64(w.buf, v.Float())
	case events.KindString:
		w.string(v.Text())
	case events.KindList:
		w.array(v.Len())
		for i := range v.Len() {
			w.value(v.Index(i))
		}
	case events.KindMap:
		w.object(v)
	}
}

func (w *writer) object(v events.Value) {
	w.buf = msgp.AppendMapHeader(w.buf, uint32(v.Len()))
	for name, member := range v.Fields() {
		w.string(name)
		w.value(member)
	}
}

func (r *reader) value() events.Value {
	if r.err != nil {
		return events.Value{}
	}
	switch msgp.NextType(r.rest) {
	case msgp.NilType:
		r.skip(1)
		return events.Value{}
	case msgp.BoolType:
		return events.Bool(r.bool())
	case msgp.Float64Type:
		return events.Float(field(r, msgp.ReadFloat64Bytes))
	case msgp.StrType:
		return events.String(r.string())
	case msgp.ArrayType:
		return events.List(readList(r, (*reader).value)...)
	case msgp.MapType:
		members := map[string]events.Value{}
		for range r.count(field(r, msgp.ReadMapHeaderBytes)) {
			name := r.string()
			members[name] = r.value()
		}
		return events.Map(members)
	default:
		return events.Int(r.int())
	}
}
