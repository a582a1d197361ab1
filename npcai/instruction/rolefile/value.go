package rolefile

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
)

// A kind is a JSON type, spelled for messages.
type kind string

const (
	null    kind = "null"
	boolean kind = "true or false"
	number  kind = "a number"
	text    kind = "text"
	list    kind = "a list"
	object  kind = "an object"
)

// A place is a position in a file. Line and column count from 1, in characters.
type place struct {
	file         string
	line, column int
}

// A value is JSON that knows where it was written. It never changes once made, so
// all the roles that use a file share its values.
type value struct {
	place
	kind   kind
	truth  bool
	number float64
	// digits is the number as it was written, if it is an integer that a float may round.
	digits  string
	text    string
	items   []*value
	members []member
}

type member struct {
	key   string
	at    place
	value *value
}

// get returns nil for an absent key, and for any key of a nil value.
func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	if i := slices.IndexFunc(v.members, func(m member) bool { return m.key == key }); i >= 0 {
		return v.members[i].value
	}
	return nil
}

// weight is what reading v costs of the budget, not counting the values in it.
func (v *value) weight() int {
	weight := 1 + len(v.text)/textUnit
	for _, m := range v.members {
		weight += 1 + len(m.key)/textUnit
	}
	return weight
}

func (v *value) String() string {
	switch v.kind {
	case boolean:
		return strconv.FormatBool(v.truth)
	case number:
		return cmp.Or(v.digits, strconv.FormatFloat(v.number, 'g', -1, 64))
	case text:
		return "the text " + quote(v.text)
	}
	return string(v.kind)
}

// maxExact is the size from which a float64 no longer tells all integers apart.
const maxExact = 1 << 53

// longInteger returns the first integer in v that a float may round, or "".
func (v *value) longInteger() string {
	found := v.digits
	for _, item := range v.items {
		found = cmp.Or(found, item.longInteger())
	}
	for _, m := range v.members {
		found = cmp.Or(found, m.value.longInteger())
	}
	return found
}

// toAny returns the value as encoding/json would decode it, but for a long integer,
// which is a [json.Number].
func (v *value) toAny() any {
	switch v.kind {
	case boolean:
		return v.truth
	case number:
		if v.digits != "" {
			return json.Number(v.digits)
		}
		return v.number
	case text:
		return v.text
	case list:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = item.toAny()
		}
		return items
	case object:
		members := make(map[string]any, len(v.members))
		for _, m := range v.members {
			members[m.key] = m.value.toAny()
		}
		return members
	}
	return nil
}
