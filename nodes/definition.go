package nodes

import "github.com/throughline-engine/throughline/events"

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
	// Warn notes a flaw that play can survive, such as a missing translation. It is
	// logged at start-up, and fails the check command.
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
