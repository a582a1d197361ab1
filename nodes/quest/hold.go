package quest

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Holding is the objective that [Hold] makes.
type Holding struct {
	objectiveBase
	item nodes.Var[int64]
	// stays keeps it running at its target, as a part of a [HandIn].
	stays bool
}

// Hold is an objective whose count is how many of an item the owner has, so it can go down, and
// includes what was there before the quest. The game keeps the variable up to date with state.set,
// to which Hold opens it. By itself, Hold is done on reaching the target: see also [HandIn].
//
//go:noinline
func Hold(id string, item nodes.Var[int64], target int) Holding {
	return Holding{objectiveBase: newObjectiveBase(id, target), item: item}
}

// Spec implements [nodes.Node].
func (h Holding) Spec() nodes.Spec {
	s := h.spec("quest_hold")
	s.Captions = []string{fmt.Sprintf("%d of %s", h.target, h.itemName())}
	if h.item.Spec().Place != nodes.OwnerState || h.itemName() == "" {
		s.Err = errors.Join(s.Err, errors.New("wants its item to be a nodes.StateVar"))
	}
	return s
}

func (h Holding) itemName() string { return h.item.Spec().Name }

// Register implements [nodes.Registrant].
func (h Holding) Register(r nodes.Registry, _, _ string) {
	if h.Spec().Err == nil {
		h.item.GameSet().Define(r)
	}
}

// Init implements [nodes.Node]. The node's state is the count that the game was last told.
func (h Holding) Init(f nodes.Frame) nodes.Status {
	told := recordOf(f, running(f)).get(countsField).Get(h.id)
	if told.Bool() {
		told = events.Int(h.target)
	}
	f.SetState(told)
	return h.Changed(f)
}

// Changed implements [nodes.Watcher].
func (h Holding) Changed(f nodes.Frame) nodes.Status {
	count := h.count(f)
	if count != f.State().Int() {
		f.SetState(events.Int(count))
		h.report(f, count)
	}
	if count < h.target || h.stays {
		return nodes.Running
	}
	return nodes.Success
}

// Patched implements [nodes.Patcher].
func (h Holding) Patched(f nodes.Frame) nodes.Status { return h.Changed(f) }

// Exit implements [nodes.Exiter].
func (h Holding) Exit(f nodes.Frame, why nodes.Status) { h.saveCount(f, why, f.State().Int()) }

func (h Holding) count(f nodes.Frame) int64 { return min(max(h.item.Get(f), 0), h.target) }

// Hints implements [nodes.Hinter].
func (h Holding) Hints(nodes.Frame) []nodes.Hint {
	return []nodes.Hint{{Name: events.StateSet, Data: events.Data{h.itemName(): h.target}}}
}
