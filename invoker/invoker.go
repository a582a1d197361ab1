package invoker

import (
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Invoker runs trees for owners. It is not safe for concurrent use.
//
// Bad events and faulty content are never errors of its methods: they yield commands and log
// lines. An error means that the saved world could not be read, and the Invoker must then be
// dropped unflushed.
//
// Content must not call the Invoker that is running it. Such a call changes nothing. It returns
// an error if the method has one, and otherwise faults the tree that made it. Now, Changed and
// the methods that only describe the definitions may be called from anywhere.
type Invoker struct {
	world *world.World
	// entered says that a call is under way, whose step another would leave half run.
	entered bool
}

// New registers definitions, and refuses them with every fault that it finds, each under its
// node's path.
func New(definitions []nodes.Definition, cfg Config) (*Invoker, error) {
	w, err := world.New(definitions, cfg)
	if err != nil {
		return nil, err
	}
	return &Invoker{world: w}, nil
}

var errReentered = errors.New("the Invoker was called from inside one of its own calls: " +
	"a lambda speaks through its Context, and a Trace must not call the Invoker")

// call runs do, unless it comes from content that the Invoker is running.
func (inv *Invoker) call(do func(*world.World) error) error {
	if inv.entered {
		return errReentered
	}
	inv.entered = true
	defer func() { inv.entered = false }()
	return do(inv.world)
}

// ask is call for a method with a result.
func ask[T any](inv *Invoker, do func(*world.World) (T, error)) (result T, err error) {
	err = inv.call(func(w *world.World) error {
		result, err = do(w)
		return err
	})
	return result, err
}

// must is ask for a method that has no error to return. Its panic faults the calling tree.
func must[T any](inv *Invoker, do func(*world.World) T) T {
	result, err := ask(inv, func(w *world.World) (T, error) { return do(w), nil })
	if err != nil {
		panic(err)
	}
	return result
}

// HandleEvent runs one event to its end, with the messages that it causes. An event that cannot
// be used changes nothing and yields event.rejected.
func (inv *Invoker) HandleEvent(e events.Event) error {
	return inv.call(func(w *world.World) error { return w.HandleEvent(e) })
}

// Commands returns the commands sent since the last call or Flush, in order.
func (inv *Invoker) Commands() []events.Command { return must(inv, (*world.World).Commands) }

// Now returns the Invoker's calendar time.
func (inv *Invoker) Now() time.Time { return inv.world.Now() }

// SetTime moves the clock to t, unless it is there or later already. It runs nothing: owners
// take their due timers before their next event, or in [Invoker.Work].
func (inv *Invoker) SetTime(t time.Time) {
	must(inv, func(w *world.World) (none struct{}) { w.SetTime(t); return none })
}

// Update moves the clock on by elapsed and runs all that has come due. A game pauses its
// stories by not calling it.
func (inv *Invoker) Update(elapsed time.Duration) error {
	return inv.call(func(w *world.World) error { return w.Update(elapsed) })
}

// NextDue returns when the earliest timer is due, or the zero time if none runs.
func (inv *Invoker) NextDue() (time.Time, error) { return ask(inv, (*world.World).NextDue) }

// Snapshot returns the whole world as checksummed bytes. It does not hold commands, so take
// those first.
func (inv *Invoker) Snapshot() ([]byte, error) { return ask(inv, (*world.World).Snapshot) }

// Restore replaces the world with a snapshot, or refuses it and changes nothing. Calendar time
// stays where it is, each timer gets the time that it had left, and no command id is used again.
func (inv *Invoker) Restore(snapshot []byte) error {
	return inv.call(func(w *world.World) error { return w.Restore(snapshot) })
}

// HandleLive gives a live message, such as a zone's sense, to its owner. now is as for
// [Invoker.Think]; a game that calls Update passes the zero time.
func (inv *Invoker) HandleLive(m LiveMessage, now time.Time) error {
	return inv.call(func(w *world.World) error { return w.HandleLive(m, now) })
}

// Live returns the live messages sent since the last call, in order.
func (inv *Invoker) Live() []LiveMessage { return must(inv, (*world.World).Live) }

// Think lets residents do up to limit pieces of what is due by now, and returns when more will
// be, or the zero time for never. A host passes the wall clock: brains need no tick, and the
// clock of durable timers stays the stream's.
func (inv *Invoker) Think(now time.Time, limit int) (next time.Time, err error) {
	return ask(inv, func(w *world.World) (time.Time, error) { return w.Think(now, limit) })
}

// NextThink returns when a resident next wants [Invoker.Think], or the zero time.
func (inv *Invoker) NextThink() time.Time { return must(inv, (*world.World).NextThink) }

// Query answers a question about an owner with JSON: "state" with a [State], and others as
// extensions define them. It changes nothing, beyond patching the owner as any first use does.
// An owner never seen is no error.
func (inv *Invoker) Query(name events.Owner, what string) ([]byte, error) {
	return ask(inv, func(w *world.World) ([]byte, error) { return w.Query(name, what) })
}

// QueryWith is Query with arguments, which are a JSON object. A query that takes none ignores them.
func (inv *Invoker) QueryWith(name events.Owner, what string, args events.Body) ([]byte, error) {
	return ask(inv, func(w *world.World) ([]byte, error) { return w.QueryWith(name, what, args) })
}

// State returns what the query "state" would.
func (inv *Invoker) State(name events.Owner) (State, error) {
	return ask(inv, func(w *world.World) (State, error) { return w.State(name) })
}

// Export returns all that is saved for an owner, as readable JSON.
func (inv *Invoker) Export(name events.Owner) ([]byte, error) {
	return ask(inv, func(w *world.World) ([]byte, error) { return w.Export(name) })
}

// Import adds an exported owner to the world, under another name if as is not empty. Each timer
// gets the time that it had left. It refuses, with a [*QueryError], an export that is malformed
// or an owner that has anything saved.
func (inv *Invoker) Import(exported []byte, as events.Owner) (events.Owner, error) {
	return ask(inv, func(w *world.World) (events.Owner, error) { return w.Import(exported, as) })
}

// Erase interrupts an owner's trees, so that they free what they hold, and then deletes all that
// is saved for it. A later event makes a new owner of that name.
func (inv *Invoker) Erase(name events.Owner) error {
	return inv.call(func(w *world.World) error { return w.Erase(name) })
}

// Outlines returns the registered trees in order of registration.
func (inv *Invoker) Outlines() []Outline { return inv.world.Env.Catalog.Outlines() }

// Warnings returns the flaws that registration found and did not refuse.
func (inv *Invoker) Warnings() []error { return slices.Clone(inv.world.Env.Catalog.Warnings) }

// Shapes returns the structure of every tree, for a manifest.
func (inv *Invoker) Shapes() []record.Shape { return inv.world.Env.Catalog.Shapes() }

// Breaks returns, by the id of the node, why a save of an earlier shape that waits there would
// be set aside. It tries each node with the other branches of any parallel node ended, with no
// variable set and no reward paid.
func (inv *Invoker) Breaks(earlier record.Shape) (map[string]error, error) {
	return patch.Breaks(inv.world.Env.Catalog, earlier)
}

// CheckMemories refuses the edits since some earlier shapes after which owners would have
// forgotten something, such as a reward that was paid under an id that has changed. New makes
// the same check against the shapes in a saved world.
func (inv *Invoker) CheckMemories(earlier []record.Shape) error {
	return patch.CheckMemories(inv.world.Env.Catalog, earlier)
}

// PossibleMoves describes the edits since the shapes of one release that [Invoker.CheckMemories] allows,
// but that pay again if they are a move: a reward is gone from one tree, and another has a new one.
func (inv *Invoker) PossibleMoves(earlier []record.Shape) []string {
	return patch.PossibleMoves(inv.world.Env.Catalog, earlier)
}

// The remaining methods are for a program that keeps the world in a [Source] of its own.

// Changed reports whether a Flush would have anything but the time to save.
func (inv *Invoker) Changed() bool { return inv.world.Changed() }

// Flush ends a batch for an Invoker with a Source.
func (inv *Invoker) Flush() Batch { return must(inv, (*world.World).Flush) }

// Evict drops from memory the flushed owners that have had no event or query since the last
// call, and returns how many owners remain. No node can tell.
func (inv *Invoker) Evict() (resident int) { return must(inv, (*world.World).Evict) }

// Work takes due timers and unfinished broadcasts to at most limit owners, and reports whether
// any may be left. An owner counts once for each 8 KiB that it holds or sends. A host flushes
// between calls, which is how a large broadcast spans many commits in bounded memory.
func (inv *Invoker) Work(limit int) (more bool, err error) {
	return ask(inv, func(w *world.World) (bool, error) { return w.Work(limit) })
}

// Unsent holds back the timeout of a request until [Invoker.Sent]. A host calls it at start-up
// for the requests left in its outbox; new ones are held anyway.
func (inv *Invoker) Unsent(request events.Command) {
	must(inv, func(w *world.World) (none struct{}) { w.Unsent(request); return none })
}

// Sent tells an Invoker with a Source when a request reached the game, which is when its
// timeout starts.
func (inv *Invoker) Sent(request events.Command, at time.Time) error {
	return inv.call(func(w *world.World) error { return w.Sent(request, at) })
}

type (
	// Config is what an Invoker is given besides its definitions. The zero Config is an
	// in-memory world that starts in 1970.
	Config = world.Config
	// A Source is a saved world that an Invoker reads on demand.
	Source = keyspace.Source
	// A Batch is all that has happened since the last Flush.
	Batch = world.Batch

	// State is the answer to the query "state".
	State = exec.State
	// A TreeState is where an owner stands in a running tree.
	TreeState = exec.TreeState
	// A QueryError is a question that could not be answered.
	QueryError = world.QueryError
	// A Repair is an operator's change to one owner.
	Repair = exec.Repair

	// A LiveMessage is traffic that is never saved, such as a zone's sense and intents.
	LiveMessage = exec.LiveMessage
	// A LiveError says why a live message was refused. Nothing else is wrong.
	LiveError = world.LiveError

	// An Outline describes a registered tree, for tools that draw or explore it.
	Outline = catalog.Outline
	// A NodeOutline is one node of an [Outline].
	NodeOutline = catalog.NodeOutline

	// A Trace is one thing that happened inside a step.
	Trace = trace.Trace
	// A TraceKind says what a [Trace] reports.
	TraceKind = trace.Kind
)

// RepairApplied is the command that records a repair, and tells the game of it.
const RepairApplied = exec.RepairApplied

// The kinds of trace. The last two are logged as errors, the rest for debug.
const (
	TraceEvent    = trace.Event    // an event is offered to an owner
	TraceRejected = trace.Rejected // an event could not be used, for the reason in Err
	TraceHeard    = trace.Heard    // a node takes the event
	TraceFiltered = trace.Filtered // a node passes the event over, because of Filter
	TraceTimer    = trace.Timer    // a node's timer fires
	TraceInit     = trace.Init     // a node starts
	TraceExit     = trace.Exit     // a node ends with Status
	TraceFault    = trace.Fault    // content goes wrong with Err, which fails its tree
	TraceSetAside = trace.SetAside // a saved tree fits no definition, as Err explains
)
