package nodes

import (
	"math/rand/v2"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// A Context is a lambda's only way to the world. It is valid until the lambda
// returns. Anything that cannot be stored or sent fails the tree, as Abort does.
//
// The Invoker implements Context, [Frame] and [Scope], and they may gain
// methods: do not implement them yourself.
type Context interface {
	Owner() events.Owner

	// Tree is the name of the tree that is running, or "" for an [Extension].
	Tree() string
	// Subject is what the tree runs for if an [Actor] runs it, and otherwise nil.
	Subject() Subject

	// Now is the calendar time of the step. It runs backward only when a host
	// finds that the clock it follows has been set back.
	Now() time.Time
	// Clock is the time that timers run on. Unlike Now it stands still between
	// a save and its load, so it is the one to keep for measuring a span. For a
	// timer taken late after an outage, it is when that timer was due.
	Clock() time.Duration
	// PlayTime is how long the owner has been online in all.
	PlayTime() time.Duration
	// Rand is the tree's random source, which is saved with it.
	Rand() *rand.Rand

	// Load and Store are the untyped form of [Var]. Storing nil unsets.
	Load(place Place, name string) events.Value
	Store(place Place, name string, v events.Value)
	// Result says whether the owner is running a tree, or how it last ended.
	Result(tree string) (result Status, started bool)

	// Emit sends a command to the game once the step is committed.
	Emit(name string, data events.Data)
	// Issue is Emit for a command with its Name and encoded Data in place. It
	// fills in the rest, keeps a Key that is given, and returns what will be sent.
	Issue(cmd events.Command) events.Command
	// Raise queues an event for this owner, later in the same step.
	Raise(name string, data events.Data)
	// Send delivers an event to another owner after this step.
	Send(to events.Owner, name string, data events.Data)
	// Broadcast offers an event to every node that listens for that broadcast.
	Broadcast(name string, data events.Data)
	// Token returns a string that no other call will ever return.
	Token() string

	// Abort fails the whole tree, runs its exits and reports err with the
	// node's path. It does not return.
	Abort(err error)
}

// A Frame is an active node's access to its own saved state, timer, request and
// children. It is valid until the method that was given it returns.
type Frame interface {
	Context

	// State is what the node last set, or nil since Init. [NodeState] gives it
	// a type.
	State() events.Value
	SetState(v events.Value)
	// Memory is like State, but stays with the owner when the node exits, for the
	// next time that it starts in any run of the tree.
	Memory() events.Value
	SetMemory(v events.Value)

	// After has Update called once, when d has passed. A node has one timer, so
	// After, AfterPlay, Every and Request replace each other's.
	After(d time.Duration)
	// AfterPlay is After on a clock that runs only while the owner is online.
	AfterPlay(d time.Duration)
	// Every has Update called at an interval. Missed intervals collapse into one.
	Every(interval time.Duration)
	// Lap is for a loop with no set end to call before it goes round again.
	// Timers set by a timer taken late count from its due time; after Lap they
	// count from now, so the rounds missed in an outage collapse into one.
	Lap()
	// Yield is for a loop whose child has ended at once. If it returns true, as it
	// does under an [Actor], the loop returns Running and goes on from Update.
	Yield() bool
	// Request issues cmd, and has HandleEvent called with its reply. If timeout
	// is positive and passes first, counted from when the command is really
	// sent, Update is called instead. The game is sent request.cancelled for a
	// request that times out, is replaced, or whose node exits.
	Request(cmd events.Command, timeout time.Duration) events.Command
	// RewardKey counts a reward as paid by this node, and returns the key that Issue
	// would give it. A node that pays in some other way calls it too, so that no
	// migration leads back to it unawares.
	RewardKey() string
	// Reject tells the game that the event being handled could not be used.
	Reject(err error)

	// Start runs a child. If the child ends at once, Start returns its result;
	// otherwise it returns Running, and ChildDone follows.
	Start(child int) Status
	// Stop interrupts a child, if it is active. A node that ends has its
	// children stopped for it.
	Stop(child int)
	// Active reports whether a child is running.
	Active(child int) bool
	// Jump moves the tree to the node with one of the Spec's Targets, once the
	// caller has returned Running.
	Jump(target string)
	// Entry returns the child on the way to a jump's target. A container that
	// chooses among its children must start that one in Init.
	Entry() (child int, jumping bool)
}
