package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// coordinator is the partition whose holder does what a world needs done once.
	coordinator = 0
	// silentFor is when a holder that has stopped reporting progress is given up.
	silentFor = 3 * time.Second
)

// A verb is something to ask of a partition, wherever that is. Its answer must survive JSON.
type verb[T any] struct {
	name string
	do   func(*partition, context.Context, order, Progress) (T, error)
}

// verbs is what a partition answers over NATS, by name.
var verbs = map[string]func(*partition, context.Context, order, Progress) (any, error){}

func newVerb[T any](name string, do func(*partition, context.Context, order, Progress) (T, error)) verb[T] {
	verbs[name] = func(p *partition, ctx context.Context, o order, progress Progress) (any, error) {
		answer, err := do(p, ctx, o, progress)
		return reply[T]{Answer: answer, Error: explain(err)}, nil
	}
	return verb[T]{name, do}
}

// A reply is any message from a partition. An answer may come with an error.
type reply[T any] struct {
	Answer   T                   `json:"answer"`
	Error    *invoker.QueryError `json:"error,omitzero"`
	Progress *struct {
		Stage string
		Done  int
	} `json:"progress,omitzero"`
}

func (h *Host) home(owner events.Owner) int { return record.PartitionOf(owner, len(h.held)) }

// local returns a partition if this process holds it, and nil otherwise.
func (h *Host) local(index int) *partition {
	if p := h.held[index].Load(); p != nil && p.current() {
		return p
	}
	return nil
}

// about asks the partition of the owner that an order is about.
func (v verb[T]) about(ctx context.Context, h *Host, o order) (T, error) {
	return v.ask(ctx, h, h.home(o.subject()), o, nil)
}

// everywhere asks all partitions at once. Their progress is summed.
func (v verb[T]) everywhere(ctx context.Context, h *Host, o order, progress Progress) ([]T, error) {
	answers, passed := make([]T, len(h.held)), make([]int, len(h.held))
	var mu sync.Mutex
	total := 0
	asks, ctx := errgroup.WithContext(ctx)
	for i := range answers {
		asks.Go(func() (err error) {
			answers[i], err = v.ask(ctx, h, i, o, func(stage string, done int) {
				mu.Lock()
				defer mu.Unlock()
				total, passed[i] = total+done-passed[i], done
				progress.report(stage, total)
			})
			return err
		})
	}
	return answers, asks.Wait()
}

func (v verb[T]) ask(ctx context.Context, h *Host, index int, o order, progress Progress) (answer T, err error) {
	// Between two holders there is a moment with none.
	for began := time.Now(); ; {
		if p := h.local(index); p != nil {
			return v.do(p, ctx, o, progress)
		}
		answer, err = v.request(ctx, h, index, o, progress)
		if !errors.Is(err, nats.ErrNoResponders) {
			return answer, err
		}
		if time.Since(began) > silentFor || !pause(ctx, 50*time.Millisecond) {
			return answer, fmt.Errorf("no process holds partition %d", index)
		}
	}
}

func verbSubject(world events.World, index int, name string) string {
	return string(world) + ".internal.ask." + strconv.Itoa(index) + "." + name
}

func (v verb[T]) request(ctx context.Context, h *Host, index int, o order, progress Progress) (none T, _ error) {
	o.Progress = true
	body, err := json.Marshal(o)
	if err != nil {
		return none, &invoker.QueryError{Code: "bad_request", Message: err.Error()}
	}
	replies, err := h.conn.SubscribeSync(h.conn.NewInbox())
	if err != nil {
		return none, err
	}
	defer func() { _ = replies.Unsubscribe() }() // fails only on a closed connection
	err = h.conn.PublishRequest(verbSubject(h.cfg.World, index, v.name), replies.Subject, body)
	for err == nil {
		var r reply[T]
		switch err = await(ctx, replies, &r); {
		case err != nil:
		case r.Progress != nil:
			progress.report(r.Progress.Stage, r.Progress.Done)
		case r.Error != nil:
			return r.Answer, r.Error
		default:
			return r.Answer, nil
		}
	}
	return none, fmt.Errorf("ask partition %d: %w", index, err)
}

func await[T any](ctx context.Context, replies *nats.Subscription, into *reply[T]) error {
	wait, cancel := context.WithTimeout(ctx, silentFor)
	defer cancel()
	msg, err := replies.NextMsgWithContext(wait)
	switch {
	case err == nil:
		return json.Unmarshal(msg.Data, into)
	case wait.Err() != nil && ctx.Err() == nil:
		return errors.New("its holder has gone silent")
	}
	return err
}

// serveVerbs answers other processes.
func (p *partition) serveVerbs(ctx context.Context) error {
	prefix := verbSubject(p.cfg.World, p.seat.index, "")
	asks, err := gather(p.conn, prefix+">", ctx.Done(), func(*nats.Msg) bool { return p.current() })
	if err != nil {
		return err
	}
	return serveRequests(ctx, p.cfg.World, asks, func(ctx context.Context, msg *nats.Msg) ([]byte, error) {
		do := verbs[strings.TrimPrefix(msg.Subject, prefix)]
		if do == nil {
			return nil, fmt.Errorf("the holder of partition %d is of another release, and does not know %s", p.seat.index, msg.Subject)
		}
		return takeOrder(msg, func(o order, progress Progress) (any, error) { return do(p, ctx, o, progress) })
	})
}
