package record

import (
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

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
		_ = w.enc.EncodeNil()
	case events.KindBool:
		w.bool(v.Bool())
	case events.KindInt:
		w.int(v.Int())
	case events.KindFloat:
		_ = w.enc.EncodeFloat64(v.Float())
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
	_ = w.enc.EncodeMapLen(v.Len())
	for name, member := range v.Fields() {
		w.string(name)
		w.value(member)
	}
}

func (r *reader) value() events.Value {
	switch code := field(r, (*msgpack.Decoder).PeekCode); {
	case r.err != nil || code == msgpcode.Nil:
		r.skip(1)
		return events.Value{}
	case code == msgpcode.True || code == msgpcode.False:
		return events.Bool(r.bool())
	case code == msgpcode.Double:
		return events.Float(field(r, (*msgpack.Decoder).DecodeFloat64))
	case msgpcode.IsString(code):
		return events.String(r.string())
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return events.List(readList(r, (*reader).value)...)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		members := map[string]events.Value{}
		for range r.count(field(r, (*msgpack.Decoder).DecodeMapLen)) {
			name := r.string()
			members[name] = r.value()
		}
		return events.Map(members)
	default:
		return events.Int(r.int())
	}
}
