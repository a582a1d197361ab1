package commands

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// Support shows what has happened to an owner, from the streams.
type Support struct {
	router   *route.Router
	explain  route.Call[admin.WhyRequest, []admin.Explanation]
	commands route.Call[admin.OwnerRequest, []events.Command]
}

func newSupport(r *route.Router) *Support {
	return &Support{r, route.Register(r, "why", explain), route.Register(r, "commands", recentCommands)}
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
