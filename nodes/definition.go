package nodes

import (
	"math/rand/v2"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// A Definition is a piece of content to register with an Invoker: a tree, a
// variable, or something that an [Extension] runs, such as a quest.
type Definition interface {
	Define(r Registry)
}

// A Registry collects definitions. The Invoker implements it.
type Registry interface {
	AddTree(t TreeSpec)
	AddVariable(v VarSpec)
	AddMigration(m Migration)
	AddSuccessor(s Successor)
	// Extension returns the extension of that name, calling create for the
	// first definition that asks. Each Invoker has its own.
	Extension(name string, create func() Extension) Extension
	// Refuse makes registration fail, with err among its causes.
	Refuse(err error)
	// Warn notes a flaw that play can survive, such as a broken text. It is logged at
	// start-up, and fails the check command unless it is about an unfinished translation.
	Warn(err error)
}

// An Extension adds events and queries to an Invoker. It is how quests, dialogs
// and zones plug in without the core knowing of them. Like a node, it keeps
// nothing of an owner in its own fields.
type Extension interface {
	// Hooks is called once, after every definition has been collected.
	Hooks() (Hooks, error)
}

// Hooks are the places where an [Extension] runs. Any may be left out.
type Hooks struct {
	// Events handle an owner's events by name, before its trees hear them. An
	// error rejects the event, so a handler checks before it changes anything.
	Events map[string]func(Scope, events.Event) error
	// Queries answer by name with something that marshals to JSON. They may
	// only read.
	Queries map[string]func(Scope) (any, error)
	// Residents make the [Resident] of each owner of a kind.
	Residents map[string]func(events.Owner) Resident
	// Erase runs when an owner is about to be deleted, after its trees have been
	// stopped, so that other owners can be told to forget it.
	Erase func(Scope)
	// Seen runs before each event that the game sends to an owner.
	Seen func(Scope)
	// Changed runs when a [Watcher] would.
	Changed func(Scope)

	// Commands names those that the extension and its nodes send. Like the names in Events,
	// they are built in, and need no [Declaration].
	Commands []string
	// Declarations count as if they were listed among the definitions.
	Declarations []Declaration
}

// A Scope is an [Extension]'s access to an owner during a step. It belongs to no
// tree, so it has no blackboard or random source.
type Scope interface {
	Context
	// StartTree runs a tree until it first waits, unless it is running already.
	// params is nil, or an object that becomes its blackboard.
	StartTree(name string, params events.Value) error
	// StopTree interrupts a tree, if it is running.
	StopTree(name string)
	// Inspect calls look with the frame of an active node, for reading only, and
	// reports whether the node was active. The root's id is empty.
	Inspect(tree, node string, look func(Frame)) bool

	// Resident returns the owner's, or nil. Touch has its changes saved with the
	// step, and SendLive sends the game a live message from it.
	Resident() Resident
	Touch()
	SendLive(data []byte)
	// NewActor returns a runner of a tree whose spec has ForActors, from what an
	// earlier one saved or else from nil.
	NewActor(tree string, subject Subject, saved []byte) (Actor, error)

	// Try runs content, and reports and returns its panic as an error.
	Try(run func() error) error
	// Report logs a fault in content.
	Report(err error)
}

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
