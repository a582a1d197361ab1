package exec

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// This file keeps a restartable tree from repeating its effects: see [nodes.TreeSpec].

// countsEffect reports whether the current node is an effect that its run keeps count of.
func (w *walker) countsEffect() bool {
	return w.Instance.Tree.Restartable && w.Def().Effect && len(w.Def().ChildNodes) == 0
}

// ranBefore reports whether an earlier attempt has already had the effect that the current
// node is about to have.
func (w *walker) ranBefore() bool {
	board, id := w.Instance.Frame(catalog.Root).EnsureRare().Board, w.Def().FullID
	return board.Get(state.RanPrefix+id).Int() < board.Get(state.RanBeforePrefix+id).Int()
}

// countEffect wakes no watcher, since content does not read the count.
func (w *walker) countEffect() {
	board, name := &w.Instance.Frame(catalog.Root).EnsureRare().Board, state.RanPrefix+w.Def().FullID
	board.Set(name, events.Int(board.Get(name).Int()+1))
}

// Package dialog reaches the remaining methods by type assertion.

// Attempt is 1 plus the times that a patch has started the run again, or 0 outside a
// restartable tree.
func (c *context) Attempt() int64 {
	if c.Instance == nil || !c.Instance.Tree.Restartable {
		return 0
	}
	return c.Load(nodes.RootBlackboard, state.AttemptVar).Int()
}

// NextAttempt returns the params with which a later run repeats none of this one's effects.
func (c *context) NextAttempt() events.Value {
	board := slices.Clone(c.board(nodes.RootBlackboard).EnsureRare().Board)
	board.NextAttempt()
	return board.Object()
}
