package invoker

import "github.com/throughline-engine/throughline/invoker/internal/world"

type (
	// Config is what an Invoker is given besides its definitions. The zero Config is an
	// in-memory world that starts in 1970.
	Config = world.Config
	// A Source is a saved world that an Invoker reads on demand.
	Source = world.Source
	// A Batch is all that has happened since the last Flush.
	Batch = world.Batch

	// State is the answer to the query "state".
	State = world.State
	// A TreeState is where an owner stands in a running tree.
	TreeState = world.TreeState
	// A QueryError is a question that could not be answered.
	QueryError = world.QueryError
	// A Repair is an operator's change to one owner.
	Repair = world.Repair

	// A LiveMessage is traffic that is never saved, such as a zone's sense and intents.
	LiveMessage = world.LiveMessage
	// A LiveError says why a live message was refused. Nothing else is wrong.
	LiveError = world.LiveError

	// An Outline describes a registered tree, for tools that draw or explore it.
	Outline = world.Outline
	// A NodeOutline is one node of an [Outline].
	NodeOutline = world.NodeOutline

	// A Trace is one thing that happened inside a step.
	Trace = world.Trace
	// A TraceKind says what a [Trace] reports.
	TraceKind = world.TraceKind
)

// RepairApplied is the command that records a repair, and tells the game of it.
const RepairApplied = world.RepairApplied

// The kinds of trace. The last two are logged as errors, the rest for debug.
const (
	TraceEvent    = world.TraceEvent    // an event is offered to an owner
	TraceRejected = world.TraceRejected // an event could not be used, for the reason in Err
	TraceHeard    = world.TraceHeard    // a node takes the event
	TraceFiltered = world.TraceFiltered // a node passes the event over, because of Filter
	TraceTimer    = world.TraceTimer    // a node's timer fires
	TraceInit     = world.TraceInit     // a node starts
	TraceExit     = world.TraceExit     // a node ends with Status
	TraceFault    = world.TraceFault    // content goes wrong with Err, which fails its tree
	TraceSetAside = world.TraceSetAside // a saved tree fits no definition, as Err explains
)
