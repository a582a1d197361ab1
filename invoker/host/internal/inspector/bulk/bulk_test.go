package bulk_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/bulk"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// A rig has 600 owners. Each batch that is no dry run shows itself on begun, and then waits for its result.
type rig struct {
	*testing.T
	site    *web.Site
	begun   chan admin.RepairBatchRequest
	results chan error
}

func newRig(t *testing.T) rig {
	r := rig{t, web.NewSite(t.Context(), webtest.Frame{}), make(chan admin.RepairBatchRequest, 10), make(chan error)}
	list := func(context.Context, admin.OwnersRequest, rpc.Progress) (page admin.OwnersAnswer, _ error) {
		for i := range 600 {
			page.Owners = append(page.Owners, admin.ListedOwner{Owner: events.Owner(fmt.Sprint("player.", i))})
		}
		return page, nil
	}
	batch := func(ctx context.Context, q admin.RepairBatchRequest, _ rpc.Progress) (tally admin.RepairTally, err error) {
		if !q.DryRun {
			r.begun <- q
			select {
			case err = <-r.results:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return admin.RepairTally{Repaired: len(q.Owners), Due: q.Owners}, err
	}
	bulk.Mount(r.site, bulk.World{List: list, Batch: batch})
	return r
}

func form(changes ...string) url.Values {
	values := url.Values{"tree": {"harvest"}, "node": {"deliver"}, "action": {"complete-step"}, "reason": {"incident 17"}}
	for i := 0; i < len(changes); i += 2 {
		values.Set(changes[i], changes[i+1])
	}
	return values
}

// try returns the address of a job whose dry run has ended.
func (r rig) try(form url.Values) (job string) {
	answer := webtest.Serve(r.site, webtest.Post("/bulk", form))
	require.Equal(r, http.StatusAccepted, answer.Code, answer.Body.String())
	job = answer.Header().Get("Location")
	r.await(job, `data-stage="awaiting confirmation"`)
	return job
}

func (r rig) await(job, text string) {
	r.Helper()
	require.Eventually(r, func() bool {
		return strings.Contains(webtest.Serve(r.site, webtest.Get(job)).Body.String(), text)
	}, 20*time.Second, time.Millisecond, text)
}

func (r rig) post(path, job string, status int) {
	r.Helper()
	address, err := url.Parse(job)
	require.NoError(r, err)
	webtest.Expect(r.T, r.site, status, webtest.Post(path, url.Values{"id": {address.Query().Get("id")}}))
}

func TestAStopCountsTheBatchUnderWayAndSendsNoMore(t *testing.T) {
	r := newRig(t)
	job := r.try(form())
	assert.Empty(t, r.begun)
	for range 2 { // A double click confirms once.
		r.post("/bulk/confirm", job, http.StatusAccepted)
	}
	first := <-r.begun
	assert.Equal(t, "complete harvest deliver", fmt.Sprint(first.Repair.Action, " ", first.Repair.Tree, " ", first.Repair.Node))
	r.results <- nil
	r.await(job, "250 of 600 done")
	<-r.begun
	r.post("/bulk/stop", job, http.StatusAccepted)
	r.results <- nil
	r.await(job, `data-stage="stopped"`)
	r.await(job, "500 of 600 done")
	assert.Empty(t, r.begun)
}

func TestALostBatchIsSentAgainAndARefusedOneEndsTheJob(t *testing.T) {
	r := newRig(t)
	job := r.try(form())
	r.post("/bulk/confirm", job, http.StatusAccepted)
	r.results <- fmt.Errorf("no process holds partition %d", 2)
	r.await(job, "Trying again: no process holds partition 2")
	assert.Equal(t, <-r.begun, <-r.begun)
	r.results <- rpc.BadRequest("%s", webtest.Hostile)
	r.await(job, `data-stage="failed"`)
	webtest.StaysText(t, r.site, job)
}

func TestADryRunThatWasStoppedOrCrowdedOutCannotBeConfirmed(t *testing.T) {
	r := newRig(t)
	var jobs []string
	for i := range 5 {
		jobs = append(jobs, r.try(form("reason", fmt.Sprint(webtest.Hostile, i))))
	}
	r.post("/bulk/confirm", jobs[0], http.StatusConflict)
	r.post("/bulk/stop", jobs[1], http.StatusAccepted)
	r.await(jobs[1], `data-stage="stopped"`)
	r.post("/bulk/confirm", jobs[1], http.StatusConflict)
	r.post("/bulk/confirm", "/?id=unknown", http.StatusNotFound)
	assert.Empty(t, r.begun)
	webtest.StaysText(t, r.site, "/bulk")

	for _, job := range append(jobs[2:], r.try(form())) {
		r.post("/bulk/confirm", job, http.StatusAccepted)
	}
	assert.Contains(t, webtest.Expect(t, r.site, http.StatusConflict, webtest.Post("/bulk", form())), "4 bulk repairs are at work")
}

func TestAMalformedOrderIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t)
	for cause, form := range map[string]url.Values{
		"give a reason":        form("reason", " "),
		"choose a repair":      form("action", "move:"),
		"is for one step":      form("node", ""),
		"not a length of time": form("waited", "soon"),
		"params as JSON":       form("action", "grant", "params", "{"),
		"up to 1024 bytes":     form("reason", strings.Repeat("x", 1025)),
	} {
		assert.Contains(t, webtest.Expect(t, r.site, http.StatusBadRequest, webtest.Post("/bulk", form)), cause)
	}
}
