package events

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Body is the data of an event or a command: the text of a JSON object, or
// empty for none. It stays text so that only the fields read are decoded.
type Body string

// Data is a Body as a definition writes it. Its members may be anything that
// [ValueOf] accepts.
type Data map[string]any

// Body encodes d with sorted keys, and refuses what could not be sent.
func (d Data) Body() (Body, error) {
	if len(d) == 0 {
		return "", nil
	}
	v, err := convertFields(d, 0)
	if err == nil {
		err = v.measure(0, &allowance{room: MaxBodyBytes, wideInts: true})
	}
	if err != nil {
		return "", err
	}
	// measure counts no escapes, so only the text shows whether it fits.
	text := v.appendJSON(nil)
	if len(text) > MaxBodyBytes {
		return "", errTooLarge
	}
	return Body(text), nil
}

// Validate reports why b is not a JSON object within the limits.
func (b Body) Validate() error {
	if len(b) > MaxBodyBytes {
		return fmt.Errorf("data is %d bytes, over the limit of %d", len(b), MaxBodyBytes)
	}
	text := strings.TrimLeft(string(b), " \t\r\n")
	if text == "" {
		return nil
	}
	// Depth comes first because the JSON check recurses.
	depth, exponent := outline(text)
	switch {
	case text[0] != '{':
		return errors.New("data is not a JSON object")
	case depth > MaxDepth:
		return errTooDeep
	case !gjson.Valid(text):
		return errors.New("data is not valid JSON")
	case !utf8.ValidString(text):
		return errors.New("data is not UTF-8")
	case exponent:
		_, err := fromJSON(gjson.Parse(text))
		return err
	}
	return nil
}

// outline returns the deepest nesting of a JSON text, and whether it holds a
// number that might overflow: one with an exponent or hundreds of digits.
func outline(text string) (deepest int, large bool) {
	depth, digits := 0, 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if '0' <= c && c <= '9' {
			digits++
			large = large || digits > 300
			continue
		}
		switch c {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case 'e', 'E':
			large = large || digits > 0
		}
		digits = 0
	}
	return deepest, large
}

// Get returns a top-level field, or nil if there is none. Of two fields with
// one name the first counts.
func (b Body) Get(field string) Value {
	v, _ := fromJSON(b.find(field)) // Validate refuses the numbers that fail here
	return v
}

// Is reports whether a top-level field equals want. It does not allocate for
// plain strings and numbers.
func (b Body) Is(field string, want Value) bool {
	found := b.find(field)
	if found.Type == gjson.String {
		s, ok := want.ref.(string)
		return ok && s == found.Str
	}
	got, err := fromJSON(found)
	return err == nil && got.Equal(want)
}

// Value returns the whole object as a map.
func (b Body) Value() Value {
	v, _ := fromJSON(gjson.Parse(string(b))) // as in Get
	if v.IsNil() {
		return Map(nil)
	}
	return v
}

func (b Body) find(field string) gjson.Result {
	return gjson.Get(string(b), gjson.Escape(field))
}

// Field returns a field that must be present and of type T.
func Field[T any](b Body, name string) (T, error) {
	var zero T
	if b.find(name).Type == gjson.Null {
		return zero, fmt.Errorf("field %q is missing", name)
	}
	return FieldOr(b, name, zero)
}

// FieldOr returns a field of type T, or fallback if it is absent or null.
func FieldOr[T any](b Body, name string, fallback T) (T, error) {
	v := b.Get(name)
	if v.IsNil() {
		return fallback, nil
	}
	t, err := As[T](v)
	if err != nil {
		return fallback, fmt.Errorf("field %q: %w", name, err)
	}
	return t, nil
}

// MarshalJSON writes the object, or {} for none.
func (b Body) MarshalJSON() ([]byte, error) {
	if strings.TrimSpace(string(b)) == "" {
		return []byte("{}"), nil
	}
	return []byte(b), nil
}

// UnmarshalJSON keeps the text as it is.
func (b *Body) UnmarshalJSON(text []byte) error {
	*b = Body(text)
	return nil
}
