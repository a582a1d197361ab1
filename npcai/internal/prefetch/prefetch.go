// Package prefetch asks the processor to bring memory into its cache, and does not wait for it. That is
// only a hint: it reads nothing that the program can see, and no address makes it fail.
package prefetch

import (
	"reflect"
	"unsafe"
)

// lineBytes is the size of a cache line.
const lineBytes = 64

// Bytes fetches the part of *p between two offsets. It takes offsets rather than the addresses of
// fields, because the compiler reads *p to check for nil before it gives such an address.
func Bytes[T any](p *T, from, to uintptr) { span(uintptr(unsafe.Pointer(p))+from, to-from) }

// Target fetches what v points to, if it is a pointer.
func Target(v any) {
	if p := reflect.ValueOf(v); p.Kind() == reflect.Pointer {
		span(p.Pointer(), p.Type().Elem().Size())
	}
}

// maxBytes keeps a large value from pushing out what is in use.
const maxBytes = 12 * lineBytes

func span(start, size uintptr) { lines(start&^(lineBytes-1), start+min(size, maxBytes)) }
