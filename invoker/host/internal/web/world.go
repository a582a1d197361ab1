package web

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// World is a running world, as the inspector and the metrics see it.
type World struct {
	*commands.Owners
	// Counts is shared by the pages and the metrics, so that they do not each take a census.
	Counts *census.Cache

	router    *route.Router
	handlers  *commands.Handlers
	outlines  []invoker.Outline
	variables []nodes.VarSpec
}

// NewWorld returns a World that takes no census after ctx ends. catalog only describes the definitions.
func NewWorld(ctx context.Context, router *route.Router, handlers *commands.Handlers, catalog *world.World) World {
	counts := census.NewCache(func() (admin.Census, error) { return handlers.Patches.Census(ctx, struct{}{}, nil) })
	return World{handlers.Owners, counts, router, handlers, catalog.Outlines(), catalog.GameVariables()}
}

func (w World) Name() events.World                      { return w.router.World }
func (w World) Outlines() []invoker.Outline             { return w.outlines }
func (w World) GameVariables() []nodes.VarSpec          { return w.variables }
func (w World) LatestCensus() census.Recent             { return w.Counts.Latest() }
func (w World) Status(ctx context.Context) admin.Status { return w.handlers.Status.World(ctx) }

func (w World) Saves(ctx context.Context) ([]persist.Save, error) { return w.handlers.Saves.List(ctx) }

func (w World) Why(ctx context.Context, owner events.Owner, before string) ([]admin.Explanation, error) {
	answer, err := w.handlers.Support.Why(ctx, admin.WhyRequest{Owner: owner, Before: before}, nil)
	return answer.Events, err
}

func (w World) Commands(ctx context.Context, owner events.Owner) ([]events.Command, error) {
	return w.handlers.Support.Commands(ctx, owner)
}

func (w World) Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (uint64, error) {
	answer, err := w.handlers.Support.Repair(ctx, admin.RepairRequest{Owner: owner, Repair: r}, nil)
	return answer.Sequence, err
}

func (w World) Send(ctx context.Context, e events.Event) (uint64, error) {
	subject, err := w.Name().BroadcastSubject(e.Name), errors.Join(events.ValidateName(e.Name), e.Data.Validate())
	if !e.Broadcast {
		subject, err = w.Name().EventSubject(e.Owner, e.Name), errors.Join(e.Owner.Validate(), err)
	}
	if err != nil {
		return 0, err
	}
	js, err := jetstream.New(w.router.Conn)
	if err != nil {
		return 0, fmt.Errorf("open JetStream: %w", err)
	}
	ack, err := js.Publish(ctx, subject, []byte(e.Data))
	if err != nil {
		return 0, fmt.Errorf("send event: %w", err)
	}
	return ack.Sequence, nil
}
