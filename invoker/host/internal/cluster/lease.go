package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// leaseTime is the bucket's, since an update drops a key's own. It is most of the time
	// that a partition waits after its process is killed.
	leaseTime  = 5 * time.Second
	renewEvery = time.Second
)

// ErrLeased means that another process has the lease.
var ErrLeased = errors.New("another process has the partition's lease")

// A Lease is one process's turn at a partition.
type Lease struct {
	// Since is greater for each later lease.
	Since uint64

	kv          jetstream.KeyValue
	key, holder string
	revision    uint64
	// renewed is when the last write that succeeded was sent.
	renewed atomic.Pointer[time.Time]
}

// Acquire takes a partition's lease for a holder, or fails with [ErrLeased].
func (c *Cluster) Acquire(ctx context.Context, partition int, holder string) (*Lease, error) {
	l := &Lease{kv: c.leases, key: strconv.Itoa(partition), holder: holder}
	if err := l.renew(ctx); err != nil {
		return nil, err
	}
	l.Since = l.revision
	return l, nil
}

// Fresh reports that nobody else can have the lease yet.
func (l *Lease) Fresh() bool { return time.Since(*l.renewed.Load()) < leaseTime }

// Keep renews the lease until ctx ends, or until another has it. It outlasts a NATS that
// cannot answer: nobody can take a lease then, and the log is what keeps a writer out.
func (l *Lease) Keep(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(renewEvery):
		}
		if err := l.renew(ctx); errors.Is(err, ErrLeased) {
			return err
		}
	}
}

func (l *Lease) renew(ctx context.Context) error {
	// A renewal is not given up half-way, or Release would not know the revision.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	sent := time.Now()
	revision, err := l.kv.Update(ctx, l.key, []byte(l.holder), l.revision)
	if conflicted(err) {
		// It has lapsed or been released, or else the ack of a write of ours was lost.
		var entry jetstream.KeyValueEntry
		switch entry, err = l.kv.Get(ctx, l.key); {
		case errors.Is(err, jetstream.ErrKeyNotFound):
			revision, err = l.kv.Create(ctx, l.key, []byte(l.holder))
		case err != nil:
		case string(entry.Value()) == l.holder:
			revision, err = l.kv.Update(ctx, l.key, []byte(l.holder), entry.Revision())
		default:
			return ErrLeased
		}
	}
	if err != nil {
		return fmt.Errorf("write lease %s: %w", l.key, err)
	}
	l.revision = revision
	l.renewed.Store(&sent)
	return nil
}

// Release spares the next holder the wait, if it can. Keep must have returned.
func (l *Lease) Release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	_ = l.kv.Delete(ctx, l.key, jetstream.LastRevision(l.revision)) // or else it lapses
}
