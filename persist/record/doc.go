// Package record defines the saved types of a world and their msgpack codec.
// It opens no file: the Invoker turns owners into records, and a store or a
// snapshot keeps them.
//
// It is part of the engine's own storage layer. A game needs only [Change], and only
// to give an Invoker a store of its own.
//
// A saved world is an ordered set of keys and values; see [OwnerPrefix] for the
// keys. Every struct is saved as a msgpack array, to which later releases may append.
package record

// FormatVersion is the version of stores and archives written by this release.
const FormatVersion = 3
