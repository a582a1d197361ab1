// Package bulk repairs all the owners who pass a filter. A repair begins as a dry run, is made only
// once that is confirmed, and runs in the background while its page shows the progress.
package bulk

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// A World has the handlers of the admin commands that a bulk repair is made of.
type World struct {
	List  func(context.Context, admin.OwnersRequest, rpc.Progress) (admin.OwnersAnswer, error)
	Batch func(context.Context, admin.RepairBatchRequest, rpc.Progress) (admin.RepairTally, error)
}

//go:embed *.html *.css
var files embed.FS

// Bundle has the template "bulk-form", which takes a [Form].
var Bundle = &web.Bundle{Name: "bulk", Files: files}

// batchWait bounds one attempt at a batch. retryWait bounds all of them, and outlasts a failover.
const batchWait, retryWait = 30 * time.Second, time.Minute

type section struct {
	// running ends with the server, and stops every job.
	running context.Context
	repair  admin.BulkRepair
	jobs    jobs
}

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := &section{running: site.Lifetime, repair: admin.BulkRepair{
		List: func(ctx context.Context, q admin.OwnersRequest) (admin.OwnersAnswer, error) {
			return world.List(ctx, q, nil)
		},
		Batch: func(_ context.Context, q admin.RepairBatchRequest) (admin.RepairTally, error) {
			// The batch under way outlasts a stop, so that the tally has every repair that was made.
			ctx, cancel := context.WithTimeout(site.Lifetime, batchWait)
			defer cancel()
			return world.Batch(ctx, q, nil)
		},
		Retry: retryWait,
	}}
	site.Page("/bulk", web.Page{Bundle: Bundle, Template: "jobs.html", Tab: web.Players, Title: "Bulk repairs", View: s.list})
	site.Page("/bulk/job", web.Page{Bundle: Bundle, Template: "job.html", Tab: web.Players, Title: "Bulk repair", View: s.show})
	site.Form("/bulk", web.Form{Do: s.start})
	site.Form("/bulk/confirm", web.Form{Ask: s.ask, Do: s.confirm})
	site.Form("/bulk/stop", web.Form{Do: s.stop})
}

// Link returns the address of the job's page. It has the whole order, so that the page can offer to
// run it again even after a restart.
func (r report) Link() string {
	values := r.Order.Values()
	values.Set("id", r.ID)
	return "/bulk/job?" + values.Encode()
}

func (s *section) list(*web.Request) (any, error) { return s.jobs.reports(), nil }

func (s *section) show(r *web.Request) (any, error) {
	j, err := s.jobs.find(r.Query("id"))
	if err == nil {
		return j.report(), nil
	}
	o := readOrder(r.Query)
	if _, malformed := o.options(""); malformed != nil {
		return nil, err
	}
	return report{Order: o, Stage: forgotten}, nil
}

func (s *section) start(r *web.Request) (web.Answer, error) {
	o := readOrder(r.Field)
	options, err := o.options(r.Author())
	if err != nil {
		return web.Answer{}, err
	}
	filter, err := o.Filter.Request()
	if err != nil {
		return web.Answer{}, err
	}
	// A filter that the index refuses should not become a job. The probe takes any running owner,
	// since finding one of a given status may mean trying every save.
	probe := admin.OwnersRequest{OwnerFilter: filter, Limit: 1}
	if probe.Status == admin.OwnerSetAside || probe.Status == admin.OwnerActive {
		probe.Status = ""
	}
	if _, err := s.repair.List(r.Context(), probe); err != nil {
		return web.Answer{}, err
	}
	started, err := s.jobs.start(s.running, s.repair, o, filter, options)
	return web.Answer{Goto: started.Link()}, err
}

func (s *section) ask(r *web.Request) (*web.Question, error) {
	j, err := s.jobs.find(r.Field("id"))
	if err != nil {
		return nil, err
	}
	state := j.report()
	if !state.Asking() {
		return nil, nil // Confirming it says why not, and changes nothing.
	}
	owners := web.Counted(state.Tried.Repaired, "owner")
	q := &web.Question{
		Title: "Repair " + owners + "?", Text: fmt.Sprintf("%s, for %s.", state.Order.Label(), state.Order.Filter),
		Warning: "You can stop it on the way, but a repair that is made cannot be undone.", Verb: "Repair " + owners,
	}
	for _, reward := range state.Tried.Rewards {
		q.Effects = append(q.Effects, fmt.Sprintf("Pays %s × %s", humanize.Comma(int64(reward.Count)), reward.Data))
	}
	if others := state.Tried.OtherRewards; others > 0 {
		q.Effects = append(q.Effects, "Pays "+web.Counted(others, "other reward"))
	}
	if len(q.Effects) == 0 {
		q.Effects = []string{"Pays nothing"}
	}
	if state.Order.PayAgain {
		q.Effects = append(q.Effects, "Lets rewards that were paid be earned again")
	}
	return q, nil
}

func (s *section) confirm(r *web.Request) (web.Answer, error) {
	j, err := s.jobs.find(r.Field("id"))
	if err == nil {
		err = j.confirm()
	}
	return web.Answer{}, err
}

func (s *section) stop(r *web.Request) (web.Answer, error) {
	j, err := s.jobs.find(r.Field("id"))
	if err == nil {
		j.stop()
	}
	return web.Answer{}, err
}
