package host

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

// publishWait outlasts an election in NATS.
const publishWait = 30 * time.Second

// picture visits all the store's keys as of the last entry staged, and returns that one's head
// once it is durable and its commands are published. It must be called holding mu, and
// releases that as soon as it has begun.
func (e *engine) picture(ctx context.Context, visit record.Visit) (record.Head, error) {
	release := sync.OnceFunc(e.mu.Unlock)
	defer release()
	if err := e.await(ctx, func() bool { return e.flushed > 0 }); err != nil {
		return record.Head{}, err
	}
	head, entry := e.staged, e.flushed
	walk := func(visit record.Visit) error { return e.store.WalkAll(release, visit) }
	err := Progress(nil).watch(ctx, "", walk)(visit)
	if release(); err != nil {
		return head, err
	}
	head.Published = head.Issued
	wait, cancel := context.WithTimeoutCause(ctx, publishWait, errors.New("the partition cannot commit, or cannot publish its commands"))
	defer cancel()
	err = e.until(wait, func() bool { return e.durable >= entry && e.head.Published >= head.Issued })
	if err != nil {
		err = cmp.Or(context.Cause(wait), err)
	}
	return head, err
}
