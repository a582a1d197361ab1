package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"
)

var (
	errTooDeep  = fmt.Errorf("data is nested deeper than %d", MaxDepth)
	errTooLarge = fmt.Errorf("data is over the limit of %d bytes", MaxBodyBytes)
)

// ValueOf puts a Go value in normal form. A time.Duration becomes its
// nanoseconds and a time.Time its RFC 3339 text in UTC. Structs and other
// types go by their JSON form, so only exported fields are kept. It refuses
// what JSON cannot carry, an integer that would be rounded, and data past the limits.
func ValueOf(x any) (Value, error) {
	v, err := convert(x, 0)
	if err != nil {
		return Value{}, err
	}
	return v, v.Validate()
}

func convert(x any, depth int) (Value, error) {
	switch x := x.(type) {
	case nil:
		return Value{}, nil
	case Value:
		return x, nil
	case bool:
		return Bool(x), nil
	case int:
		return Int(int64(x)), nil
	case int64:
		return Int(x), nil
	case uint64:
		if x <= math.MaxInt64 {
			return Int(int64(x)), nil
		}
	case float64:
		return Float(x), nil
	case string:
		return String(x), nil
	case Owner:
		return String(string(x)), nil
	case time.Duration:
		return Int(int64(x)), nil
	case time.Time:
		return String(x.UTC().Format(time.RFC3339Nano)), nil
	case Data:
		return convertFields(x, depth)
	}
	var v Value
	text, err := json.Marshal(x)
	if err == nil {
		err = v.UnmarshalJSON(text)
	}
	return v, err
}

func convertFields(data Data, depth int) (Value, error) {
	if depth == MaxDepth { // This also ends a Data that holds itself.
		return Value{}, errTooDeep
	}
	fields := make([]field, 0, len(data))
	for name, x := range data {
		v, err := convert(x, depth+1)
		if err != nil {
			return Value{}, fmt.Errorf("field %q: %w", name, err)
		}
		fields = append(fields, field{name, v})
	}
	return object(fields), nil
}

// Validate reports why v cannot be stored: it is past the limits, or holds
// something that JSON cannot carry or an integer that would be rounded.
func (v Value) Validate() error { return v.measure(0, &allowance{room: MaxBodyBytes}) }

// An allowance is what a value may still hold.
type allowance struct {
	room int
	// wideInts is set for a value that is to be text, which holds any integer.
	wideInts bool
}

// measure subtracts v's size from left.room, and stops as soon as that runs out. It counts no more than the
// JSON form needs, so what arrived in one event always fits.
func (v Value) measure(depth int, left *allowance) error {
	if left.room -= 1 + len(v.Text()); left.room < 0 {
		return errTooLarge
	}
	if digits, wide := v.ref.(wideInt); wide && !left.wideInts {
		return fmt.Errorf("%.64s does not fit a signed 64-bit integer: use a string", digits)
	}
	switch kind := v.Kind(); {
	case kind == KindFloat && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return fmt.Errorf("%v is not a finite number", v.Float())
	case kind == KindString && !utf8.ValidString(v.Text()):
		return errors.New("a string is not UTF-8")
	case kind < KindList:
		return nil
	case depth == MaxDepth:
		return errTooDeep
	}
	for _, item := range v.list() {
		if err := item.measure(depth+1, left); err != nil {
			return err
		}
	}
	for _, f := range v.fields() {
		if err := errors.Join(String(f.name).measure(depth, left), f.value.measure(depth+1, left)); err != nil {
			return err
		}
	}
	return nil
}

// As returns v as a T, undoing [ValueOf]. The result shares nothing mutable
// with v. Numbers go into interfaces as [Unmarshal] has it.
func As[T any](v Value) (T, error) {
	var t T
	want := v.Kind()
	switch p := any(&t).(type) {
	case *Value:
		*p = v
	case *bool:
		*p, want = v.Bool(), KindBool
	case *int:
		*p, want = int(v.Int()), KindInt
	case *int64:
		*p, want = v.Int(), KindInt
	case *time.Duration:
		*p, want = time.Duration(v.Int()), KindInt
	case *string:
		*p, want = v.Text(), KindString
	case *float64:
		if *p = v.Float(); want != KindInt {
			want = KindFloat
		}
	default:
		return throughJSON[T](v)
	}
	if want != v.Kind() {
		return t, fmt.Errorf("want %v, got %.64s", want, v)
	}
	return t, nil
}

// Any returns v as plain Go values: nil, bool, int64, float64, string, []any and map[string]any.
// If override is not nil, it is asked first about v and each value in it, and a result that is
// not nil is used instead.
func (v Value) Any(override func(Value) any) any {
	if override != nil {
		if x := override(v); x != nil {
			return x
		}
	}
	switch v.Kind() {
	case KindBool:
		return v.Bool()
	case KindInt:
		return v.Int()
	case KindFloat:
		return v.Float()
	case KindList:
		items := make([]any, v.Len())
		for i, item := range v.list() {
			items[i] = item.Any(override)
		}
		return items
	case KindMap:
		fields := make(map[string]any, v.Len())
		for _, f := range v.fields() {
			fields[f.name] = f.value.Any(override)
		}
		return fields
	}
	return v.ref // It is a string or nil.
}

// throughJSON is apart from As so that As keeps its result off the heap.
func throughJSON[T any](v Value) (T, error) {
	var t T
	if err := Unmarshal(v.appendJSON(nil), &t); err != nil {
		return t, withoutGoTypes(err)
	}
	return t, nil
}
