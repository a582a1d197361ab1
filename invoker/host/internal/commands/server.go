package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
)

type Handlers struct {
	Status  *Monitor
	Owners  *Owners
	Zones   *Zones
	Support *Support
	Repairs *Repairs
	Patches *Patches
	Funnels *Funnels
	Index   *Index
	Names   *Names
	Halts   *Halts
	Shared  *Shared
	Reloads *reload.Leader
	Saves   saves.Store
	// StandIn is nil outside a cluster. It must be set before Listen.
	StandIn *StandIn

	router *route.Router
	// table has the handlers by the name of their command.
	table map[string]rpc.Handler
}

// New registers the handlers' calls with the member's router, and binds each admin command to its handler.
func New(member *reload.Member, store saves.Store) *Handlers {
	router := member.Router
	h := &Handlers{
		Status: newMonitor(router, member.Failure), Owners: newOwners(router), Support: newSupport(router), Patches: newPatches(router, member.Library),
		Index: newIndex(router), Halts: newHalts(router), Reloads: reload.NewLeader(member), Saves: store, router: router, table: map[string]rpc.Handler{},
	}
	bind(h, admin.GetStatus, func(ctx context.Context, _ struct{}, _ rpc.Progress) (admin.Status, error) {
		return h.Status.World(ctx), nil
	})
	bind(h, admin.Save, func(ctx context.Context, q admin.SaveRequest, p rpc.Progress) (persist.Save, error) {
		return store.Save(ctx, q.Name, p)
	})
	bind(h, admin.ListSaves, func(ctx context.Context, _ struct{}, _ rpc.Progress) (admin.ListSavesAnswer, error) {
		list, err := store.List(ctx)
		return admin.ListSavesAnswer{Saves: list}, err
	})
	bind(h, admin.DeleteSave, func(ctx context.Context, q admin.SaveRequest, _ rpc.Progress) (struct{}, error) {
		return struct{}{}, store.Delete(ctx, q.Name)
	})
	bind(h, admin.Load, func(ctx context.Context, q admin.SaveRequest, p rpc.Progress) (admin.LoadAnswer, error) {
		replaced, err := store.Load(ctx, q.Name, p)
		return admin.LoadAnswer{Replaced: replaced}, err
	})
	h.Names = newNames(router)
	h.Zones = newZones(router, h.Owners, member.Library)
	h.Shared = newShared(router, h.Index)
	bind(h, admin.Pause, h.Shared.Pause)
	bind(h, admin.Resume, h.Shared.Resume)
	bind(h, admin.Withdraw, h.Shared.Withdraw)
	bind(h, admin.SetWorld, h.Shared.Set)
	bind(h, admin.GetWorld, h.Shared.Get)
	bind(h, admin.ReadSave, h.readSave)
	bind(h, admin.Halt, h.Halts.Halt)
	bind(h, admin.Unhalt, h.Halts.Unhalt)
	bind(h, admin.Reload, h.Reloads.Reload)
	bind(h, admin.Migrate, h.Patches.Migrate)
	bind(h, admin.TakeCensus, h.Patches.Census)
	h.Funnels = newFunnels(router, member.Library)
	bind(h, admin.GetFunnels, h.Funnels.Page)
	bind(h, admin.ListOwners, h.Index.Owners)
	bind(h, admin.CountOwners, h.Index.Count)
	bind(h, admin.Export, h.Owners.Export)
	bind(h, admin.Import, h.Owners.Import)
	bind(h, admin.Erase, h.Owners.Erase)
	bind(h, admin.Why, h.Support.Why)
	h.Repairs = newRepairs(router)
	bind(h, admin.Repair, h.Repairs.Repair)
	bind(h, admin.RepairOwner, h.Repairs.RepairOwner)
	bind(h, admin.RepairBatch, h.Repairs.RepairBatch)
	return h
}

func bind[Q, A any](h *Handlers, command admin.Command[Q, A], handle func(context.Context, Q, rpc.Progress) (A, error)) {
	h.table[string(command)] = rpc.JSON(handle)
}

// Listen subscribes to queries and admin commands until done closes. They wait until serve is
// called, which answers them until its context ends. Each kind has its own queue, so that a flood of
// queries does not keep an operator out.
//
// Every process hears every request, and all but one ignore it. In a queue group, a process that
// had hung would swallow its share of the requests for every owner.
func (h *Handlers) Listen(done <-chan struct{}) (serve func(context.Context) error, _ error) {
	r := h.router
	queries, err := rpc.Listen(r.Conn, r.World, string(r.World)+".query.>", done, h.answersQuery)
	if err != nil {
		return nil, err
	}
	requests, err := rpc.Listen(r.Conn, r.World, r.World.AdminSubject(">"), done, h.answersAdmin)
	if err != nil {
		return nil, err
	}
	serveRounds, err := h.Reloads.Listen(done)
	return func(ctx context.Context) error {
		var all sync.WaitGroup
		all.Go(func() { serveRounds(ctx) })
		all.Go(func() { queries.Serve(ctx, h.serveQuery) })
		all.Go(func() { requests.Serve(ctx, h.serveAdmin) })
		if h.StandIn != nil {
			h.StandIn.serve(ctx, r.Conn)
		}
		all.Wait()
		return nil
	}, err
}

func (h *Handlers) answersQuery(msg *nats.Msg) bool {
	owner, _ := events.ParseSubject(msg.Subject)
	return h.takes(msg, h.router.Home(owner))
}

func (h *Handlers) serveQuery(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	owner, what := events.ParseSubject(msg.Subject)
	return h.Owners.QueryWith(ctx, owner, what, events.Body(msg.Data))
}

// answersAdmin leaves a command to the holder of the owner that it is about, or else to the
// coordinator. Every process answers for the status, which matters most when one is missing.
func (h *Handlers) answersAdmin(msg *nats.Msg) bool {
	index := backend.Coordinator
	var about admin.ImportRequest // It has both fields in which a request can name an owner.
	if json.Unmarshal(msg.Data, &about) == nil && ownerOf(about) != "" {
		index = h.router.Home(ownerOf(about))
	}
	return msg.Subject == h.router.World.AdminSubject(string(admin.GetStatus)) || h.takes(msg, index)
}

func (h *Handlers) serveAdmin(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	name := strings.TrimPrefix(msg.Subject, h.router.World.AdminSubject(""))
	if handle := h.table[name]; handle != nil {
		return handle(ctx, msg)
	}
	return nil, &invoker.QueryError{Code: "unknown_verb", Message: fmt.Sprintf("unknown admin request %.64q", name)}
}

// pieceBytes of a save fit the smallest payload that the host accepts, even as base64.
const pieceBytes = 192 << 10

func (h *Handlers) readSave(ctx context.Context, q admin.ReadSaveRequest, _ rpc.Progress) (admin.ReadSaveAnswer, error) {
	piece, n := make([]byte, pieceBytes), 0
	err := h.Saves.Read(ctx, q.Name, func(file *os.File) (err error) {
		if n, err = file.ReadAt(piece, q.Offset); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return admin.ReadSaveAnswer{Data: piece[:n]}, err
}
