package eval

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// Standard returns the signature of a function that this package answers itself.
func Standard(name string) (sig value.Signature, ok bool) {
	f, ok := standard[name]
	return f.Signature, ok
}

// Names lists the standard functions, in no order.
func Names() []string { return slices.Collect(maps.Keys(standard)) }

// Rolls reports whether name is a standard function that uses Env.Random.
func Rolls(name string) bool { return standard[name].rolls }

type function struct {
	value.Signature
	call  func(args []value.Value, env Env) (value.Value, error)
	rolls bool
}

var standard = map[string]function{
	"random":             rolling(0, func(r, _, _ float64) (float64, error) { return r, nil }),
	"random_range_float": rolling(2, func(r, low, high float64) (float64, error) { return low + float64(r*(high-low)), nil }),
	"random_range":       rolling(2, between),
	"dice":               rolling(1, func(r, sides, _ float64) (float64, error) { return between(r, 1, sides) }),

	"min":          numeric(2, math.Min),
	"max":          numeric(2, math.Max),
	"round":        numeric(1, func(n, _ float64) float64 { return math.RoundToEven(n) }),
	"round_places": numeric(2, roundPlaces),
	"floor":        numeric(1, func(n, _ float64) float64 { return math.Floor(n) }),
	"ceil":         numeric(1, func(n, _ float64) float64 { return math.Ceil(n) }),
	"inc":          numeric(1, func(n, _ float64) float64 { return math.Floor(n) + 1 }),
	"dec":          numeric(1, func(n, _ float64) float64 { return math.Ceil(n) - 1 }),
	"int":          numeric(1, func(n, _ float64) float64 { return math.Trunc(n) }),
	"decimal":      numeric(1, func(n, _ float64) float64 { return n - math.Trunc(n) }),

	"string":           converting(value.Any, value.String, toString),
	"format_invariant": converting(value.Number, value.String, toString),
	"number":           converting(value.Any, value.Number, toNumber),
	"bool":             converting(value.Any, value.Bool, toBool),
	"format":           {Signature: value.Signature{Params: []value.Kind{value.String, value.Any}, Result: value.String}, call: format},
}

func overNumbers(count int) value.Signature {
	return value.Signature{Params: slices.Repeat([]value.Kind{value.Number}, count), Result: value.Number}
}

// numbers returns the first two arguments, with 0 for one that is not there.
func numbers(args []value.Value) (a, b float64) {
	var n [2]float64
	for i, arg := range args {
		n[i] = value.Rounded(arg.Num)
	}
	return n[0], n[1]
}

func numeric(count int, f func(a, b float64) float64) function {
	return function{Signature: overNumbers(count), call: func(args []value.Value, _ Env) (value.Value, error) {
		return value.OfNumber(f(numbers(args))), nil
	}}
}

func rolling(count int, f func(random, a, b float64) (float64, error)) function {
	return function{Signature: overNumbers(count), rolls: true, call: func(args []value.Value, env Env) (value.Value, error) {
		a, b := numbers(args)
		n, err := f(env.Random(), a, b)
		return value.OfNumber(n), err
	}}
}

func converting(from, to value.Kind, f func(value.Value) (value.Value, error)) function {
	return function{
		Signature: value.Signature{Params: []value.Kind{from}, Result: to},
		call:      func(args []value.Value, _ Env) (value.Value, error) { return f(args[0]) },
	}
}

// between picks a whole number from low to high, both included.
func between(random, low, high float64) (float64, error) {
	first, last := math.Ceil(low), math.Floor(high)
	if first > last {
		return 0, fmt.Errorf("there is no whole number from %v to %v", low, high)
	}
	return first + math.Floor(random*(last-first+1)), nil
}

func roundPlaces(n, places float64) float64 {
	scale := math.Pow10(int(max(-15, min(places, 15))))
	return math.RoundToEven(n*scale) / scale
}

func toString(v value.Value) (value.Value, error) { return value.OfString(v.String()), nil }

func toNumber(v value.Value) (value.Value, error) {
	switch {
	case v.Kind == value.String:
		n, err := strconv.ParseFloat(strings.TrimSpace(v.Str), 64)
		if err != nil {
			return v, fmt.Errorf("%.40q is not a number", v.Str)
		}
		return value.OfNumber(n), nil
	case v.Bool:
		return value.OfNumber(1), nil
	}
	return value.OfNumber(v.Num), nil
}

func toBool(v value.Value) (value.Value, error) {
	if v.Kind != value.String {
		return value.OfBool(v.Bool || v.Num != 0), nil
	}
	word := strings.ToLower(strings.TrimSpace(v.Str))
	if word != "true" && word != "false" {
		return v, fmt.Errorf("%.40q is neither true nor false", v.Str)
	}
	return value.OfBool(word == "true"), nil
}
