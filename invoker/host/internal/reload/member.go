package reload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
)

const (
	// refused is the code of a failure that the same files would meet again.
	refused = "refused"
	// maxLines and maxLineBytes keep a list of faults or warnings within one NATS message.
	maxLines, maxLineBytes = 50, 1000
)

// A Cluster is what a reload needs of the processes that share a world.
type Cluster interface {
	// Members returns the ids of the live processes, this one among them.
	Members() []string
	// Rank returns that of the content which this process plays. Only the highest are given partitions.
	Rank() uint64
	// Promote makes some content the newest that the cluster has seen, and returns its rank.
	Promote(context.Context, *Content) (rank uint64, _ error)
	// Announce tells the others what this process now plays.
	Announce(c *Content, rank uint64)
}

// A Member is one process's part in a reload.
type Member struct {
	Library *Library
	Router  *route.Router
	Logger  *slog.Logger
	Release string
	// Cluster is nil outside one.
	Cluster Cluster

	// failure is why the last reload that this process led has failed, until there is a later one.
	failure atomic.Pointer[string]
}

// An offer is a process's answer in the first round.
type offer struct {
	// Digest identifies the files, and Build the program that has loaded them.
	Digest string `json:"digest"`
	Build  string `json:"build"`
	// Rank is that of the content in play.
	Rank uint64 `json:"rank"`
	// Changed says that the process, or one of its partitions, plays something else.
	Changed bool `json:"changed"`
	// Checked are the partitions that would accept the content.
	Checked  []int    `json:"checked"`
	Warnings []string `json:"warnings"`
	// Flaws are the warnings that each partition logs for itself when it registers the definitions.
	Flaws []string `json:"flaws"`
}

// An order is the request of the second round.
type order struct {
	Digest string `json:"digest"`
	Rank   uint64 `json:"rank"`
}

// prepare is the first round: it loads and checks the files, and keeps them for apply.
func (m *Member) prepare(ctx context.Context, _ struct{}, _ rpc.Progress) (o offer, _ error) {
	l := m.Library
	if l.load == nil {
		return o, &invoker.QueryError{Code: "unsupported", Message: "there is nothing to reload, since serve was given no content folder"}
	}
	err := l.locked(ctx, func() error {
		next, err := l.read()
		current := l.Current()
		if err == nil {
			err = next.newFaults(current)
		}
		if err == nil && m.Cluster != nil {
			// A tree may first run between the rounds. One partition would then refuse what the others took.
			err = patch.CheckMemories(next.Catalog, current.Catalog.Shapes())
		}
		if err != nil {
			return refusal(err)
		}
		o = offer{Digest: next.Digest, Build: next.build(m.Release), Changed: next.Digest != current.Digest}
		if m.Cluster != nil {
			o.Rank = m.Cluster.Rank()
		}
		for _, run := range m.Router.Runners() {
			if err := run.CheckContent(ctx, next.Catalog); err != nil {
				return markRefusal(err)
			}
			status, _ := run.Status(ctx) // A partition that is not ready can still reload.
			o.Checked, o.Changed = append(o.Checked, run.Share().Index), o.Changed || status.Digest != next.Digest
		}
		for _, flaw := range next.Catalog.Warnings {
			o.Flaws = append(o.Flaws, flaw.Error())
		}
		o.Warnings, o.Flaws = brief(slices.Concat(next.breaks(current), next.Warnings)), brief(o.Flaws)
		l.prepared = next
		return nil
	})
	return o, err
}

// apply is the second round. It goes on if the caller is lost, so that no partition is passed over.
func (m *Member) apply(ctx context.Context, o order, _ rpc.Progress) (none struct{}, _ error) {
	l := m.Library
	return none, l.locked(ctx, func() error {
		next := l.prepared
		if next == nil || next.Digest != o.Digest {
			return errors.New("another reload has begun")
		}
		var failures []error
		runners := m.Router.Runners()
		for _, run := range runners {
			// The successor of a partition that has stopped starts with its own process's content.
			if err := run.Reload(context.WithoutCancel(ctx), next.Content); err != nil && (m.Cluster == nil || !errors.Is(err, partition.ErrStopped)) {
				failures = append(failures, markRefusal(err))
			}
		}
		// If any partition has changed, the process follows it, and the next reload tries the others again.
		if len(failures) > 0 && len(failures) == len(runners) {
			return failures[0]
		}
		l.current.Store(next)
		if m.Cluster != nil {
			m.Cluster.Announce(next, o.Rank)
		}
		m.Logger.Info("reloaded the content", "digest", next.Digest)
		return errors.Join(failures...)
	})
}

// Failure returns why the last reload that this process led has failed, or "".
func (m *Member) Failure() string {
	if failure := m.failure.Load(); failure != nil {
		return *failure
	}
	return ""
}

// Listen subscribes to the rounds that other processes lead, until done closes. serve answers them.
func (m *Member) Listen(done <-chan struct{}) (serve func(context.Context), _ error) {
	if m.Cluster == nil {
		return func(context.Context) {}, nil
	}
	r := m.Router
	queue, err := rpc.Listen(r.Conn, r.World, m.subject(r.Process, "*"), done, func(*nats.Msg) bool { return true })
	return func(ctx context.Context) {
		queue.Serve(ctx, func(ctx context.Context, msg *nats.Msg) ([]byte, error) {
			switch msg.Subject {
			case m.subject(r.Process, prepareRound):
				m.failure.Store(nil) // Another process leads now, and keeps the outcome.
				return rpc.JSON(m.prepare)(ctx, msg)
			case m.subject(r.Process, applyRound):
				return rpc.JSON(m.apply)(ctx, msg)
			}
			return nil, rpc.BadRequest("unknown request %.200q", msg.Subject)
		})
	}, err
}

const prepareRound, applyRound = "prepare", "apply"

// subject is in hexadecimal, since a process's id holds its machine's name, which may have dots.
func (m *Member) subject(process, round string) string {
	return fmt.Sprintf("%s.internal.ask.reload.%x.%s", m.Router.World, process, round)
}

func refusal(err error) error {
	return &invoker.QueryError{Code: refused, Message: strings.Join(brief(strings.Split(err.Error(), "\n")), "\n")}
}

// markRefusal gives a partition's refusal its code, and leaves any other error as it is.
func markRefusal(err error) error {
	if errors.As(err, new(partition.RefusedError)) {
		return refusal(err)
	}
	return err
}

// brief cuts a list to the limits, and says how many lines it has left out.
func brief(lines []string) (kept []string) {
	for _, line := range lines[:min(len(lines), maxLines)] {
		kept = append(kept, strings.ToValidUTF8(line[:min(len(line), maxLineBytes)], ""))
	}
	if more := len(lines) - maxLines; more > 0 {
		kept = append(kept, fmt.Sprintf("and %d more", more))
	}
	return kept
}
