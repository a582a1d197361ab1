package npcai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

const maxAmount = 1e12

// A fieldReader reads the fields of an event. It keeps the first error, so that a handler
// can read them all and check once.
type fieldReader struct {
	data events.Body
	err  error
}

func (f *fieldReader) check(err error) { f.err = cmp.Or(f.err, err) }

func required[T any](f *fieldReader, name string) T {
	value, err := events.Field[T](f.data, name)
	f.check(err)
	return value
}

func optional[T any](f *fieldReader, name string) T {
	value, err := events.FieldOr(f.data, name, *new(T))
	f.check(err)
	return value
}

func (f *fieldReader) id(name string) string {
	id := required[string](f, name)
	if err := checkID(id); err != nil {
		f.check(fmt.Errorf("field %q: %w", name, err))
	}
	return id
}

// amount checks the range of a number that was read from a field, and drops its fraction.
func (f *fieldReader) amount(name string, amount, least float64) int64 {
	if amount < least || amount > maxAmount {
		f.check(fmt.Errorf("field %q is %g: want %g to %g", name, amount, least, maxAmount))
	}
	return int64(amount)
}

// word reads an optional field that is one of some words, in any case and with or without underscores.
func (f *fieldReader) word(name string, words ...string) string {
	given := optional[string](f, name)
	word := strings.ToLower(strings.ReplaceAll(given, "_", ""))
	if given != "" && !slices.Contains(words, word) {
		f.check(fmt.Errorf("field %q is %.32q: want one of %s", name, given, strings.Join(words, ", ")))
	}
	return word
}

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return fmt.Errorf("an id must be 1 to %d bytes", maxIDBytes)
	}
	return nil
}

// checkLengths holds each text that is not nil to the length of an id.
func checkLengths(texts ...*string) error {
	for _, text := range texts {
		if text != nil && len(*text) > maxIDBytes {
			return fmt.Errorf("%.32q is over %d bytes", *text, maxIDBytes)
		}
	}
	return nil
}

// withoutGoTypes rewords a decoding error for a reader who does not know Go's type names.
func withoutGoTypes(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("field %q cannot be %.64s", wrong.Field, wrong.Value)
	}
	return err
}
