package membership

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
)

const (
	// leaseTime is most of the time that a partition waits after its process is killed. It is
	// set on the bucket, since an update drops a key's own time to live.
	leaseTime  = 5 * time.Second
	renewEvery = time.Second
	// leaseBytes is far more than all leases take. Some accounts require every stream to have a size.
	leaseBytes = 1 << 20
)

// ErrLeased means that another process has the lease.
var ErrLeased = errors.New("another process has the partition's lease")

// A Lease is one process's right to hold a partition. It expires unless it is renewed.
type Lease struct {
	// Since is greater for each later lease.
	Since uint64

	kv          jetstream.KeyValue
	key, holder string
	revision    uint64
	// renewed is when the last write that succeeded was sent.
	renewed atomic.Pointer[time.Time]
}

// Leases are those of one world, kept in a NATS key-value bucket.
type Leases struct{ kv jetstream.KeyValue }

// OpenLeases creates the bucket if it is missing.
func OpenLeases(ctx context.Context, c *natslog.Cluster) (l Leases, err error) {
	bucket := strings.ToUpper(string(c.World)) + "_LEASES"
	_, err = c.EnsureStream(ctx, "KV_"+bucket, natslog.Size{Flag: "--max-log-bytes"}, func(replicas int) error {
		_, err := c.JetStream.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, TTL: leaseTime, Replicas: replicas, MaxBytes: leaseBytes})
		return err
	})
	if err == nil {
		l.kv, err = c.JetStream.KeyValue(ctx, bucket)
	}
	return l, err
}

// Acquire takes a partition's lease for a holder, or fails with [ErrLeased].
func (all Leases) Acquire(ctx context.Context, partition int, holder string) (*Lease, error) {
	l := &Lease{kv: all.kv, key: strconv.Itoa(partition), holder: holder}
	if err := l.renew(ctx); err != nil {
		return nil, err
	}
	l.Since = l.revision
	return l, nil
}

// Fresh reports whether the lease was renewed so recently that nobody else can have it.
func (l *Lease) Fresh() bool { return time.Since(*l.renewed.Load()) < leaseTime }

// Keep renews the lease until ctx ends, or until another process has it. It carries on while
// NATS cannot answer, since nobody can take a lease then, and the log keeps a second writer out.
func (l *Lease) Keep(ctx context.Context) error {
	for (backend.SystemClock{}).Sleep(ctx, renewEvery) {
		if err := l.renew(ctx); errors.Is(err, ErrLeased) {
			return err
		}
	}
	return nil
}

func (l *Lease) renew(ctx context.Context) error {
	// A renewal is not given up half-way, or Release would not know the revision.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	sent := time.Now()
	revision, err := l.kv.Update(ctx, l.key, []byte(l.holder), l.revision)
	if natslog.IsConflict(err) {
		// The lease has expired or been released, or the acknowledgement of our last write was lost.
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

// Release lets the next holder have the lease at once. Keep must have returned.
func (l *Lease) Release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	l.renewed.Store(&time.Time{})
	_ = l.kv.Delete(ctx, l.key, jetstream.LastRevision(l.revision)) // If this fails, the lease expires.
}
