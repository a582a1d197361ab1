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

func codeVar(c *codec, v *Var) {
	defer c.end(c.begin(2, 0))
	c.string(&v.Name)
	codeValue(c, &v.Value)
}

// EncodePart returns the value of a part's key.
func EncodePart(v events.Value) []byte { return encode(func(c *codec) { c.writeValue(v) }) }

// DecodePart reverses [EncodePart].
func DecodePart(data []byte) (events.Value, error) { return decode("part", data, codeValue) }

// codeValue gives a value the msgpack type of the same kind.
func codeValue(c *codec, v *events.Value) {
	if c.reading {
		*v = c.readValue()
	} else {
		c.writeValue(*v)
	}
}

func (c *codec) writeValue(v events.Value) {
	switch v.Kind() {
	case events.KindNil:
		_ = c.enc.EncodeNil()
	case events.KindBool:
		_ = c.enc.EncodeBool(v.Bool())
	case events.KindInt:
		_ = c.enc.EncodeInt(v.Int())
	case events.KindFloat:
		_ = c.enc.EncodeFloat64(v.Float())
	case events.KindString:
		_ = c.enc.EncodeString(v.Text())
	case events.KindList:
		for i := range c.array(v.Len()) {
			c.writeValue(v.Index(i))
		}
	case events.KindMap:
		c.writeObject(v)
	}
}

func (c *codec) writeObject(v events.Value) {
	_ = c.enc.EncodeMapLen(v.Len())
	for name, member := range v.Fields() {
		c.string(&name)
		c.writeValue(member)
	}
}

func (c *codec) readValue() events.Value {
	switch code := read(c, (*msgpack.Decoder).PeekCode); {
	case c.err != nil:
		return events.Value{}
	case code == msgpcode.Nil:
		c.err = c.dec.DecodeNil()
		return events.Value{}
	case code == msgpcode.True || code == msgpcode.False:
		return events.Bool(read(c, (*msgpack.Decoder).DecodeBool))
	case code == msgpcode.Double:
		return events.Float(read(c, (*msgpack.Decoder).DecodeFloat64))
	case msgpcode.IsString(code):
		return events.String(read(c, (*msgpack.Decoder).DecodeString))
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		var items []events.Value
		codeList(c, &items, codeValue)
		return events.List(items...)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		members := map[string]events.Value{}
		for range c.count(read(c, (*msgpack.Decoder).DecodeMapLen)) {
			name := read(c, (*msgpack.Decoder).DecodeString)
			members[name] = c.readValue()
		}
		return events.Map(members)
	default:
		return events.Int(read(c, (*msgpack.Decoder).DecodeInt64))
	}
}
