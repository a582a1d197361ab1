package record

import (
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// AsideKey returns the key that lists a saved tree as set aside. Its value is the
// reason, as text.
func AsideKey(o events.Owner, tree string) string { return AsidePrefix + string(o) + "\x00" + tree }

// ParseAsideKey reverses [AsideKey].
func ParseAsideKey(key string) (o events.Owner, tree string) {
	name, tree, _ := strings.Cut(key[len(AsidePrefix):], "\x00")
	return events.Owner(name), tree
}
