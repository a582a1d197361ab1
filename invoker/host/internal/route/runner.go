package route

import (
	"context"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Runner is a running partition.
type Runner interface {
	Read(context.Context, func(*world.World) error) error
	Change(context.Context, func(*world.World) error) error
	Erase(context.Context, events.Owner) error
	CatchUpClock(context.Context) error
	Sync(context.Context) error
	AwaitAnswered(ctx context.Context, sequence uint64) error
	AwaitMessages(context.Context) error
	Outcomes(context.Context, events.Mark) ([]exec.Outcome, bool, error)
	Residents(ctx context.Context, kind string) ([]events.Owner, error)
	Status(context.Context) (Status, error)
	SnapshotAt(ctx context.Context, barrier string, expected func(), visit record.Visit) (record.Head, error)
	Load(ctx context.Context, saveOld, swap func() error) error
	Exclusive(context.Context, func(context.Context) error) error
	WhileRunning(context.Context) (context.Context, context.CancelFunc)
	Bus() *streams.Bus
	Store() *persist.Store
	Share() record.Partition
}

// Status says how far a partition has got.
type Status = partition.Status

var _ Runner = (*runner.Runner)(nil)
