package world

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A QueryError is a question that could not be answered, as opposed to a world
// that could not be read. It marshals to the protocol's error object.
type QueryError struct {
	// Code is "bad_owner", "unknown_query" or "failed".
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *QueryError) Error() string { return e.Message }

func checkOwner(name events.Owner) error {
	if err := name.Validate(); err != nil {
		return &QueryError{Code: "bad_owner", Message: err.Error()}
	}
	return nil
}

func (w *World) Query(name events.Owner, what string) ([]byte, error) {
	if err := checkOwner(name); err != nil {
		return nil, err
	}
	ask := w.env.Catalog.Queries[what]
	if ask == nil {
		known := strings.Join(slices.Sorted(maps.Keys(w.env.Catalog.Queries)), ", ")
		return nil, &QueryError{Code: "unknown_query", Message: fmt.Sprintf("unknown query %.64q: want one of %s", what, known)}
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return nil, err
	}
	text, err := w.runner.Query(o, ask)
	if err != nil {
		return nil, &QueryError{Code: "failed", Message: err.Error()}
	}
	return text, nil
}

func (w *World) State(name events.Owner) (exec.State, error) {
	if err := name.Validate(); err != nil {
		return exec.State{}, err
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return exec.State{}, err
	}
	return exec.StateOf(o), nil
}

// View describes an owner for a tool, and changes nothing.
func (w *World) View(name events.Owner) (exec.View, error) {
	if err := name.Validate(); err != nil {
		return exec.View{}, err
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return exec.View{}, err
	}
	return w.runner.View(o)
}

func (w *World) Erase(name events.Owner) error {
	if err := checkOwner(name); err != nil {
		return err
	}
	o, err := w.loader.load(name, transient)
	if err != nil {
		return err
	}
	w.runner.Erase(o)
	for _, aside := range o.Aside() {
		o.Relisten(w.env.Keys, &aside, nil)
		w.env.Keys.Delete(record.AsideKey(name, aside.Name))
	}
	w.presence.unlistPlayer(o)

	var parts []string
	err = w.env.Keys.Each(record.PartKey(name, ""), func(key string, _ []byte) error {
		parts = append(parts, key)
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range append(parts, record.ResidentKey(name), record.OwnerKey(name)) {
		w.env.Keys.Delete(key)
	}
	w.owners.forget(o)
	w.residents.dropEvicted()

	// An answer to its last messages would bring it back.
	w.messages.erased = name
	defer func() { w.messages.erased = "" }()
	return w.scheduler.deliverMessages()
}

// The remaining methods are for tools that play trees by themselves.

func (w *World) GameVariables() []nodes.VarSpec { return w.env.Catalog.GameVariables() }
func (w *World) Outlines() []catalog.Outline    { return w.env.Catalog.Outlines() }

// Observe reports to o from now on.
func (w *World) Observe(o exec.Observer) { w.runner.Observe(o) }

// WatchTypes has note told of the typed values that trees read and write, from now on. It is
// the only way to learn of a variable that is not among the definitions.
func (w *World) WatchTypes(note func(exec.TypeUse)) { w.runner.OnType = note }

// Rewind is [World.Restore] that also takes calendar time and command ids back,
// so that what follows can be replayed from the start. Ids are used again, so
// the commands must never reach a game.
func (w *World) Rewind(snapshot []byte) error { return w.loader.rewind(snapshot, nil) }

// Backtrack is Rewind for a snapshot that this World took. It skips comparing the definitions
// with the world's history, whose cost grows with the game, so the saved notes of that history
// may differ from those that Rewind would leave.
func (w *World) Backtrack(snapshot []byte) error {
	return w.loader.rewind(snapshot, w.env.Patcher.History)
}
