package tree

import (
	"reflect"
	"sync"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A worded function is one of this package's conditions or places, with words for its arguments.
// Both are plain functions to their users, so [plain] learns the words by calling one with [probe]'s NPC.
type worded struct {
	words func() string
	holds func(*npcai.NPC) bool
	picks Place
}

// probe has an NPC that is in no zone. A worded function that is called with it only leaves its words here.
var probe struct {
	sync.Mutex
	npc   npcai.NPC
	words string
}

func (w *worded) condition(n *npcai.NPC) bool {
	if n == &probe.npc {
		probe.words = w.words()
		return false
	}
	return w.holds(n)
}

func (w *worded) place(n *npcai.NPC) npcai.Vec {
	if n == &probe.npc {
		probe.words = w.words()
		return npcai.Vec{}
	}
	return w.picks(n)
}

func wordedCondition(holds func(*npcai.NPC) bool, words func() string) func(*npcai.NPC) bool {
	return (&worded{words: words, holds: holds}).condition
}

func wordedPlace(picks Place, words func() string) Place {
	return (&worded{words: words, picks: picks}).place
}

// plain is [nodes.Plain] for a condition or a place. It calls no function of the author's.
func plain[T any](fn func(*npcai.NPC) T) string {
	code := func(fn any) uintptr { return reflect.ValueOf(fn).Pointer() }
	switch code(fn) {
	case code(Home):
		return "its home"
	case code(Threatened):
		return "it is threatened"
	case code(new(worded).condition), code(new(worded).place):
		probe.Lock()
		defer probe.Unlock()
		fn(&probe.npc)
		return probe.words
	}
	return nodes.Plain(fn)
}
