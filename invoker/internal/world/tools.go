package world

import (
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// This file has the entry points for tools that play trees by themselves.

func (w *World) GameVariables() []nodes.VarSpec { return w.env.Catalog.GameVariables() }
func (w *World) Outlines() []catalog.Outline    { return w.env.Catalog.Outlines() }

// Observe reports to o from now on.
func (w *World) Observe(o exec.Observer) { w.runner.Observer = o }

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
