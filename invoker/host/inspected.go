package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// An inspectedHost is a Host as the inspector sees it.
type inspectedHost struct {
	*Host
	outlines  []invoker.Outline
	variables []nodes.VarSpec
}

func (h *Host) inspected() inspector.World {
	return inspectedHost{Host: h, outlines: h.catalog.Outlines(), variables: (*world.World)(h.catalog).GameVariables()}
}

func (h inspectedHost) Name() events.World             { return h.cfg.World }
func (h inspectedHost) Outlines() []invoker.Outline    { return h.outlines }
func (h inspectedHost) GameVariables() []nodes.VarSpec { return h.variables }

func (h inspectedHost) Status(ctx context.Context) inspector.Status {
	s := h.Host.Status(ctx)
	return inspector.Status{Ready: s.Ready, Cursor: s.Cursor, Lag: s.Lag, Outbox: s.Outbox}
}

func (h inspectedHost) LatestCensus() inspector.Census {
	census, at := h.recentCensus()
	shown := inspector.Census{At: at, Err: h.censusErr(), Owners: census.Owners, SetAside: census.SetAside}
	for _, crowd := range census.Crowds {
		shown.Crowds = append(shown.Crowds, inspector.Crowd(crowd))
	}
	for _, aside := range census.Aside {
		shown.Aside = append(shown.Aside, inspector.Aside(aside))
	}
	return shown
}

func (h inspectedHost) View(ctx context.Context, owner events.Owner) (exec.View, error) {
	return prospectVerb.about(ctx, h.Host, order{Owner: owner})
}

var prospectVerb = newVerb("prospect", (*partition).prospect)

func (p *partition) prospect(ctx context.Context, o order, _ Progress) (prospect exec.View, err error) {
	owner := o.Owner
	if err := owner.Validate(); err != nil { // or the engine would take it for the store's error
		return prospect, err
	}
	err = p.engine.ask(ctx, func(inv *invoker.Invoker) error {
		// Once the owner has been read, a failure is its content's, and must not stop the host.
		_, err := inv.State(owner)
		if err != nil {
			return err
		}
		if prospect, err = (*world.World)(inv).View(owner); err != nil {
			return &invoker.QueryError{Code: "failed", Message: err.Error()}
		}
		return nil
	})
	return prospect, err
}

func (h inspectedHost) Why(ctx context.Context, owner events.Owner, before string) ([]inspector.Explained, error) {
	explained, err := h.Host.Why(ctx, owner, defaultExplained, before)
	shown := make([]inspector.Explained, len(explained))
	for i, x := range explained {
		shown[i] = inspector.Explained{Sequence: x.Sequence, Time: x.At, Name: x.Name, Data: x.Data}
		for _, reason := range x.Reasons {
			shown[i].Lines = append(shown[i].Lines, inspector.Line(reason))
		}
	}
	return shown, err
}

func (h inspectedHost) Commands(ctx context.Context, owner events.Owner) ([]events.Command, error) {
	return commandsVerb.about(ctx, h.Host, order{Owner: owner})
}

var commandsVerb = newVerb("commands", func(p *partition, ctx context.Context, o order, _ Progress) ([]events.Command, error) {
	bus, err := p.busFor(o.Owner)
	if err != nil {
		return nil, err
	}
	return bus.RecentCommands(ctx, o.Owner, "", defaultExplained)
})

func (h inspectedHost) Zones(ctx context.Context) ([]events.Owner, error) {
	parts, err := zonesVerb.everywhere(ctx, h.Host, order{}, nil)
	return slices.Sorted(slices.Values(slices.Concat(parts...))), err
}

var zonesVerb = newVerb("zones", func(p *partition, _ context.Context, _ order, _ Progress) ([]events.Owner, error) {
	p.engine.mu.Lock()
	defer p.engine.mu.Unlock()
	return p.engine.inv.Residents(npcai.ZoneKind), nil
})

func (h inspectedHost) Send(ctx context.Context, e events.Event) (uint64, error) {
	subject, err := h.cfg.World.BroadcastSubject(e.Name), errors.Join(events.ValidateName(e.Name), e.Data.Validate())
	if !e.Broadcast {
		subject, err = h.cfg.World.EventSubject(e.Owner, e.Name), errors.Join(e.Owner.Validate(), err)
	}
	if err != nil {
		return 0, err
	}
	js, err := jetstream.New(h.conn)
	if err != nil {
		return 0, fmt.Errorf("open JetStream: %w", err)
	}
	ack, err := js.Publish(ctx, subject, []byte(e.Data))
	if err != nil {
		return 0, fmt.Errorf("send event: %w", err)
	}
	return ack.Sequence, nil
}
