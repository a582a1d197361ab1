package commands

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// Halts halts a whole world, and lets it play on.
type Halts struct {
	check   route.Call[struct{}, struct{}]
	publish route.Call[struct{}, admin.HaltAnswer]
	await   route.Call[admin.HaltAnswer, uint64]
	end     route.Call[struct{}, events.Mark]
	lift    route.Call[events.Mark, struct{}]
}

func newHalts(r *route.Router) *Halts {
	return &Halts{
		check: route.Register(r, "halt.check", func(ctx context.Context, run *runner.Runner, none struct{}, _ rpc.Progress) (struct{}, error) {
			_, err := awaitBus(ctx, run)
			return none, err
		}),
		publish: route.Register(r, "halt.publish", publishHalt),
		await: route.Register(r, "halt.await", func(ctx context.Context, run *runner.Runner, q admin.HaltAnswer, _ rpc.Progress) (uint64, error) {
			return run.AwaitHalt(ctx, q.Sequence)
		}),
		end: route.Register(r, "halt.end", lastEvent),
		lift: route.Register(r, "halt.lift", func(ctx context.Context, run *runner.Runner, through events.Mark, _ rpc.Progress) (struct{}, error) {
			return struct{}{}, run.Unhalt(ctx, through)
		}),
	}
}

// Halt returns once every partition has halted at one event. Its error says how the world stands.
func (h *Halts) Halt(ctx context.Context, none struct{}, p rpc.Progress) (admin.HaltAnswer, error) {
	// A holder from a release that knows no halts would play on past one.
	if _, err := h.check.OnAll(ctx, none, nil); err != nil {
		return admin.HaltAnswer{}, fmt.Errorf("nothing has changed: %w", err)
	}
	halt, err := h.publish.On(ctx, backend.Coordinator, none, nil)
	if err != nil {
		return halt, fmt.Errorf("the world may or may not halt, which status will show: %w", err)
	}
	p.Report("halting", 0)
	at, err := h.await.OnAll(ctx, halt, nil)
	if err == nil && slices.Min(at) != slices.Max(at) {
		err = backend.ErrPartlyHalted
	}
	if err != nil {
		return halt, fmt.Errorf("the halt is event %d, and each partition stops there until you run unhalt: %w", halt.Sequence, err)
	}
	return admin.HaltAnswer{Sequence: at[0]}, nil
}

func publishHalt(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) (halt admin.HaltAnswer, err error) {
	bus, err := awaitBus(ctx, run)
	if err != nil {
		return halt, err
	}
	halt.Sequence, err = run.PublishHalt(ctx, bus)
	return halt, err
}

// Unhalt lifts the halt, and any other that a partition has yet to reach.
func (h *Halts) Unhalt(ctx context.Context, none struct{}, _ rpc.Progress) (struct{}, error) {
	// A partition with no holder would stay halted while the others played.
	if _, err := h.check.OnAll(ctx, none, nil); err != nil {
		return none, fmt.Errorf("nothing has changed: %w", err)
	}
	end, err := h.end.On(ctx, backend.Coordinator, none, nil)
	if err != nil {
		return none, fmt.Errorf("nothing has changed: %w", err)
	}
	if _, err := h.lift.OnAll(ctx, end, nil); err != nil {
		return none, fmt.Errorf("some partitions may still be halted, so run unhalt again: %w", err)
	}
	return none, nil
}

func lastEvent(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) (events.Mark, error) {
	bus, err := awaitBus(ctx, run)
	if err != nil {
		return events.Mark{}, err
	}
	return bus.MarkAt(ctx, math.MaxInt64)
}

// awaitBus waits for a partition that has just been taken over, or is reconnecting, to open the streams.
func awaitBus(ctx context.Context, run *runner.Runner) (backend.Bus, error) {
	ctx, cancel := context.WithTimeout(ctx, backend.StartWait)
	defer cancel()
	for {
		if bus := run.Bus(); bus != nil {
			return bus, nil
		}
		if !(backend.SystemClock{}).Sleep(ctx, backend.RetryWait/4) {
			return nil, errors.New("the streams cannot be reached")
		}
	}
}
