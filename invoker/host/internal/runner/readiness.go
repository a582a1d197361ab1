package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
)

// A watch follows a partition under a lock of its own, which is never held during Step.
type watch struct {
	mu        sync.Mutex
	readiness partition.Readiness
	stepping  bool
	stepBegan time.Duration
}

func (w *watch) beginStep(now time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stepping, w.stepBegan = true, now
}

func (w *watch) endStep(p *partition.Partition) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stepping = false
	w.readiness.Observe(p)
}

var errBlocked = errors.New("play has been blocked in a node or in a read of the store")

func (w *watch) check(now time.Duration) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if took := now - w.stepBegan; w.stepping && took > partition.StallLimit {
		return fmt.Errorf("%w for %s", errBlocked, took.Round(time.Second))
	}
	return w.readiness.Check(now)
}

// CheckReady returns nil while events are being read, committed and published, and otherwise the
// cause. It does not wait for Step.
func (r *Runner) CheckReady() error {
	err := r.driver.watch.check(clock.Now().Uptime)
	if err == nil && !r.Current() {
		return errors.New("the partition's lease could not be renewed")
	}
	return err
}

// Stuck reports that Step is blocked, or a commit that needs only the disk. With a log, a commit
// may be waiting for NATS.
func (r *Runner) Stuck() bool {
	w, now := &r.driver.watch, clock.Now().Uptime
	if errors.Is(w.check(now), errBlocked) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return r.cfg.Partition.Log == backend.NoLog{} && w.readiness.CommitStuck(now)
}

// Status is [partition.Client.Status], with the cause if the partition is not ready. It waits for
// Step no longer than ctx lasts, and then has only the store's cursor.
func (r *Runner) Status(ctx context.Context) (_ partition.Status, cause error) {
	// Each question stays behind as a goroutine until Step returns, so none is added to a long block.
	if cause = r.CheckReady(); !errors.Is(cause, errBlocked) {
		answer := make(chan partition.Status, 1)
		go func() {
			defer close(answer)
			if status, err := r.Client.Status(ctx); err == nil {
				answer <- status
			}
		}()
		select {
		case status, answered := <-answer:
			if answered {
				return status, r.CheckReady()
			}
		case <-ctx.Done():
		}
		cause = cmp.Or(r.CheckReady(), errors.New("the partition did not answer in time"))
	}
	return partition.Status{Cursor: r.Store().Head().Cursor.Sequence}, cause
}
