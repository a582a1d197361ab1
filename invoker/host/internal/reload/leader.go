package reload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go"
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
	// silenceLimit is how long another process may go without a sign that it is at work.
	silenceLimit time.Duration
}

// NewLeader registers its call with the member's router.
func NewLeader(m *Member) *Leader {
	l := &Leader{Member: m, turn: semaphore.NewWeighted(1), silenceLimit: 3 * time.Second}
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
	if err == nil {
		l.failure.Store(nil)
	} else if ctx.Err() == nil {
		l.noteFailure(rpc.Coded(err).Message)
	}
	return answer, err
}

func (l *Leader) noteFailure(faults string) {
	for fault := range strings.Lines(faults) {
		l.Logger.Error("cannot reload the content", "problem", strings.TrimSpace(fault))
	}
	// With fixed definitions no reload can succeed, so the status would show the failure for ever.
	if l.Library.load != nil {
		l.failure.Store(&faults)
	}
}

func (l *Leader) runRounds(ctx context.Context, p rpc.Progress) (admin.ReloadAnswer, error) {
	processes := []string{l.Router.Process}
	if l.Cluster != nil {
		processes = l.Cluster.Members()
	}
	p.Report("checking", 0)
	offers, err := askAll(ctx, l, processes, prepareRound, struct{}{}, l.prepare)
	if err == nil {
		err = checkAgreement(processes, offers, l.Router.Partitions)
	}
	if err != nil {
		return admin.ReloadAnswer{}, err
	}
	own := offers[slices.Index(processes, l.Router.Process)]
	changed := slices.ContainsFunc(offers, func(o offer) bool { return o.Changed })
	// A reload that was cut short can leave a process with the same content and a lower rank,
	// which keeps it from being given partitions.
	if changed || slices.ContainsFunc(offers, func(o offer) bool { return o.Rank != own.Rank }) {
		p.Report("reloading", 0)
		if err := l.applyAll(ctx, processes, own.Digest); err != nil {
			return admin.ReloadAnswer{}, err
		}
		for _, warning := range own.Warnings {
			l.Logger.Warn("content file", "problem", warning)
		}
	}
	return admin.ReloadAnswer{Content: own.Digest, Changed: changed, Warnings: slices.Concat(own.Warnings, own.Flaws)}, nil
}

// applyAll is the second round. Once any process may have been told, it goes on although ctx ends.
func (l *Leader) applyAll(ctx context.Context, processes []string, digest string) error {
	next := order{Digest: digest}
	if l.Cluster == nil {
		_, err := l.apply(context.WithoutCancel(ctx), next, nil)
		return err
	}
	err := l.Library.locked(ctx, func() (err error) {
		next.Rank, err = l.Cluster.Promote(ctx, l.Library.prepared)
		return err
	})
	if err != nil {
		return fmt.Errorf("record the content in NATS: %w", err)
	}
	if _, err = askAll(context.WithoutCancel(ctx), l, processes, applyRound, next, l.apply); err != nil {
		// The cause is not wrapped, since its code would say that nothing has changed.
		return fmt.Errorf("some partitions may have reloaded, which status will show, so run reload again: %s", err.Error())
	}
	return nil
}

// askAll runs one round on all the processes at once. own is this process's part in it.
func askAll[Q, A any](ctx context.Context, l *Leader, processes []string, round string, request Q, own func(context.Context, Q, rpc.Progress) (A, error)) ([]A, error) {
	answers, errs := make([]A, len(processes)), make([]error, len(processes))
	var calls sync.WaitGroup
	for i, process := range processes {
		calls.Go(func() {
			if process == l.Router.Process {
				answers[i], errs[i] = own(ctx, request, nil)
				return
			}
			answers[i], errs[i] = rpc.Call[A](ctx, l.Router.Conn, l.subject(process, round), request, l.silenceLimit, nil)
			switch {
			case errors.Is(errs[i], nats.ErrNoResponders):
				errs[i] = errors.New("it does not answer: it has stopped, is cut off from NATS, or is of a release that cannot reload")
			case errors.Is(errs[i], context.DeadlineExceeded) && ctx.Err() == nil:
				errs[i] = fmt.Errorf("it has been silent for %v: it hangs, has died, or is cut off from NATS", l.silenceLimit)
			}
		})
	}
	calls.Wait()
	if l.Cluster == nil && errs[0] != nil {
		return nil, rpc.Coded(errs[0])
	}
	return answers, joinFailures(processes, errs)
}

// joinFailures lists each different failure once, under the processes that have it. The code is
// that of a refusal if there is one, since trying again is then no use.
func joinFailures(processes []string, errs []error) error {
	var code string
	var messages []string
	failed := map[string][]string{}
	for i, err := range errs {
		if err == nil {
			continue
		}
		failure := rpc.Coded(err)
		if code == "" || failure.Code == refused {
			code = failure.Code
		}
		if failed[failure.Message] == nil {
			messages = append(messages, failure.Message)
		}
		failed[failure.Message] = append(failed[failure.Message], processes[i])
	}
	if messages == nil {
		return nil
	}
	for i, message := range messages {
		names := failed[message]
		messages[i] = fmt.Sprintf("%s %s:\n%s", english.PluralWord(len(names), "process", "processes"), strings.Join(names, ", "), message)
	}
	// Each list may be at its limit, and many processes may have one.
	const shown = 4
	if more := len(messages) - shown; more > 0 {
		messages = append(messages[:shown], "and "+english.Plural(more, "other failure", ""))
	}
	return &invoker.QueryError{Code: code, Message: strings.Join(messages, "\n")}
}

// checkAgreement refuses offers that differ, or that leave a partition unchecked.
func checkAgreement(processes []string, offers []offer, partitions int) error {
	if slices.ContainsFunc(offers, func(o offer) bool { return o.Digest != offers[0].Digest }) {
		lines := []string{"the processes have different files, so give all the same and reload again"}
		for i, o := range offers {
			lines = append(lines, fmt.Sprintf("process %s has %s", processes[i], o.Digest))
		}
		return &invoker.QueryError{Code: refused, Message: strings.Join(lines, "\n")}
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
