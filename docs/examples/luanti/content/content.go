// Package content is the village's story: its quests, its brains and what its people say.
package content

import (
	"embed"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var (
	//go:embed scenes
	scenes embed.FS
	//go:embed texts
	texts embed.FS
)

// Load returns all the definitions.
func Load() ([]nodes.Definition, error) {
	game := slices.Concat(quests(), brains(), []nodes.Definition{quest.Log(dialog.LoadTexts(texts, "en"))})
	project, err := yarn.Load(scenes, yarn.Options{Game: game, Folder: "content"})
	if err != nil {
		return nil, fmt.Errorf("load scenes: %w", err)
	}
	return append(game, project.Definitions...), nil
}
