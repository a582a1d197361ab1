// Package value holds the values that a Yarn script computes with.
package value

import (
	"math"
	"strconv"
)

// Kind is the type of a value. A case of an enum is held as its raw number or string.
type Kind uint8

// The kinds. Any is only for a function's parameter that takes every kind, and None for the result of one that returns nothing.
const (
	None Kind = iota
	Number
	String
	Bool
	Any
)

func (k Kind) String() string {
	return [...]string{"nothing", "number", "string", "bool", "any"}[k]
}

// Value is a number, a string or a bool. Only the field of its kind is set, so == compares two values.
type Value struct {
	Kind Kind
	Bool bool
	Num  float64
	Str  string
}

// OfNumber returns n as a Value.
func OfNumber(n float64) Value { return Value{Kind: Number, Num: n} }

// OfString returns s as a Value.
func OfString(s string) Value { return Value{Kind: String, Str: s} }

// OfBool returns b as a Value.
func OfBool(b bool) Value { return Value{Kind: Bool, Bool: b} }

// String is the value as a line shows it.
func (v Value) String() string {
	switch {
	case v.Kind == Number && v.Num == 0:
		return "0" // never -0
	case v.Kind == Number:
		return strconv.FormatFloat(Rounded(v.Num), 'f', -1, 64)
	case v.Kind == Bool && v.Bool:
		return "True"
	case v.Kind == Bool:
		return "False"
	}
	return v.Str
}

// Rounded is n as scripts show and compare it. Yarn computes with 32 bits, so writers expect 0.1 + 0.2 to be 0.3.
// A large number keeps its whole part and three decimals, because Go code shares it and may count past what 32 bits hold.
func Rounded(n float64) float64 {
	if n == math.Trunc(n) {
		return n
	}
	digits := strconv.FormatFloat(n, 'f', 3, 64)
	if math.Abs(n) < 1e5 {
		digits = strconv.FormatFloat(n, 'g', -1, 32)
	}
	n, _ = strconv.ParseFloat(digits, 64)
	return n
}

// Signature gives the types of a function.
type Signature struct {
	Params []Kind
	// Variadic lets the last parameter be given any number of times, or not at all.
	Variadic bool
	Result   Kind
}
