package dialog

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"text/template"

	"github.com/throughline-engine/throughline/events"
)

// This file fills a text in with a line's arguments. A saved number is only a number, so
// 2.0 comes back as 2. A template therefore prints and compares all numbers alike.

// A filler fills in one form of a text. Arguments are only ever its data.
type filler func(args any) (string, error)

func compileText(text, leftDelim, rightDelim string) (filler, error) {
	if leftDelim == "" && !strings.Contains(text, "{{") {
		return func(any) (string, error) { return text, nil }, nil
	}
	// An unknown argument is an error, so that another language is tried.
	t, err := template.New("").Delims(leftDelim, rightDelim).Option("missingkey=error").Funcs(comparisons).Parse(text)
	if err != nil {
		return nil, err
	}
	return func(args any) (string, error) {
		var out strings.Builder
		err := t.Execute(&out, args)
		return out.String(), err
	}, nil
}

// The types of arguments. Each keeps its kind, by which a template's if and index go.
type (
	integer int64
	decimal float64
	// digits is a whole number beyond an int64.
	digits string
	// null prints as nothing.
	null string
)

// templateArg is for [events.Value.Any].
func templateArg(v events.Value) any {
	switch {
	case v.IsNil():
		return null("")
	case v.Kind() == events.KindInt:
		return integer(v.Int())
	case v.Kind() != events.KindFloat:
		return nil
	case !strings.ContainsAny(v.String(), ".e"):
		return digits(v.String())
	}
	return decimal(v.Float())
}

func (null) Format(fmt.State, rune) {}

func (n integer) Format(to fmt.State, verb rune) {
	digits(strconv.FormatInt(int64(n), 10)).Format(to, verb)
}

func (n digits) Format(to fmt.State, verb rune) {
	whole, _ := new(big.Int).SetString(string(n), 10)
	formatNumber(to, verb, string(n), whole, new(big.Float).SetInt(whole))
}

func (n decimal) Format(to fmt.State, verb rune) {
	whole, _ := new(big.Int).SetString(strconv.FormatFloat(math.Round(float64(n)), 'f', -1, 64), 10)
	formatNumber(to, verb, strconv.FormatFloat(float64(n), 'f', -1, 64), whole, big.NewFloat(float64(n)))
}

// formatNumber prints whichever of a number's three forms suits the verb.
func formatNumber(to fmt.State, verb rune, plain string, whole *big.Int, exact *big.Float) {
	switch {
	case strings.ContainsRune("eEfFgG", verb):
		exact.Format(to, verb)
	case strings.ContainsRune("bdoOxX", verb), verb == 'v' && whole.String() == plain:
		whole.Format(to, verb)
	case verb == 'c':
		_, _ = fmt.Fprintf(to, fmt.FormatString(to, verb), whole.Int64()) // the template writes to memory
	default:
		_, _ = fmt.Fprintf(to, fmt.FormatString(to, verb), plain)
	}
}

// comparisons replace the built-in ones, which refuse to compare 2 with 2.5.
var comparisons = template.FuncMap{
	"eq": equalsAny,
	"ne": func(a, b any) (bool, error) { equal, err := equalsAny(a, b); return !equal, err },
	"lt": func(a, b any) (bool, error) { order, err := compareArgs(a, b); return order < 0, err },
	"le": func(a, b any) (bool, error) { order, err := compareArgs(a, b); return order <= 0, err },
	"gt": func(a, b any) (bool, error) { order, err := compareArgs(a, b); return order > 0, err },
	"ge": func(a, b any) (bool, error) { order, err := compareArgs(a, b); return order >= 0, err },
}

func equalsAny(a any, others ...any) (bool, error) {
	for _, b := range others {
		if _, isBool := a.(bool); isBool || a == nil || b == nil {
			if a == b {
				return true, nil
			}
		} else if order, err := compareArgs(a, b); err != nil || order == 0 {
			return err == nil, err
		}
	}
	return false, nil
}

func compareArgs(a, b any) (int, error) {
	x, y := exactNumber(a), exactNumber(b)
	s, t := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case x != nil && y != nil:
		return x.Cmp(y), nil
	case s.Kind() == reflect.String && t.Kind() == reflect.String:
		return strings.Compare(s.String(), t.String()), nil
	}
	return 0, errors.New("can compare only two numbers or two texts")
}

// exactNumber returns nil for anything but a number.
func exactNumber(arg any) *big.Rat {
	if n, ok := arg.(digits); ok {
		exact, _ := new(big.Rat).SetString(string(n))
		return exact
	}
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return new(big.Rat).SetInt64(v.Int())
	case v.CanFloat():
		return new(big.Rat).SetFloat64(v.Float())
	}
	return nil
}
