package bulk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A stage is how far a job has got. It is also the name that the page shows.
type stage string

const (
	listing   stage = "listing"
	trying    stage = "dry run"
	asking    stage = "awaiting confirmation"
	repairing stage = "repairing"
	// A job ends at one of these.
	needless stage = "nothing to repair"
	done     stage = "done"
	stopped  stage = "stopped"
	expired  stage = "not confirmed"
	failed   stage = "failed"
	// forgotten is shown for a job that this process does not have.
	forgotten stage = "unknown"
)

// confirmWait is how long a dry run stays good.
const confirmWait = 15 * time.Minute

// A report is a job at one moment.
type report struct {
	ID    string
	Order order
	Began time.Time
	Stage stage
	// Listed is how many owners the job covers, once it is past listing.
	Listed int
	// Tried is the dry run's tally, and Made that of the repair itself.
	Tried, Made tally
	// ConfirmBy is set at the end of the dry run.
	ConfirmBy time.Time
	Confirmed bool
	// Trouble is why the job has failed, or why it is trying a batch again.
	Trouble string
}

// A tally is what the template "bulk-tally" takes.
type tally struct {
	admin.RepairTally
	// Covered is how many owners it has counted.
	Covered int
	DryRun  bool
}

// Working reports whether the job is using the world.
func (r report) Working() bool {
	return r.Stage == listing || r.Stage == trying || r.Stage == repairing
}

// Asking reports whether the job waits for its confirmation.
func (r report) Asking() bool { return r.Stage == asking }

// Tone is the class of the stage's tag.
func (r report) Tone() string {
	switch r.Stage {
	case done:
		return "completed"
	case failed:
		return "failed"
	case listing, trying, asking, repairing:
		return "active"
	}
	return ""
}

// A job repairs only the owners whom its dry run repaired, and holds each to what that paid. So
// it does nothing that the operator was not told of.
type job struct {
	stop      context.CancelFunc
	confirmed chan struct{}

	mu    sync.Mutex
	state report
}

func (j *job) report() report {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

func (j *job) update(change func(*report)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.state)
}

// confirm starts the repair. A second confirmation does nothing.
func (j *job) confirm() (err error) {
	j.update(func(r *report) {
		if r.Stage == asking {
			r.Stage, r.Confirmed = repairing, true
			close(j.confirmed)
		} else if !r.Confirmed {
			err = web.Refused(fmt.Errorf("this repair cannot be confirmed, since its state is %q", r.Stage))
		}
	})
	return err
}

func (j *job) run(ctx context.Context, repair admin.BulkRepair, filter admin.OwnerFilter, options admin.RepairOptions) {
	defer j.stop()
	repair.Retrying = func(cause error) { j.update(func(r *report) { r.Trouble = cause.Error() }) }
	end, err := j.work(ctx, repair, filter, options)
	j.update(func(r *report) {
		switch r.Stage, r.Trouble = end, ""; {
		case err != nil && ctx.Err() != nil:
			r.Stage = stopped
		case err != nil:
			r.Trouble = err.Error()
		}
	})
}

func (j *job) work(ctx context.Context, repair admin.BulkRepair, filter admin.OwnerFilter, options admin.RepairOptions) (end stage, _ error) {
	owners, err := repair.Owners(ctx, filter, func(n int) { j.update(func(r *report) { r.Listed = n }) })
	if err != nil {
		return failed, err
	}
	j.update(func(r *report) { r.Stage = trying })
	all := admin.RepairBatchRequest{RepairOptions: options, Node: filter.Node, Owners: owners}
	all.DryRun, all.ListDue = true, true
	tried, err := repair.Run(ctx, all, func(t admin.RepairTally) {
		j.update(func(r *report) { r.Tried, r.Trouble = tally{t, t.Owners(), true}, "" })
	})
	switch {
	case err != nil:
		return failed, err
	case tried.Repaired == 0:
		return needless, nil
	case !j.awaitConfirmation(ctx):
		return expired, ctx.Err()
	}
	all.DryRun, all.ListDue, all.Owners = false, false, tried.Due
	if _, err := repair.Run(ctx, all, func(t admin.RepairTally) {
		j.update(func(r *report) { r.Made, r.Trouble = tally{t, t.Owners(), false}, "" })
	}); err != nil {
		return failed, err
	}
	return done, nil
}

func (j *job) awaitConfirmation(ctx context.Context) (confirmed bool) {
	j.update(func(r *report) { r.Stage, r.ConfirmBy = asking, time.Now().Add(confirmWait) })
	select {
	case <-j.confirmed:
	case <-ctx.Done():
	case <-time.After(confirmWait):
	}
	// The lock decides between a confirmation and the deadline, if they come together.
	j.update(func(r *report) {
		if confirmed = r.Confirmed; !confirmed {
			r.Stage = expired
		}
	})
	return confirmed
}

// maxOpen bounds the jobs that have not ended, since each holds its list of owners. maxKept bounds all.
const maxOpen, maxKept = 4, 50

// jobs are the bulk repairs of this process, the newest first. They are kept only in memory, since
// the owners themselves remember a repair.
type jobs struct {
	mu  sync.Mutex
	all []*job
}

var errBusy = web.Refused(fmt.Errorf("%d bulk repairs are at work already: wait for one, or stop it", maxOpen))

// start begins a job's dry run. To make room, it may stop the oldest job that awaits confirmation.
func (s *jobs) start(ctx context.Context, repair admin.BulkRepair, o order, filter admin.OwnerFilter, options admin.RepairOptions) (report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	working, waiting := 0, 0
	for _, j := range s.all {
		if r := j.report(); r.Working() && !r.Confirmed && r.Order == o {
			return r, nil // The form was sent twice.
		} else if r.Working() {
			working++
		}
	}
	if working >= maxOpen {
		return report{}, errBusy
	}
	kept := 0
	s.all = slices.DeleteFunc(s.all, func(j *job) (forget bool) {
		j.update(func(r *report) {
			if r.Asking() {
				if waiting++; working+waiting >= maxOpen {
					r.Stage = expired
					j.stop()
				}
			}
			kept++
			forget = kept >= maxKept && !r.Working() && !r.Asking()
		})
		return forget
	})
	ctx, stop := context.WithCancel(ctx)
	j := &job{stop: stop, confirmed: make(chan struct{}), state: report{ID: rand.Text(), Order: o, Began: time.Now(), Stage: listing}}
	s.all = slices.Insert(s.all, 0, j)
	go j.run(ctx, repair, filter, options)
	return j.report(), nil
}

var errUnknown = web.NotFound(errors.New("this process does not know that repair: it may have restarted since"))

func (s *jobs) find(id string) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.all, func(j *job) bool { return j.report().ID == id }); i >= 0 {
		return s.all[i], nil
	}
	return nil, errUnknown
}

func (s *jobs) reports() (all []report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.all {
		all = append(all, j.report())
	}
	return all
}
