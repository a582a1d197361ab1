package nodes

import (
	"math/rand/v2"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// A Resident is what an [Extension] keeps in memory for one owner that is too
// large to save whole and too busy to run on durable timers, such as a zone with
// its NPCs. It is saved in parts, and it alone takes and sends live traffic,
// which is never written to disk.
type Resident interface {
	// Load is given each saved part, in order of name, before any other call.
	Load(part string, v events.Value) Fit
	// Save hands over the parts that have changed, with nil for one that is gone.
	// It follows a [Scope.Touch]. If exact is set, it hands over every part, even
	// the details that may be lost in a crash.
	Save(exact bool, put func(part string, v events.Value))
	// Occupied reports whether it has any part. If so it stays in memory, and is
	// loaded at start-up.
	Occupied() bool
	// Resume is its first step after Load.
	Resume(s Scope)

	// Due returns the time on [Context.Clock] at which it wants Wake, if it does.
	Due() (at time.Duration, wanted bool)
	// Wake does up to limit pieces of what is due, and returns how many.
	Wake(s Scope, limit int) int
	// HandleLive takes a live message, or says what is wrong with it.
	HandleLive(s Scope, data []byte) error
}

// A Fit is what today's definitions made of one saved part of a [Resident].
type Fit struct {
	// Definition names the one that it was saved under, for reports.
	Definition string
	Migrated   bool
	// Stuck is the reason why the part is set aside, or nil.
	Stuck error
}

// An Actor runs a tree for something smaller than an owner, such as an NPC. It
// moves only when its [Resident] calls it, on the clock that it is given, and its
// commands and messages go out as the owner's.
type Actor interface {
	// Update starts the tree if it is not running. Otherwise it fires due timers,
	// goes on with loops that yielded, calls watchers and offers pulse to the nodes
	// that listen for it.
	Update(now time.Duration, pulse events.Event)
	// HandleEvent offers an event to the tree, or gives it a reply.
	HandleEvent(now time.Duration, e events.Event)
	// Stop interrupts the tree.
	Stop(now time.Duration)
	// Active returns the id of the last active node, and whether the tree runs.
	Active() (node string, running bool)
	// Requests returns the ids of the commands whose replies it awaits.
	Requests() []string
	// Saved returns what [Scope.NewActor] takes to carry on. Changed reports
	// whether it differs, in a way that matters, from when Changed was last called.
	Saved() []byte
	Changed() bool
}

// A Subject is what an [Actor] acts for. It stands in for the owner's state and
// the tree's random source.
type Subject interface {
	// Name tells it from the owner's other subjects, in the keys of rewards.
	Name() string
	Load(name string) events.Value
	Store(name string, v events.Value)
	Rand() *rand.Rand
}
