package definitions

import "github.com/throughline-engine/throughline/nodes"

// All returns the whole sample game.
func All() []nodes.Definition {
	return append(append(append(append(append(append([]nodes.Definition{wolfHunt, tutorial, mainGame, fuse, keepsake, festival, fuseSample, keepsakeSample}, dialogs()...), quests()...), utilityBrains()...), escort()...), threatBrains()...), archers()...)
}
