package commands

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// Support shows what has happened to an owner.
type Support struct {
	explain  route.Call[admin.WhyRequest, []admin.Explanation]
	outcome  route.Call[outcomeRequest, admin.Explanation]
	version  route.Call[admin.OwnerRequest, string]
	commands route.Call[admin.OwnerRequest, []events.Command]
	timeline route.Call[TimelineRequest, Timeline]
	rewards  route.Call[admin.OwnerRequest, SavedRewards]

	cachedCommands  searchCache[events.Owner, []events.Command]
	cachedTimelines searchCache[TimelineRequest, Timeline]
}

func newSupport(r *route.Router) *Support {
	return &Support{
		explain:  route.Register(r, "why", explain),
		outcome:  route.Register(r, "history.outcome", awaitOutcome),
		version:  route.Register(r, "history.version", historyVersion),
		commands: route.Register(r, "commands", recentCommands),
		timeline: route.Register(r, "history.timeline", timeline),
		rewards:  route.Register(r, "history.rewards", savedRewards),
	}
}

// Timeline searches the streams only if something has happened to the owner since the same request.
func (s *Support) Timeline(ctx context.Context, q TimelineRequest) (Timeline, error) {
	version, err := s.version.For(ctx, q.Owner, admin.OwnerRequest{Owner: q.Owner})
	if err != nil {
		return Timeline{}, err
	}
	return s.cachedTimelines.get(q, version, func() (Timeline, bool, error) {
		t, err := s.timeline.For(ctx, q.Owner, q)
		return t, t.Final, err
	})
}

// Commands returns the newest commands that were sent for an owner, oldest first. It searches
// as seldom as Timeline does.
func (s *Support) Commands(ctx context.Context, owner events.Owner) ([]events.Command, error) {
	q := admin.OwnerRequest{Owner: owner}
	version, err := s.version.For(ctx, owner, q)
	if err != nil {
		return nil, err
	}
	return s.cachedCommands.get(owner, version, func() ([]events.Command, bool, error) {
		commands, err := s.commands.For(ctx, owner, q)
		return commands, false, err
	})
}

func historyVersion(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) (string, error) {
	if err := world.CheckOwner(q.Owner); err != nil {
		return "", err
	}
	return run.HistoryVersion(ctx, q.Owner)
}

func recentCommands(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) ([]events.Command, error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return nil, err
	}
	return bus.History().RecentCommands(ctx, q.Owner, "", defaultLimit)
}

type outcomeRequest struct {
	Owner    events.Owner
	Sequence uint64
}

// Outcome says what became of one of an owner's events, once it has been read and its commands
// published. An event that waits long for other partitions is explained as held.
func (s *Support) Outcome(ctx context.Context, owner events.Owner, sequence uint64) (admin.Explanation, error) {
	return s.outcome.For(ctx, owner, outcomeRequest{owner, sequence})
}

func awaitOutcome(ctx context.Context, run *runner.Runner, q outcomeRequest, _ rpc.Progress) (none admin.Explanation, _ error) {
	err := run.AwaitAnswered(ctx, q.Sequence)
	if err == nil {
		_, err = run.AwaitTaken(ctx, q.Owner)
	}
	if err == nil {
		err = run.AwaitAnswered(ctx, q.Sequence) // An event that was held has its answer in a later commit.
	}
	if err != nil {
		return none, err
	}
	explained, err := explain(ctx, run, admin.WhyRequest{Owner: q.Owner, Limit: 1, Before: strconv.FormatUint(q.Sequence+1, 10)}, nil)
	if err != nil {
		return none, err
	}
	if len(explained) == 0 || explained[0].Sequence != q.Sequence {
		return none, fmt.Errorf("the stream holds no event %d for %s", q.Sequence, q.Owner)
	}
	return explained[0], nil
}

// Refusal returns the sentence that says why an event was refused or rejected, or "" if it was neither.
func Refusal(x admin.Explanation) string {
	for _, r := range x.Reasons {
		if kind := exec.OutcomeKind(r.Gist); kind == exec.Refused || kind == exec.Rejected {
			return r.Text
		}
	}
	return ""
}

// busFor returns the streams, once it has checked the name of the owner to look for in them.
func busFor(run *runner.Runner, owner events.Owner) (*streams.Bus, error) {
	if err := world.CheckOwner(owner); err != nil {
		return nil, err
	}
	if bus := run.Bus(); bus != nil {
		return bus, nil
	}
	return nil, errors.New("the host is not connected to its streams")
}
