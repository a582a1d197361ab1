package inspector

import (
	"context"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// A World is what the inspector shows. Its methods are called from many goroutines,
// about once a second for each open page, and with valid owners only.
type World interface {
	// Name is the head of the world's subjects.
	Name() events.World
	Status(ctx context.Context) admin.Status
	// Outlines and GameVariables are the Invoker's, and never change.
	Outlines() []invoker.Outline
	GameVariables() []nodes.VarSpec
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() census.Recent
	View(ctx context.Context, owner events.Owner) (exec.View, error)
	// Query answers as [invoker.Invoker.Query] does, with its errors.
	Query(ctx context.Context, owner events.Owner, what string) ([]byte, error)
	// Why and Commands return an owner's latest events and commands, oldest first.
	// before is empty, or a sequence or a time as the user typed it.
	Why(ctx context.Context, owner events.Owner, before string) ([]admin.Explanation, error)
	Commands(ctx context.Context, owner events.Owner) ([]events.Command, error)
	// Zones returns those in memory, sorted.
	Zones(ctx context.Context) ([]events.Owner, error)
	Saves(ctx context.Context) ([]persist.Save, error)
	// Send and Repair return the sequence under which the stream has stored the change.
	Send(ctx context.Context, e events.Event) (uint64, error)
	Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (uint64, error)
}
