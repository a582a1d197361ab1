package events

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// MarshalJSON writes v with sorted keys.
func (v Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

// UnmarshalJSON reads any JSON value, keeping all 64 bits of integers.
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	s := string(text)
	if depth, _ := outline(s); depth > MaxDepth {
		return errTooDeep
	}
	if !gjson.Valid(s) {
		return errors.New("not valid JSON")
	}
	*v, err = fromJSON(gjson.Parse(s))
	return err
}

func (v Value) appendJSON(b []byte) []byte {
	switch v.Kind() {
	case KindBool:
		return strconv.AppendBool(b, v.Bool())
	case KindInt:
		return strconv.AppendInt(b, v.Int(), 10)
	case KindFloat:
		return v.appendFloat(b)
	case KindString:
		return gjson.AppendJSONString(b, v.Text())
	case KindList:
		b = append(b, '[')
		for i, item := range v.list() {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendJSON(b)
		}
		return append(b, ']')
	case KindMap:
		b = append(b, '{')
		for i, f := range v.fields() {
			if i > 0 {
				b = append(b, ',')
			}
			b = f.value.appendJSON(append(gjson.AppendJSONString(b, f.name), ':'))
		}
		return append(b, '}')
	default:
		return append(b, "null"...)
	}
}

// appendFloat writes a number in the range of a uint64 in plain digits, so that it can
// be read as one.
func (v Value) appendFloat(b []byte) []byte {
	switch digits, wide := v.ref.(wideInt); {
	case wide:
		return append(b, digits...)
	case v.Float() == 1<<63:
		return strconv.AppendUint(b, 1<<63, 10)
	case v.Float() > 1<<63 && v.Float() < 1<<64:
		return strconv.AppendFloat(b, v.Float(), 'f', -1, 64)
	}
	return strconv.AppendFloat(b, v.Float(), 'g', -1, 64)
}

// fromJSON copies strings, so that a saved field does not keep its whole event in memory.
func fromJSON(r gjson.Result) (v Value, err error) {
	switch {
	case r.IsBool():
		return Bool(r.Bool()), nil
	case r.Type == gjson.Number:
		return fromNumber(r)
	case r.Type == gjson.String:
		return String(strings.Clone(r.Str)), nil
	case r.IsArray():
		return fromArray(r)
	case r.IsObject():
		return fromObject(r)
	}
	return Value{}, nil
}

func fromArray(r gjson.Result) (Value, error) {
	var list []Value
	for item := range r.Values() {
		v, err := fromJSON(item)
		if err != nil {
			return Value{}, err
		}
		list = append(list, v)
	}
	return Value{ref: list}, nil
}

func fromObject(r gjson.Result) (Value, error) {
	var fields []field
	for name, member := range r.All() {
		v, err := fromJSON(member)
		if err != nil {
			return Value{}, err
		}
		fields = append(fields, field{strings.Clone(name.Str), v})
	}
	return object(fields), nil
}

func fromNumber(r gjson.Result) (Value, error) {
	size := math.Abs(r.Num)
	if math.IsInf(size, 0) {
		return Value{}, fmt.Errorf("the number %.32s is too large", r.Raw)
	}
	if size < 1<<53 {
		return Float(r.Num), nil
	}
	// At this size a float64 drops bits that an int64 keeps, so the text is read exactly.
	if size <= 1<<63 {
		if exact, _, err := big.ParseFloat(r.Raw, 10, 128, big.ToNearestEven); err == nil {
			if n, accuracy := exact.Int64(); accuracy == big.Exact {
				return Int(n), nil
			}
		}
	}
	if strings.ContainsAny(r.Raw, ".eE") || spellsFloat(r.Raw, r.Num) {
		return Float(r.Num), nil
	}
	return Value{num: math.Float64bits(r.Num), ref: wideInt(strings.Clone(r.Raw))}, nil
}

// spellsFloat reports whether plain digits stand for f with nothing lost. JSON encoders
// write a float below 1e21 as its shortest digits, padded with zeros. Its exact digits
// count too, except where they may be a uint64 that would be written back as another.
func spellsFloat(digits string, f float64) bool {
	return digits == strconv.FormatFloat(f, 'f', -1, 64) ||
		(f <= 1<<63 || f >= 1<<64) && digits == strconv.FormatFloat(f, 'f', 0, 64)
}
