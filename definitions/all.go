package definitions

import (
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// All returns the whole sample game.
func All() []nodes.Definition {
	return slices.Concat(trees(), dialogs(), quests(), seasons(), escort(), brains(), mobs(), scenes(), tanner(), harbour(), barrow(), crier(), village(), warband())
}
