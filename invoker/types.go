package invoker

import (
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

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
