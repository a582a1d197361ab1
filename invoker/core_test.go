package invoker

import "github.com/throughline-engine/throughline/invoker/internal/world"

// Around returns the Invoker of a world, for tests that also call what only the host can.
func Around(w *world.World) *Invoker { return &Invoker{world: w} }
