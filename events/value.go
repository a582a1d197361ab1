package events

import (
	"iter"
	"math"
	"slices"
	"strings"
)

// A Kind is one of the closed set of types that a [Value] can hold.
type Kind uint8

// The kinds of value.
const (
	KindNil Kind = iota
	KindBool
	KindInt
	KindFloat
	KindString
	KindList
	KindMap
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "an integer", "a number", "a string", "a list", "an object"}[k]
}

// A Value is immutable data in normal form, so it reads the same before and
// after a restart. A whole number that fits an int64 is always KindInt: 10,
// 10.0 and 1e1 are one value. The zero Value is nil. Compare with Equal.
type Value struct {
	_   [0]func() // == would panic on lists and maps
	num uint64
	// ref is a string, []Value, []field or wideInt, or the Kind of num.
	ref any
}

// A wideInt is the text of an integer that neither an int64 nor a float64 holds. It is
// of KindFloat, with the nearest float in num. It is compared, read and sent exactly,
// but saved records have no form for it, so [Value.Validate] refuses it.
type wideInt string

// A field is one member of an object, which is a slice of them sorted by name. Most objects have only a few,
// for which a Go map would take several times the memory, and need sorting at every save.
type field struct {
	name  string
	value Value
}

func byName(a, b field) int { return strings.Compare(a.name, b.name) }

// object makes a Value of fields, which the caller must not use again. Of two with one name, the first counts.
func object(fields []field) Value {
	slices.SortStableFunc(fields, byName)
	return Value{ref: slices.CompactFunc(fields, func(a, b field) bool { return a.name == b.name })}
}

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return Value{num: 1, ref: KindBool}
	}
	return Value{ref: KindBool}
}

// Int returns n as a Value.
func Int(n int64) Value { return Value{num: uint64(n), ref: KindInt} }

// Float returns f as a Value. NaN and the infinities have no JSON form, and
// are refused when the value is stored or sent.
func Float(f float64) Value {
	if f == math.Trunc(f) && f >= -1<<63 && f < 1<<63 {
		return Int(int64(f))
	}
	return Value{num: math.Float64bits(f), ref: KindFloat}
}

// String returns s as a Value.
func String(s string) Value { return Value{ref: s} }

// List returns a list of a copy of items.
func List(items ...Value) Value { return Value{ref: slices.Clone(items)} }

// Map returns an object of a copy of fields.
func Map(fields map[string]Value) Value {
	list := slices.Grow([]field(nil), len(fields))
	for name, v := range fields {
		list = append(list, field{name, v})
	}
	return object(list)
}

// With returns a copy of an object with one field set, or removed if to is nil. Anything
// but an object counts as an empty one.
func (v Value) With(name string, to Value) Value {
	fields := v.fields()
	i, found := v.find(name)
	before, after := fields[:i], fields[i:]
	if found {
		after = after[1:]
	}
	changed := append(make([]field, 0, len(before)+1+len(after)), before...)
	if !to.IsNil() {
		changed = append(changed, field{name, to})
	}
	return Value{ref: append(changed, after...)}
}

// Kind returns what v holds.
func (v Value) Kind() Kind {
	switch ref := v.ref.(type) {
	case Kind:
		return ref
	case string:
		return KindString
	case wideInt:
		return KindFloat
	case []Value:
		return KindList
	case []field:
		return KindMap
	}
	return KindNil
}

// IsNil reports whether v is the zero Value.
func (v Value) IsNil() bool { return v.ref == nil }

// Bool reports whether v is true. Like the other accessors it gives the zero
// result for another kind; [As] gives an error instead.
func (v Value) Bool() bool { return v.Kind() == KindBool && v.num == 1 }

// Int returns the integer that v holds.
func (v Value) Int() int64 {
	if v.Kind() != KindInt {
		return 0
	}
	return int64(v.num)
}

// Float returns the number that v holds, whole or not.
func (v Value) Float() float64 {
	if v.Kind() == KindFloat {
		return math.Float64frombits(v.num)
	}
	return float64(v.Int())
}

// Text returns the string that v holds.
func (v Value) Text() string {
	s, _ := v.ref.(string)
	return s
}

// Len returns the number of items in a list, or of fields in an object.
func (v Value) Len() int { return len(v.list()) + len(v.fields()) }

// Index returns a list's item, or nil outside the list.
func (v Value) Index(i int) Value {
	if list := v.list(); 0 <= i && i < len(list) {
		return list[i]
	}
	return Value{}
}

// Items yields a list's items in order.
func (v Value) Items() iter.Seq[Value] { return slices.Values(v.list()) }

// Get returns an object's field, or nil if there is none.
func (v Value) Get(name string) Value {
	if i, found := v.find(name); found {
		return v.fields()[i].value
	}
	return Value{}
}

func (v Value) find(name string) (int, bool) {
	return slices.BinarySearchFunc(v.fields(), field{name: name}, byName)
}

// Fields yields an object's fields, sorted by name.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, f := range v.fields() {
			if !yield(f.name, f.value) {
				return
			}
		}
	}
}

// Equal reports whether v and w hold the same data.
func (v Value) Equal(w Value) bool {
	switch kind := v.Kind(); {
	case kind != w.Kind():
		return false
	case kind == KindList:
		return slices.EqualFunc(v.list(), w.list(), Value.Equal)
	case kind == KindMap:
		return slices.EqualFunc(v.fields(), w.fields(), func(a, b field) bool { return a.name == b.name && a.value.Equal(b.value) })
	}
	return v.num == w.num && v.ref == w.ref
}

// String returns v as JSON.
func (v Value) String() string { return string(v.appendJSON(nil)) }

func (v Value) list() []Value {
	list, _ := v.ref.([]Value)
	return list
}

func (v Value) fields() []field {
	fields, _ := v.ref.([]field)
	return fields
}
