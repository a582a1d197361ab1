package invoker

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// Query answers a question about an owner with JSON: "state" with a [State], and others as
// extensions define them. It changes nothing, beyond patching the owner as any first use does.
// An owner never seen is no error.
func (inv *Invoker) Query(name events.Owner, what string) ([]byte, error) {
	return ask(inv, func(w *world.World) ([]byte, error) { return w.Query(name, what) })
}

// State returns what the query "state" would.
func (inv *Invoker) State(name events.Owner) (State, error) {
	return ask(inv, func(w *world.World) (State, error) { return w.State(name) })
}

// Export returns all that is saved for an owner, as readable JSON.
func (inv *Invoker) Export(name events.Owner) ([]byte, error) {
	return ask(inv, func(w *world.World) ([]byte, error) { return w.Export(name) })
}

// Import adds an exported owner to the world, under another name if as is not empty. Each timer
// gets the time that it had left. It refuses, with a [*QueryError], an export that is malformed
// or an owner that has anything saved.
func (inv *Invoker) Import(exported []byte, as events.Owner) (events.Owner, error) {
	return ask(inv, func(w *world.World) (events.Owner, error) { return w.Import(exported, as) })
}

// Erase interrupts an owner's trees, so that they free what they hold, and then deletes all that
// is saved for it. A later event makes a new owner of that name.
func (inv *Invoker) Erase(name events.Owner) error {
	return inv.call(func(w *world.World) error { return w.Erase(name) })
}
