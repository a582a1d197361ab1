package record

import "github.com/throughline-engine/throughline/events"

// PartKey returns the key of one part of an owner, such as an NPC of a zone. With
// no part, it is the prefix of that owner's parts.
func PartKey(o events.Owner, part string) string { return PartPrefix + string(o) + "\x00" + part }

// ResidentKey returns the key that lists an owner as having parts.
func ResidentKey(o events.Owner) string { return ResidentPrefix + string(o) }

// EncodePart returns the value of a part's key.
func EncodePart(v events.Value) []byte { return encode(func(w *writer) { w.value(v) }) }

// DecodePart reverses [EncodePart].
func DecodePart(data []byte) (events.Value, error) { return decode("part", data, (*reader).value) }
