package partition

import (
	"context"
	"log/slog"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// Config is all that a [Partition] knows of the outside. Every function in it is required.
type Config struct {
	// Content is what the partition starts with.
	Content Content
	World   events.World
	// Share says which owners are this partition's.
	Share record.Partition
	// Generation is the same for partitions that exchange messages. A restore starts a new one.
	Generation string
	// Seed is the Invoker's, and is the same for all the partitions of a world.
	Seed uint64

	Store backend.Store
	Log   backend.Log
	// Connect opens the streams. It is called again after each break.
	Connect func(context.Context) (backend.Bus, error)
	// SlowestCursor returns an event that every partition has committed. Tasks call it.
	SlowestCursor func() uint64
	// NewID returns a text that has never been used. Step calls it.
	NewID func() string

	// AcceptLoss starts although the store and the streams do not match.
	AcceptLoss bool
	// DedupeWindow is how long the event stream remembers the ids of events.
	DedupeWindow time.Duration
	// RepairWindow is how long the store keeps what the streams could still lose.
	RepairWindow time.Duration
	// IdleAfter is how long an owner stays in memory with no event, at least, while there is room.
	IdleAfter time.Duration
	// MaxMemory returns the partition's share of the process's memory, in bytes. Step calls it, since
	// the share changes as partitions come and go.
	MaxMemory func() int
	// Parallel is given to the Invoker, so that Step can have zones think on several cores. It may be nil.
	Parallel func(most int, work func())

	// Logger is the partition's, and InvokerLogger is given to the Invoker.
	Logger, InvokerLogger *slog.Logger
	// Committing is called by a Task as it begins to write an entry, and what it returns is
	// called once the entry is durable.
	Committing func(*record.Entry) (done func())
	// ClockStepped is called by Step when the stream's clock or the calendar has jumped.
	ClockStepped func()
}
