package nodes

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

// A Status is a node's report: still running, or how it ended.
type Status uint8

// A node returns Running, Success or Failure. Interrupted is only passed to Exit.
const (
	Running Status = iota
	Success
	Failure
	Interrupted
)

func (s Status) String() string {
	if s > Interrupted {
		return "invalid"
	}
	return [...]string{"running", "success", "failure", "interrupted"}[s]
}

// A Node is one immutable part of a tree. It is active from Init until one of
// its methods returns Success or Failure, or its parent stops it. To hear of
// more than its start, it also implements [Container], [Listener], [Updater],
// [Watcher] or [Exiter].
//
// Whatever a node must remember goes in its [Frame], never in its own fields.
// A restore calls none of its methods.
type Node interface {
	// Spec describes the node. It is called at registration.
	Spec() Spec
	Init(f Frame) Status
}

// A Container is a node with children.
type Container interface {
	Node
	// ChildDone reports a child that ended after [Frame.Start] had returned
	// Running for it. The child has already exited.
	ChildDone(f Frame, child int, result Status) Status
}

// A Listener receives the events that its Spec subscribes to, and the reply to
// its request.
type Listener interface {
	Node
	HandleEvent(f Frame, e events.Event) Status
}

// An Updater is called when its timer is due, with the time since the timer was
// set or last fired.
type Updater interface {
	Node
	Update(f Frame, elapsed time.Duration) Status
}

// A Watcher is called, before the step's next event, after any of the owner's
// variables, blackboards or tree results has changed.
type Watcher interface {
	Node
	Changed(f Frame) Status
}

// An Exiter is told that it has ended, exactly once for each Init and after
// all its children. It may send commands and set variables. Its listeners,
// timer and request are dropped for it.
type Exiter interface {
	Node
	Exit(f Frame, why Status)
}

// A Supervisor is a container with a say in the requests made below it. Its methods get
// the context of the node that asks.
type Supervisor interface {
	Container
	// MayRequest is asked first. If it says no, nothing is sent, and the node waits
	// until it is interrupted.
	MayRequest(c Context) bool
	// RequestEnded follows the request's reply or cancellation.
	RequestEnded(c Context)
}

// A Patcher is told, once, that it was saved under another version or shape of its
// tree. It is where a count that now meets its target ends the node.
type Patcher interface {
	Node
	Patched(f Frame) Status
}

// A Registrant is a node that has something to add to the [Registry], or to check against it.
type Registrant interface {
	Node
	// Register is called for each place where the node stands. Its id includes the subtrees
	// around it.
	Register(r Registry, tree, id string)
}

// A Refresher shows the player something from content files, such as a line's text. It is told when
// those files have changed, unless the same change has patched its run. It may be told twice.
type Refresher interface {
	Node
	Refresh(f Frame)
}

// A Spec is what the Invoker knows of a node without running it.
type Spec struct {
	// Kind names the type of node, such as "await". A save is loaded only into a node of
	// the kind that wrote it.
	Kind string
	// ID keys the node's saved state, so it is unique in its tree and stays the
	// same from one release to the next. Only a node that keeps nothing and
	// never waits by itself may go without.
	ID       string
	Children []Node
	// Concurrent says that several children may run at once.
	Concurrent bool
	// Exclusive says that the children are alternatives, so their order means nothing
	// to a save. With neither flag, they are taken to run in order.
	Exclusive bool
	// Wraps lets a patch put the node around one that is running. Its Init is then
	// called as for a jump, and finds the child on the way started.
	Wraps bool
	// Shell keeps the node running when a migration restarts the steps inside it.
	Shell bool
	// Detail holds the arguments, such as a count, whose change a [Patcher] must hear of.
	Detail string
	// Shared lists what the node has owners remember by name, whichever tree it is in.
	Shared []SharedMemory
	// Captions are short texts that graph shows with the node, as the inspector does for one that is no
	// [Describer]. No save depends on them.
	Captions []string
	// Events are listened for as long as the node is active.
	Events []Subscription
	// Scope gives the node's children a blackboard of their own, and puts
	// "<ID>/" before their ids.
	Scope bool
	// Targets are the ids that the node may pass to [Frame.Jump].
	Targets []string
	// Enters names the trees that the node may pass control to, as a jump between dialogs does.
	// It is for tools. An empty name stands for one that is chosen at run time.
	Enters []string
	// Transient says that the node never waits from one step to the next, although its type
	// has the methods of one that does. No save is at it, so a patch may remove it.
	Transient bool
	// Keeps says that the node has state or memory, and so needs an ID.
	Keeps bool
	// Effect says that the node sends or changes something.
	Effect bool
	// Sends are events that the node raises or sends, with as much of their data as is
	// fixed. They let check try the names in them, even where no play gets to the node.
	Sends []Hint
	// Commands are what the node sends to the game, for checking against [DeclareCommand]. Here
	// and in Sends, a field whose value is not fixed is nil.
	Commands []Hint
	// Err says what is wrong with the node's arguments. Registration refuses the
	// tree with it, under the node's path.
	Err error
	// Source is where the author made the node: see [Caller]. Without one, messages
	// give the place of the nearest node around it that has one.
	Source Source
}

// A Subscription selects events by name and by filters, all of which must pass.
type Subscription struct {
	Name string
	// Broadcast listens for the broadcast of that name, not the owner's event.
	Broadcast bool
	Filters   []Filter
	// Message says that another owner sends the event, so in a cluster the tree's timers wait
	// for one that is on its way. What a [Send] node sends needs no such mark.
	Message bool
	// Reads are the fields that the node reads, for checking against [DeclareEvent].
	Reads []FieldRead
}

// A FieldRead is a node's use of a top-level field of an event.
type FieldRead struct {
	Field string
	// Kinds are those that the node can use, or none for any.
	Kinds []events.Kind
}

// A Hint is an event that the game could really send, offered to tools that play
// a tree by themselves. A reply leaves out "to", which the tool fills in.
type Hint struct {
	Name      string
	Data      events.Data
	Broadcast bool
	// Owner is whom the event is for, if not the tree's own owner.
	Owner events.Owner
}

// A Hinter is a node that needs events which its [Spec] does not spell out, such
// as one that must carry a token from an earlier command.
type Hinter interface {
	Node
	// Hints returns an event for each way in which the node could move on now. If
	// there are any, tools make up none of their own for it. It may only read f.
	Hints(f Frame) []Hint
}

// A Starter is a definition whose trees are not started by tree.start.
type Starter interface {
	Definition
	// Start returns the events that start a tree for a new owner, in order, or
	// nil if the tree is not one of its own. If the tree needs params, tools put them
	// in the last event, as "params".
	Start(tree string) []Hint
}
