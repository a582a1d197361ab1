package inspector

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// A World is what the inspector shows. Its methods are called from many goroutines,
// about once a second for each open page, and with valid owners only.
type World interface {
	// Name is the head of the world's subjects.
	Name() events.World
	Status(ctx context.Context) Status
	// Outlines and GameVariables are the Invoker's, and never change.
	Outlines() []invoker.Outline
	GameVariables() []nodes.VarSpec
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() Census
	View(ctx context.Context, owner events.Owner) (exec.View, error)
	// Query answers as [invoker.Invoker.Query] does, with its errors.
	Query(ctx context.Context, owner events.Owner, what string) ([]byte, error)
	// Why and Commands return an owner's latest events and commands, oldest first.
	// before is empty, or a sequence or a time as the user typed it.
	Why(ctx context.Context, owner events.Owner, before string) ([]Explained, error)
	Commands(ctx context.Context, owner events.Owner) ([]events.Command, error)
	// Zones returns those in memory, sorted.
	Zones(ctx context.Context) ([]events.Owner, error)
	Saves(ctx context.Context) ([]persist.Save, error)
	// Send and Repair return the sequence under which the stream has stored the change.
	Send(ctx context.Context, e events.Event) (uint64, error)
	Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (uint64, error)
}

// Status is how far a [World] has got.
type Status struct {
	// Ready says that it is connected and reading events.
	Ready bool `json:"ready"`
	// Cursor is the sequence of the last committed event.
	Cursor uint64 `json:"cursor"`
	// Lag is how many events follow it. When not ready, it is as last seen.
	Lag uint64 `json:"lag"`
	// Outbox is how many committed commands are not yet published.
	Outbox uint64 `json:"outbox"`
}

// A Census says where the owners of a [World] were at one time.
type Census struct {
	// At is when it was taken, or zero if the first is not ready.
	At time.Time
	// Err is why the latest count failed, if it did.
	Err    error
	Owners int
	Crowds []Crowd
	// SetAside counts the saves that are, and Aside names some.
	SetAside int
	Aside    []Aside
}

// A Crowd is the runs of one version of a tree in which one node is active.
type Crowd struct {
	Tree    string
	Version uint64
	// Node is empty for the tree as a whole.
	Node string
	Runs int
	// MeanSeconds and LongestSeconds are since those runs last entered any node.
	MeanSeconds, LongestSeconds float64
}

// An Aside is a save that fits no definition.
type Aside struct {
	Owner  events.Owner
	Tree   string
	Reason string
}

// Explained is an event, and what came of it.
type Explained struct {
	Sequence uint64
	Time     time.Time
	Name     string
	// Data is as it was sent, and may not be JSON.
	Data  string
	Lines []Line
}

// A Line is one sentence of an explanation.
type Line struct {
	// Gist is an [exec.OutcomeKind], or another word, such as "unheard".
	Gist string
	Text string
}
