package declared

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
)

// A form is a schema laid out for checking JSON text in place. A general validator would first
// decode each event into maps.
type form struct {
	schema *jsonschema.Schema
	// kinds has a bit for each [events.Kind] that a value may be.
	kinds uint8
	// items is the form of a list's items, or of a map's values.
	items *form
	// fields are a struct's, in the order of its Go type.
	fields []field
	byName map[string]int
}

type field struct {
	*form
	name     string
	required bool
}

var kindsOf = map[string]uint8{
	null: 1 << events.KindNil, boolean: 1 << events.KindBool, integer: 1 << events.KindInt, number: 1<<events.KindInt | 1<<events.KindFloat,
	text: 1 << events.KindString, array: 1 << events.KindList, object: 1 << events.KindMap,
}

func newForm(s *jsonschema.Schema) *form {
	f := &form{schema: s, kinds: kindsOf[s.Type]}
	for _, name := range s.Types {
		f.kinds |= kindsOf[name]
	}
	switch {
	case s.Items != nil:
		f.items = newForm(s.Items)
	case s.AdditionalProperties != nil:
		f.items = newForm(s.AdditionalProperties)
	case f.allows(events.KindMap) && !f.allows(events.KindList):
		f.byName = map[string]int{}
		for i, name := range s.PropertyOrder {
			f.byName[name] = i
			f.fields = append(f.fields, field{newForm(s.Properties[name]), name, slices.Contains(s.Required, name)})
		}
	}
	return f
}

func (f *form) allows(kind events.Kind) bool { return f.kinds&(1<<kind) != 0 }

// kind is the first that a value may be, other than null.
func (f *form) kind() events.Kind {
	for _, kind := range []events.Kind{events.KindString, events.KindFloat, events.KindInt, events.KindBool, events.KindList} {
		if f.allows(kind) {
			return kind
		}
	}
	return events.KindMap
}

// String says what a value must be, such as "an integer from 0 to 255".
func (f *form) String() string {
	switch s := f.schema; {
	case s.Maximum != nil:
		return fmt.Sprintf("%v from %.0f to %.0f", f.kind(), *s.Minimum, *s.Maximum)
	case s.Minimum != nil:
		return fmt.Sprintf("%v, %.0f or more", f.kind(), *s.Minimum)
	case s.MaxItems != nil:
		return fmt.Sprintf("%v of %d", f.kind(), *s.MaxItems)
	}
	return f.kind().String()
}

// member returns the form of an object's field, or says which name may have been meant.
func (f *form) member(name string) (*form, error) {
	if f.items != nil {
		return f.items, nil
	}
	if i, known := f.byName[name]; known {
		return f.fields[i].form, nil
	}
	names := f.schema.PropertyOrder
	switch nearest := Nearest(name, slices.Values(names)); {
	case nearest != "":
		return nil, badName(name, fmt.Sprintf("is not declared: did you mean %q?", nearest))
	case len(names) == 0:
		return nil, badName(name, "is not declared, and nor is any other")
	}
	return nil, badName(name, "is not declared: want one of "+strings.Join(names, ", "))
}

// A fieldError is a fault at a path such as loot[2].item.
type fieldError struct {
	path, fault string
	// ofName says that the field is undeclared or missing, whatever its value.
	ofName bool
}

func badName(name, fault string) error { return &fieldError{name, " " + fault, true} }

func (e *fieldError) Error() string { return fmt.Sprintf("field %.200q%s", e.path, e.fault) }

// IsAboutName reports whether err says that a name is undeclared or a field is missing, for which
// no made-up value can be to blame.
func IsAboutName(err error) bool {
	e, ok := errors.AsType[*fieldError](err)
	return ok && e.ofName || errors.As(err, new(*unknownName))
}

// under puts a field's name, or an index in brackets, at the front of an error's path.
func under(step string, err error) error {
	e, ok := errors.AsType[*fieldError](err)
	if !ok {
		return err
	}
	if e.path != "" && e.path[0] != '[' {
		step += "."
	}
	return &fieldError{step + e.path, e.fault, e.ofName}
}

// A policy says what becomes of a field that is not declared.
type policy bool

const (
	allowExtra  policy = false
	refuseExtra policy = true
)

// checkBody returns the first fault in an event's or a command's data, which must be valid JSON.
func (f *form) checkBody(body events.Body, extra policy) error {
	data := gjson.Parse(string(body))
	if !data.Exists() {
		data = gjson.Parse("{}")
	}
	return f.check(data, extra)
}

func (f *form) check(v gjson.Result, extra policy) error {
	kind, s := kindOf(v), f.schema
	switch {
	case !f.allows(kind), kind == events.KindInt && (s.Minimum != nil && v.Num < *s.Minimum || s.Maximum != nil && v.Num > *s.Maximum):
		return f.mismatch(v)
	case kind == events.KindMap && f.byName != nil:
		return f.checkFields(v, extra)
	case kind >= events.KindList && f.items != nil:
		return f.checkItems(v, extra)
	}
	return nil
}

func (f *form) mismatch(v gjson.Result) error {
	return &fieldError{fault: fmt.Sprintf(": want %v, got %.64s", f, v.Raw)}
}

func (f *form) checkItems(v gjson.Result, extra policy) (err error) {
	count := 0
	v.ForEach(func(key, item gjson.Result) bool {
		switch err = f.items.check(item, extra); {
		case err == nil:
			count++
		case v.IsArray():
			err = under("["+strconv.Itoa(count)+"]", err)
		default:
			err = under(key.Str, err)
		}
		return err == nil
	})
	if want := f.schema.MaxItems; err == nil && want != nil && count != *want {
		return f.mismatch(v)
	}
	return err
}

func (f *form) checkFields(v gjson.Result, extra policy) (err error) {
	var few [64]bool // keeps seen off the heap
	seen := few[:]
	if len(f.fields) > len(few) {
		seen = make([]bool, len(f.fields))
	}
	v.ForEach(func(key, value gjson.Result) bool {
		switch i, known := f.byName[key.Str]; {
		case !known && extra == refuseExtra:
			_, err = f.member(key.Str)
		case known && !seen[i]: // of two fields with one name, the first counts
			seen[i] = true
			if err = f.fields[i].check(value, extra); err != nil {
				err = under(key.Str, err)
			}
		}
		return err == nil
	})
	for i := 0; err == nil && i < len(f.fields); i++ {
		if f.fields[i].required && !seen[i] {
			err = badName(f.fields[i].name, "is missing")
		}
	}
	return err
}

func kindOf(v gjson.Result) events.Kind {
	switch {
	case v.Type == gjson.String:
		return events.KindString
	case v.Type == gjson.Number && v.Num == math.Trunc(v.Num):
		return events.KindInt
	case v.Type == gjson.Number:
		return events.KindFloat
	case v.Type == gjson.Null:
		return events.KindNil
	case v.IsBool():
		return events.KindBool
	case v.IsArray():
		return events.KindList
	}
	return events.KindMap
}

// complete gives an object the required fields that it lacks.
func (f *form) complete(v events.Value) events.Value {
	for _, field := range f.fields {
		if field.required && v.Get(field.name).IsNil() {
			v = v.With(field.name, field.example())
		}
	}
	return v
}

// example makes up a value. Its numbers are 1, since an amount of 0 would not count.
func (f *form) example() events.Value {
	switch f.kind() {
	case events.KindString:
		if f.schema.Format == "date-time" {
			return events.String("2030-01-01T12:00:00Z")
		}
		return events.String("")
	case events.KindInt, events.KindFloat:
		return events.Int(1)
	case events.KindBool:
		return events.Bool(false)
	case events.KindList:
		if length := f.schema.MinItems; length != nil {
			return events.List(slices.Repeat([]events.Value{f.items.example()}, *length)...)
		}
		return events.List()
	default:
		return f.complete(events.Map(nil))
	}
}
