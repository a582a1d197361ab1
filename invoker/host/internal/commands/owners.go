package commands

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

// Owners reads, adds and erases single owners.
type Owners struct {
	router        *route.Router
	query         route.Call[queryRequest, json.RawMessage]
	view          route.Call[admin.OwnerRequest, exec.Inspection]
	export        route.Call[admin.OwnerRequest, []byte]
	add           route.Call[admin.ImportRequest, events.Owner]
	awaitMessages route.Call[struct{}, struct{}]
	erase         route.Call[admin.OwnerRequest, struct{}]
}

type queryRequest struct {
	Owner events.Owner `json:"owner"`
	Name  string       `json:"name"`
	// Args are bytes, since they have yet to be checked and may be no JSON.
	Args []byte `json:"args,omitempty"`
	// Glance asks for an answer that causes no tick. An older release ignores it.
	Glance bool `json:"glance,omitempty"`
}

// newOwners registers each call under the name that other releases know it by, which cannot change.
func newOwners(r *route.Router) *Owners {
	return &Owners{
		router:        r,
		query:         route.Register(r, route.Query, query),
		view:          route.Register(r, "prospect", view),
		export:        route.Register(r, "export", export),
		add:           route.Register(r, "import", add),
		awaitMessages: route.Register(r, "post", awaitMessages),
		erase:         route.Register(r, "erase", erase),
	}
}

// Query answers as [invoker.Invoker.Query] does, but not before what it saw is durable.
func (o *Owners) Query(ctx context.Context, owner events.Owner, what string) ([]byte, error) {
	return o.QueryWith(ctx, owner, what, "")
}

// QueryWith is Query with arguments.
func (o *Owners) QueryWith(ctx context.Context, owner events.Owner, what string, args events.Body) ([]byte, error) {
	// What is cut off would not fit a message to another process, and the rest is still refused as too long.
	return o.query.For(ctx, owner, queryRequest{Owner: owner, Name: what, Args: []byte(args[:min(len(args), events.MaxBodyBytes+1)])})
}

// Glance is QueryWith for a page that asks each second. Like View, it puts nothing in the event stream.
func (o *Owners) Glance(ctx context.Context, owner events.Owner, what string, args events.Body) ([]byte, error) {
	return o.query.For(ctx, owner, queryRequest{Owner: owner, Name: what, Args: []byte(args), Glance: true})
}

func query(ctx context.Context, run *runner.Runner, q queryRequest, _ rpc.Progress) (answer json.RawMessage, err error) {
	read := run.ReadOwner
	if q.Glance {
		read = run.GlanceAtOwner
	}
	err = read(ctx, q.Owner, func(w *world.World) (err error) {
		answer, err = w.QueryWith(q.Owner, q.Name, events.Body(q.Args))
		return err
	})
	return answer, err
}

// View returns what the inspector shows of an owner.
func (o *Owners) View(ctx context.Context, owner events.Owner) (exec.Inspection, error) {
	return o.view.For(ctx, owner, admin.OwnerRequest{Owner: owner})
}

func view(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) (v exec.Inspection, err error) {
	err = run.GlanceAtOwner(ctx, q.Owner, func(w *world.World) (err error) {
		v, err = w.Inspect(q.Owner)
		return err
	})
	return v, err
}

func (o *Owners) Export(ctx context.Context, q admin.OwnerRequest, _ rpc.Progress) (json.RawMessage, error) {
	return o.export.For(ctx, q.Owner, q)
}

func export(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) ([]byte, error) {
	if err := run.CatchUpClock(ctx); err != nil {
		return nil, err
	}
	return run.Export(ctx, q.Owner)
}

func (o *Owners) Import(ctx context.Context, q admin.ImportRequest, _ rpc.Progress) (admin.ImportAnswer, error) {
	var err error
	if q.Export, err = record.ReadJSON("export", q.Export); err != nil {
		return admin.ImportAnswer{}, world.BadExport(err)
	}
	owner, err := o.add.For(ctx, ownerOf(q), q)
	return admin.ImportAnswer{Owner: owner}, err
}

func ownerOf(q admin.ImportRequest) events.Owner {
	return cmp.Or(q.Owner, events.Owner(gjson.GetBytes(q.Export, "owner").Str))
}

func add(ctx context.Context, run *runner.Runner, q admin.ImportRequest, _ rpc.Progress) (owner events.Owner, err error) {
	if err := run.CatchUpClock(ctx); err != nil {
		return "", err
	}
	err = run.Change(ctx, func(w *world.World) (err error) {
		owner, err = w.Import(q.Export, q.Owner)
		return err
	})
	return owner, err
}

func (o *Owners) Erase(ctx context.Context, q admin.OwnerRequest, _ rpc.Progress) (none struct{}, _ error) {
	// While a process of an older release holds a partition, the erasure does not wait for
	// messages by itself. This also refuses it at once if a partition is not being played.
	if o.router.Partitions > 1 {
		if _, err := o.awaitMessages.OnAll(ctx, none, nil); err != nil {
			return none, err
		}
	}
	return o.erase.For(ctx, q.Owner, q)
}

func awaitMessages(ctx context.Context, run *runner.Runner, none struct{}, _ rpc.Progress) (struct{}, error) {
	if err := run.CatchUpClock(ctx); err != nil {
		return none, err
	}
	return none, run.AwaitMessages(ctx)
}

func erase(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) (none struct{}, _ error) {
	if err := run.CatchUpClock(ctx); err != nil {
		return none, err
	}
	if err := run.Erase(ctx, q.Owner); err != nil {
		return none, err
	}
	return none, run.AwaitErasure(ctx, q.Owner)
}
