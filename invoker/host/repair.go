package host

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
)

// Repair puts a repair in the event stream, behind all that is there, and returns its
// sequence once its effects are durable and published. A repair that cannot be made is an
// [invoker.QueryError] with the code "refused". After any other error that comes with a
// sequence, the repair may still be made, and [Host.Why] tells.
func (h *Host) Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (sequence uint64, err error) {
	bus, err := h.busFor(owner)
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
	if sequence, err = bus.PublishRepair(ctx, owner, data); err != nil {
		return 0, err
	}
	refusal, err := h.awaitRepair(ctx, bus, owner, sequence)
	switch {
	case err != nil:
		return sequence, fmt.Errorf("await the repair, which is event %d: %w", sequence, err)
	case refusal != "":
		return sequence, &invoker.QueryError{Code: "refused", Message: refusal}
	}
	return sequence, nil
}

func (h *Host) awaitRepair(ctx context.Context, bus *natsbus.Bus, owner events.Owner, sequence uint64) (refusal string, err error) {
	if err := h.engine.answered(ctx, sequence); err != nil {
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
