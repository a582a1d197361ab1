package definitions

import (
	"embed"
	"slices"
	"sync"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

//go:embed scenes
var sceneFiles embed.FS

// scenes are the dialogs that are written in Yarn. Their German sheet is with the merchant's texts:
// one beside the scripts would ask for German of every folder that is added with --yarn.
var scenes = sync.OnceValue(func() []nodes.Definition {
	project, err := yarn.Load(sceneFiles, yarn.Options{Game: slices.Concat(dialogs(), quests()), Folder: "definitions"})
	if err != nil {
		panic(err) // The files are part of the program, and its tests load them.
	}
	return project.Definitions
})
