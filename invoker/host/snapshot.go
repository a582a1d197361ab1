package host

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	snapshotCheck = time.Second
	// publishWait outlasts an election in NATS.
	publishWait = 30 * time.Second
	// What a killed process has left is swept once nothing can still be about to use it.
	sweepEvery, orphanAge = 10 * time.Minute, time.Hour
)

// snapshotLoop bounds the log. It lets that grow to the size of the last snapshot, so that
// snapshots cost no more than commits do.
func (p *partition) snapshotLoop(ctx context.Context) error {
	var trouble complaint
	latest, swept := p.seat.snapshot, time.Now()
	return every(ctx, snapshotCheck, func() (err error) {
		grown := p.store.Head().Log.Bytes - latest.Last.Head.Log.Bytes
		switch {
		case grown > uint64(max(p.cfg.SnapshotBytes, latest.Object.Bytes)):
			var next cluster.Snapshot
			if next, err = p.snapshot(ctx); err == nil {
				latest = next
				trouble.clear()
			}
		case p.seat.index == coordinator && time.Since(swept) > sweepEvery:
			swept = time.Now()
			err = p.seat.cluster.Sweep(ctx, swept.Add(-orphanAge))
		}
		if err != nil && pause(ctx, 5*snapshotCheck) {
			trouble.log(p.cfg.Logger, "cannot bound the log; retrying", err)
		}
		return nil
	})
}

func (p *partition) snapshot(ctx context.Context) (s cluster.Snapshot, err error) {
	s.Object, err = p.seat.cluster.Put(ctx, func(visit record.Visit) (err error) {
		p.engine.mu.Lock()
		s.Last.Head, err = p.engine.picture(ctx, visit)
		return err
	})
	if err != nil {
		return s, err
	}
	s.Last.At = time.Now().UnixNano()
	return s, p.seat.log.Advance(ctx, s)
}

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
