// Package owner is the page of one owner, with the forms that play as it and the page that repairs it.
package owner

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/history"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// A World is what the section shows and changes. Its parts are called from many goroutines, and
// all but Game are the handlers of package commands.
type World struct {
	Game interface {
		// Outlines and GameVariables are the Invoker's, and change with a reload.
		Outlines() []invoker.Outline
		GameVariables() []nodes.VarSpec
		// Send returns the sequence under which the stream has stored the event.
		Send(ctx context.Context, e events.Event) (uint64, error)
	}
	Owners interface {
		Glance(ctx context.Context, owner events.Owner, what string, args events.Body) ([]byte, error)
		View(ctx context.Context, owner events.Owner) (exec.Inspection, error)
	}
	Support interface {
		history.World
		Commands(ctx context.Context, owner events.Owner) ([]events.Command, error)
		Outcome(ctx context.Context, owner events.Owner, sequence uint64) (admin.Explanation, error)
	}
	Repairs interface {
		Repair(ctx context.Context, q admin.RepairRequest, p rpc.Progress) (admin.RepairAnswer, error)
		RepairOwner(ctx context.Context, q admin.RepairOwnerRequest, p rpc.Progress) (admin.RepairOwnerAnswer, error)
	}
	Shared interface {
		Get(ctx context.Context, _ struct{}, p rpc.Progress) (admin.WorldAnswer, error)
	}
}

//go:embed *.html *.css
var files embed.FS

var bundle = &web.Bundle{
	Name: "owner", Files: files, Uses: []*web.Bundle{drawing.Bundle, history.Bundle},
	Funcs: template.FuncMap{"goods": goods, "lock": describeLock, "reward": describeReward},
}

type section struct {
	World
	site *web.Site
}

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world, site}
	site.Page("/owner", web.Page{Bundle: bundle, Template: "owner.html", Tab: web.Players, View: s.ownerPage})
	site.Page("/repair", web.Page{Bundle: bundle, Template: "repair.html", Tab: web.Players, View: s.repairPage})
	site.Form("/send", web.Form{Ask: askToBroadcast, Do: s.send})
	site.Form("/repair", web.Form{Ask: s.askToRepair, Do: s.repair, Wait: repairWait})
}

// runsPerPage bounds the trees that are drawn at once.
const runsPerPage = 10

type ownerView struct {
	*standing
	ReadOnly bool
	Shown    web.Paged[*run]
	// Log is nil in a game with no quests.
	Log      *questLog
	Dialog   *prompt
	Requests []request
	Play     play
	History  history.Panel
}

func (s section) ownerPage(r *web.Request) (any, error) {
	st, err := s.readStanding(r)
	if err != nil {
		return nil, err
	}
	ctx := r.Context()
	v := &ownerView{standing: st, ReadOnly: s.site.ReadOnly, Shown: web.Paginate(r, "runs", st.Runs, runsPerPage)}
	v.Log, err = s.readLog(r, st)
	st.note("the quest log", err)
	var dialog struct{ Open *prompt }
	st.note("the dialog", s.query(ctx, st.Owner, "dialog", &dialog))
	v.Requests, err = s.openRequests(ctx, st)
	st.note("the requests", err)
	v.Dialog, v.Play = dialog.Open, suggest(r, st, v.Log, s.Game.GameVariables())
	v.History = history.Read(r, s.Support, st.Owner)
	return v, nil
}

// query decodes the answer to a query. If the game has no such query, into is left as it is.
func (s section) query(ctx context.Context, owner events.Owner, what string, into any) error {
	text, err := s.Owners.Glance(ctx, owner, what, "")
	if refused, ok := errors.AsType[*invoker.QueryError](err); ok && refused.Code == "unknown_query" {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("query %s: %w", what, err)
	}
	return nil
}
