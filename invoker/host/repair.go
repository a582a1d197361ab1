package host

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// Repair puts a repair in the event stream, behind all that is there, and returns its
// sequence once its effects are durable and published. A repair that cannot be made is an
// [invoker.QueryError] with the code "refused". After any other error that comes with a
// sequence, the repair may still be made, and [Host.Why] tells.
func (h *Host) Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (sequence uint64, err error) {
	// A partition elsewhere tells the sequence at once, for ctx may end before its answer.
	answer, err := repairVerb.ask(ctx, h, h.home(owner), order{Owner: owner, Repair: r}, func(_ string, queued int) {
		sequence = uint64(queued)
	})
	return max(answer, sequence), err
}

var repairVerb = newVerb("repair", (*partition).repair)

func (p *partition) repair(ctx context.Context, o order, progress Progress) (sequence uint64, err error) {
	owner, r := o.Owner, o.Repair
	bus, err := p.busFor(owner)
	if err != nil {
		return 0, err
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = events.Body(data).Validate()
	}
	if err != nil {
		return 0, &invoker.QueryError{Code: "bad_request", Message: err.Error()}
	}
	if sequence, err = bus.PublishReserved(ctx, backend.Repair, owner, data); err != nil {
		return 0, err
	}
	progress.report("queued", int(sequence))
	refusal, err := p.awaitRepair(ctx, bus, owner, sequence)
	switch {
	case err != nil:
		return sequence, fmt.Errorf("await the repair, which is event %d: %w", sequence, err)
	case refusal != "":
		return sequence, &invoker.QueryError{Code: "refused", Message: refusal}
	}
	return sequence, nil
}

func (p *partition) awaitRepair(ctx context.Context, bus *streams.Bus, owner events.Owner, sequence uint64) (refusal string, err error) {
	if err := p.engine.answered(ctx, sequence); err != nil {
		return "", err
	}
	// The answer is nearly always the newest of its kind.
	for _, n := range []int{1, maxExplained} {
		for _, name := range []string{invoker.RepairApplied, events.EventRejected} {
			answers, err := bus.RecentCommands(ctx, owner, name, n)
			if err != nil {
				return "", err
			}
			for _, c := range answers {
				if c.Data.Is("sequence", events.Int(int64(sequence))) {
					return c.Data.Get("reason").Text(), nil
				}
			}
		}
	}
	return "", fmt.Errorf("%s has no answer to it: a load may have skipped it", owner)
}

// answered waits until an event has been read, and the commands up to then published.
func (e *engine) answered(ctx context.Context, sequence uint64) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, func() bool { return e.head.Cursor.Sequence >= sequence }); err != nil {
		return err
	}
	if err := e.committed(ctx); err != nil {
		return err
	}
	issued := e.head.Issued
	return e.await(ctx, func() bool { return e.head.Published >= issued })
}
