package preview

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// maxWarnings bounds those of the content that a page lists.
const maxWarnings = 20

// A content is the world's, registered again for the sandboxes, which share it.
type content struct {
	*reload.Content
	playable *playtest.Content
	texts    *dialog.Inventory
	// abandoned says that a step which was given up may still be using it.
	abandoned bool
}

func register(worlds *reload.Content) (c *content, err error) {
	c = &content{Content: worlds, texts: new(dialog.Inventory)}
	c.playable, err = playtest.Register(append(slices.Clip(worlds.Definitions), c.texts))
	return c, err
}

// A scene is a dialog that can be started.
type scene struct {
	Name string
	// File and Line are where it is written.
	File string
	Line int
	// Params names those that it needs.
	Params []string
}

// scenesOf lists those of scripts first, and each file's in the order in which they are written.
func scenesOf(content *reload.Content) (all []scene) {
	for _, t := range content.Outlines() {
		if drawing.Category(t) != "dialog" {
			continue
		}
		s := scene{Name: t.Name}
		if s.File, s.Line = t.Source.Position(); s.inGo() {
			s.File = path.Base(s.File) // Its folder is that of whichever machine built the program.
		}
		for _, p := range t.Params {
			s.Params = append(s.Params, p.Name)
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b scene) int {
		switch {
		case a.inGo() == b.inGo():
			return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
		case a.inGo():
			return 1
		}
		return -1
	})
	return all
}

func (s scene) inGo() bool { return path.Ext(s.File) == ".go" }

// A sceneFile is the scenes of one file.
type sceneFile struct {
	File   string
	Scenes []scene
}

func byFile(scenes []scene) (all []sceneFile) {
	for _, s := range scenes {
		if len(all) == 0 || all[len(all)-1].File != s.File {
			all = append(all, sceneFile{File: s.File})
		}
		all[len(all)-1].Scenes = append(all[len(all)-1].Scenes, s)
	}
	return all
}

// A translation is a language that a sandbox can be played in.
type translation struct {
	Tag string
	// Unfinished counts the texts that are missing or outdated.
	Unfinished int
}

// translations also lists the player's language, which a real player may have without any text in it.
func (c *content) translations(players string) (all []translation) {
	tags := c.texts.Languages()
	if players != "" && !slices.Contains(tags, players) {
		tags = append(tags, players)
	}
	for _, tag := range tags {
		t := translation{Tag: tag}
		for _, flaw := range c.Catalog.Warnings {
			if u, ok := errors.AsType[dialog.UnfinishedError](flaw); ok && u.Progress.Lang == tag {
				t.Unfinished = len(u.Progress.Missing) + len(u.Progress.Outdated)
			}
		}
		all = append(all, t)
	}
	return all
}
