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

// A KeptEvent waits for a tree that is set aside.
type KeptEvent struct {
	Name      string       `json:"name"`
	Data      events.Body  `json:"data,omitzero"`
	From      events.Owner `json:"from,omitzero"`
	Broadcast bool         `json:"broadcast,omitzero"`
	// At is when it came, on the world's clock.
	At int64 `json:"at"`
}

func (w *writer) keptEvent(e *KeptEvent) {
	w.array(5)
	w.string(e.Name)
	w.string(string(e.Data))
	w.string(string(e.From))
	w.bool(e.Broadcast)
	w.int(e.At)
}

func (r *reader) keptEvent() KeptEvent {
	defer r.skip(r.fields(5))
	return KeptEvent{Name: r.string(), Data: events.Body(r.string()), From: events.Owner(r.string()), Broadcast: r.bool(), At: r.int()}
}
