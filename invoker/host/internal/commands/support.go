package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// Support shows what has happened to an owner, from the streams, and repairs it.
type Support struct {
	router   *route.Router
	explain  route.Call[admin.WhyRequest, []admin.Explanation]
	commands route.Call[admin.OwnerRequest, []events.Command]
	repair   route.Call[admin.RepairRequest, uint64]
}

func newSupport(r *route.Router) *Support {
	return &Support{r, route.Register(r, "why", explain), route.Register(r, "commands", recentCommands), route.Register(r, "repair", repair)}
}

// Commands returns the newest commands that were sent for an owner, oldest first.
func (s *Support) Commands(ctx context.Context, owner events.Owner) ([]events.Command, error) {
	return s.commands.For(ctx, owner, admin.OwnerRequest{Owner: owner})
}

func recentCommands(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) ([]events.Command, error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return nil, err
	}
	return bus.History().RecentCommands(ctx, q.Owner, "", defaultLimit)
}

// Repair handles [admin.Repair]. Once the repair is in the stream, its sequence is returned even
// with an error. The partition reports it as progress, in case ctx ends before the answer comes.
func (s *Support) Repair(ctx context.Context, q admin.RepairRequest, _ rpc.Progress) (admin.RepairAnswer, error) {
	var queued uint64
	sequence, err := s.repair.On(ctx, s.router.Home(q.Owner), q, func(_ string, done int) { queued = uint64(done) })
	return admin.RepairAnswer{Sequence: max(sequence, queued)}, err
}

func repair(ctx context.Context, run *runner.Runner, q admin.RepairRequest, p rpc.Progress) (sequence uint64, err error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return 0, err
	}
	if err := run.CheckNotHalted(ctx); err != nil {
		return 0, err
	}
	data, err := json.Marshal(q.Repair)
	if err == nil {
		err = events.Body(data).Validate()
	}
	if err != nil {
		return 0, rpc.BadRequest("%v", err)
	}
	if sequence, err = bus.PublishReserved(ctx, backend.Repair, q.Owner, data); err != nil {
		return 0, err
	}
	p.Report("queued", int(sequence))
	refusal, err := awaitRepair(ctx, run, bus, q.Owner, sequence)
	switch {
	case err != nil:
		return sequence, fmt.Errorf("await the repair, which is event %d: %w", sequence, err)
	case refusal != "":
		return sequence, &invoker.QueryError{Code: "refused", Message: refusal}
	}
	return sequence, nil
}

// awaitRepair returns why a repair was refused, or "" if it was made.
func awaitRepair(ctx context.Context, run *runner.Runner, bus *streams.Bus, owner events.Owner, sequence uint64) (refusal string, err error) {
	if err := run.AwaitAnswered(ctx, sequence); err != nil {
		return "", err
	}
	taken, err := run.AwaitTaken(ctx, owner)
	if err == nil {
		err = run.AwaitAnswered(ctx, sequence) // A repair that was held has its answer in a later commit.
	}
	if err != nil {
		return "", err
	}
	// The answer is nearly always the newest of its kind.
	for _, n := range []int{1, maxLimit} {
		for _, name := range []string{invoker.RepairApplied, events.EventRejected} {
			answers, err := bus.History().RecentCommands(ctx, owner, name, n)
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
	if !taken {
		return "", fmt.Errorf("%s waits for messages from other partitions, and the repair will be made or refused in its turn: do not send it again", owner)
	}
	return "", fmt.Errorf("%s has no answer to it: a load may have skipped it", owner)
}

// busFor returns the streams, once it has checked the name of the owner to look for in them.
func busFor(run *runner.Runner, owner events.Owner) (*streams.Bus, error) {
	if err := owner.Validate(); err != nil {
		return nil, &invoker.QueryError{Code: "bad_owner", Message: err.Error()}
	}
	if bus := run.Bus(); bus != nil {
		return bus, nil
	}
	return nil, errors.New("the host is not connected to its streams")
}
