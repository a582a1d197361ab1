package reload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// A Leader takes every process through the two rounds. Only the coordinator's does, so that
// reloads run one at a time.
type Leader struct {
	*Member
	turn *semaphore.Weighted
	call route.Call[struct{}, admin.ReloadAnswer]
}

// NewLeader registers its call with the member's router.
func NewLeader(m *Member) *Leader {
	l := &Leader{Member: m, turn: semaphore.NewWeighted(1)}
	l.call = route.Register(m.Router, "reload", l.lead)
	return l
}

// Reload is the admin command.
func (l *Leader) Reload(ctx context.Context, none struct{}, p rpc.Progress) (admin.ReloadAnswer, error) {
	return l.call.On(ctx, backend.Coordinator, none, p)
}

func (l *Leader) lead(ctx context.Context, _ *runner.Runner, _ struct{}, p rpc.Progress) (admin.ReloadAnswer, error) {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return admin.ReloadAnswer{}, err
	}
	defer l.turn.Release(1)
	answer, err := l.runRounds(ctx, p)
	switch failure := rpc.Coded(err); {
	case err == nil:
		l.failure.Store(nil)
	case failure.Code == "unsupported" && l.Cluster == nil:
	case ctx.Err() == nil:
		l.failure.Store(&failure.Message)
		for fault := range strings.Lines(failure.Message) {
			l.Logger.Error("cannot reload the content", "problem", strings.TrimSpace(fault))
		}
	}
	return answer, err
}

func (l *Leader) runRounds(ctx context.Context, p rpc.Progress) (answer admin.ReloadAnswer, err error) {
	processes := []string{l.Router.Process}
	if l.Cluster != nil {
		processes = l.Cluster.Members()
	}
	p.Report("checking", 0)
	offers, err := askAll(ctx, l.Member, processes, prepareRound, struct{}{}, l.prepare)
	if err == nil {
		err = agree(processes, offers, l.Router.Partitions)
	}
	if err != nil {
		return answer, err
	}
	own := offers[slices.Index(processes, l.Router.Process)]
	answer = admin.ReloadAnswer{Content: own.Digest, Warnings: slices.Concat(own.Warnings, own.Flaws)}
	if !slices.ContainsFunc(offers, func(o offer) bool { return o.Changed }) {
		return answer, nil
	}

	p.Report("reloading", 0)
	next := order{Digest: own.Digest}
	if l.Cluster != nil {
		err = l.Library.locked(ctx, func() (err error) {
			next.Rank, err = l.Cluster.Promote(ctx, l.Library.prepared)
			return err
		})
		if err != nil {
			return admin.ReloadAnswer{}, err
		}
	}
	if _, err = askAll(context.WithoutCancel(ctx), l.Member, processes, applyRound, next, l.apply); err != nil {
		if l.Cluster != nil {
			// The cause is not wrapped, since its code would say that nothing has changed.
			err = fmt.Errorf("some partitions may have reloaded, which status will show, so run reload again: %s", err.Error())
		}
		return admin.ReloadAnswer{}, err
	}
	for _, warning := range own.Warnings {
		l.Logger.Warn("content file", "problem", warning)
	}
	answer.Changed = true
	return answer, nil
}

// askAll runs one round on all the processes at once. Its error is that of the first which fails.
func askAll[Q, A any](ctx context.Context, m *Member, processes []string, round string, request Q, own func(context.Context, Q, rpc.Progress) (A, error)) ([]A, error) {
	answers, errs := make([]A, len(processes)), make([]error, len(processes))
	var calls sync.WaitGroup
	for i, process := range processes {
		calls.Go(func() {
			if process == m.Router.Process {
				answers[i], errs[i] = own(ctx, request, nil)
			} else {
				answers[i], errs[i] = rpc.Call[A](ctx, m.Router.Conn, m.subject(process, round), request, silenceLimit, nil)
			}
		})
	}
	calls.Wait()
	for i, err := range errs {
		switch failure := rpc.Coded(err); {
		case err == nil:
		case m.Cluster == nil:
			return nil, failure
		default:
			return nil, &invoker.QueryError{Code: failure.Code, Message: fmt.Sprintf("process %s:\n%s", processes[i], failure.Message)}
		}
	}
	return answers, nil
}

// agree refuses offers that differ, or that leave a partition unchecked.
func agree(processes []string, offers []offer, partitions int) error {
	if slices.ContainsFunc(offers, func(o offer) bool { return o.Digest != offers[0].Digest }) {
		lines := []string{"the processes have different files, so give all the same and reload again"}
		for i, o := range offers {
			lines = append(lines, fmt.Sprintf("process %s has %s", processes[i], o.Digest))
		}
		return &invoker.QueryError{Code: "refused", Message: strings.Join(lines, "\n")}
	}
	if i := slices.IndexFunc(offers, func(o offer) bool { return o.Build != offers[0].Build }); i >= 0 {
		return refusal(fmt.Errorf("the processes %s and %s are of different releases, so finish the deploy first", processes[0], processes[i]))
	}
	for index := range partitions {
		if !slices.ContainsFunc(offers, func(o offer) bool { return slices.Contains(o.Checked, index) }) {
			return fmt.Errorf("no process holds partition %d, so the content cannot be checked against it: try again later", index)
		}
	}
	return nil
}
