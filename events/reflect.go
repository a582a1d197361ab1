package events

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/tidwall/gjson"
)

// CheckSaved reports a struct in x, at any depth, that holds data and yet would be
// saved as {}, because none of its fields is exported. A type that marshals itself
// passes, and so does one whose fields are tagged `json:"-"` to say that they are not state.
func CheckSaved(x any) error {
	check := typeCheck{}
	err := check.of(reflect.TypeOf(x), false)
	eachInterface(reflect.ValueOf(x), func(held any) any {
		if err == nil {
			err = check.of(reflect.TypeOf(held), false)
		}
		return nil
	})
	return err
}

// A typeCheck holds the types that it has been through, since they may be recursive.
type typeCheck map[typeUse]bool

type typeUse struct {
	typ         reflect.Type
	addressable bool
}

// of needs to know whether the value is addressable, since encoding/json calls a
// method with a pointer receiver only then.
func (seen typeCheck) of(t reflect.Type, addressable bool) error {
	use := typeUse{t, addressable}
	if t == nil || seen[use] || marshalsItself(t) || addressable && marshalsItself(reflect.PointerTo(t)) {
		return nil
	}
	seen[use] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return seen.of(t.Elem(), true)
	case reflect.Array:
		return seen.of(t.Elem(), addressable)
	case reflect.Map:
		return seen.of(t.Elem(), false)
	case reflect.Struct:
		return seen.fields(t, addressable)
	default:
		return nil
	}
}

func (seen typeCheck) fields(t reflect.Type, addressable bool) error {
	saves, lost := false, ""
	for _, f := range reflect.VisibleFields(t) {
		switch {
		case isEmbeddedStruct(f) || !isReached(t, f):
		case f.IsExported():
			saves = true
			if err := seen.of(f.Type, addressable); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		case lost == "" && holdsData(f):
			lost = f.Name
		}
	}
	switch {
	case saves || lost == "":
		return nil
	case marshalsItself(reflect.PointerTo(t)):
		return fmt.Errorf("%v saves nothing, since only a pointer to it marshals itself: use *%v", t, t)
	}
	return fmt.Errorf("%v saves nothing, since it has no exported field: export %s, or tag it `json:\"-\"` if it is not state", t, lost)
}

// isReached reports whether a field may be state: neither it nor a struct that it is
// promoted from is tagged "-" or is a lock.
func isReached(t reflect.Type, f reflect.StructField) bool {
	for i := range f.Index {
		if on := t.FieldByIndex(f.Index[:i+1]); on.Tag.Get("json") == "-" || on.Type.PkgPath() == "sync" {
			return false
		}
	}
	return true
}

func holdsData(f reflect.StructField) bool {
	kind := f.Type.Kind()
	return f.Name != "_" && f.Type.Size() > 0 && kind != reflect.Func && kind != reflect.Chan
}

func isEmbeddedStruct(f reflect.StructField) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return f.Anonymous && t.Kind() == reflect.Struct
}

func marshalsItself(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// eachInterface calls visit with what each interface in v holds, going by the fields
// that encoding/json does. A result that is not nil takes the place of what was held.
func eachInterface(v reflect.Value, visit func(held any) any) {
	w := walker{visit: visit, seen: map[reference]bool{}}
	w.walk(v)
}

type walker struct {
	visit func(held any) any
	// seen ends the walk of a value that holds itself.
	seen     map[reference]bool
	replaced int
}

type reference struct {
	typ     reflect.Type
	address uintptr
}

func (w *walker) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() {
			return
		}
		if other := w.visit(v.Interface()); other != nil && v.CanSet() && v.NumMethod() == 0 {
			v.Set(reflect.ValueOf(other))
			w.replaced++
		}
		w.walk(v.Elem())
	case reflect.Pointer:
		if w.isNew(v) {
			w.walk(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Array || w.isNew(v) {
			for i := range v.Len() {
				w.walk(v.Index(i))
			}
		}
	case reflect.Map:
		if w.isNew(v) {
			w.walkMap(v)
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if (f.IsExported() || isEmbeddedStruct(f)) && f.Tag.Get("json") != "-" {
				w.walk(field)
			}
		}
	default:
	}
}

// walkMap goes through copies, since a map's values cannot be set in place.
func (w *walker) walkMap(m reflect.Value) {
	for key, value := range m.Seq2() {
		item, before := reflect.New(value.Type()).Elem(), w.replaced
		item.Set(value)
		if w.walk(item); w.replaced > before {
			m.SetMapIndex(key, item)
		}
	}
}

func (w *walker) isNew(v reflect.Value) bool {
	r := reference{v.Type(), v.Pointer()}
	seen := w.seen[r]
	w.seen[r] = true
	return !seen
}

// Unmarshal is [json.Unmarshal] that rounds no integer. A number read into an
// interface is a float64, as there, unless it is an integer beyond ±2^53. That is an
// int64, or else a uint64 or a [json.Number], whichever first holds it.
func Unmarshal(text []byte, into any) error {
	if !hasLongNumber(text) || !json.Valid(text) {
		return json.Unmarshal(text, into)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	eachInterface(reflect.ValueOf(into), func(held any) any {
		if n, ok := held.(json.Number); ok {
			return goNumber(n)
		}
		return nil
	})
	return err
}

// hasLongNumber reports whether text has as many digits in a row as 2^53 has.
func hasLongNumber(text []byte) bool {
	digits := 0
	for _, c := range text {
		if digits++; c < '0' || c > '9' {
			digits = 0
		} else if digits == 16 {
			return true
		}
	}
	return false
}

func goNumber(n json.Number) any {
	if u, err := strconv.ParseUint(string(n), 10, 64); err == nil && u > math.MaxInt64 {
		return u
	}
	v, err := fromNumber(gjson.Parse(string(n)))
	switch _, wide := v.ref.(wideInt); {
	case err != nil || wide:
		return n
	case v.Int() > 1<<53 || v.Int() < -1<<53:
		return v.Int()
	}
	return v.Float()
}
