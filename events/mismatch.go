package events

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// A mismatch says in JSON's words that a value is of the wrong kind. It goes to games, which do not know Go's types.
type mismatch struct{ cause *json.UnmarshalTypeError }

// withoutGoTypes rewords an error of encoding/json, if it is one that names a type.
func withoutGoTypes(err error) error {
	if cause, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return mismatch{cause}
	}
	return err
}

func (m mismatch) Unwrap() error { return m.cause }

func (m mismatch) Error() string {
	kinds := map[string]Kind{"bool": KindBool, "number": KindFloat, "string": KindString, "array": KindList, "object": KindMap}
	want := kindOfType(m.cause.Type).String()
	got, unfit := strings.CutPrefix(m.cause.Value, "number ")
	if kind, named := kinds[got]; named {
		got = kind.String()
	} else if unfit && !strings.Contains(got, ".") {
		want += " in range"
	}
	text := fmt.Sprintf("want %s, got %.64s", want, got)
	if m.cause.Field != "" {
		return fmt.Sprintf("field %.64q: %s", m.cause.Field, text)
	}
	return text
}

// kindOfType returns the kind of value that encoding/json reads into t.
func kindOfType(t reflect.Type) Kind {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind, zero := t.Kind(), reflect.Zero(t); {
	case kind == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return KindString
	case kind == reflect.Bool:
		return KindBool
	case zero.CanInt(), zero.CanUint():
		return KindInt
	case zero.CanFloat():
		return KindFloat
	case kind == reflect.Slice, kind == reflect.Array:
		return KindList
	}
	return KindMap
}
