package membership

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/watchdog"
)

// restWait is how long a process takes no partition after its disk has begun to answer again.
const restWait = 30 * time.Second

var errDiskHung = errors.New("the disk hangs or lately did, so this process takes no partition")

// supervise runs the worker, and returns when that has ended or its disk has hung. It then gives
// up the lease, and leaves the worker to end whenever the disk answers.
func (w *worker) supervise(ctx, stop context.Context) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	running, finish := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer finish()
		w.err = w.run(ctx, stop)
		w.stop()
		w.ended.Store(true)
		signal(w.changed)
	}()
	if !w.disk.AwaitHang(running) {
		return
	}
	w.hung.Store(true)
	w.stop()
	abort()
	signal(w.changed)
	// This comes last, since the log may be on the same disk.
	w.cfg.Cluster.Logger.Error("the disk has hung, so this process gives up its partitions until it answers",
		"partition", w.partition, "data", w.cfg.Folder.dir, "limit", watchdog.Limit)
}

// checkDisk decides whether the process may hold partitions. It rests after a hang, but not while
// no other process could play.
func (p *Process) checkDisk() {
	if view := p.view.Load(); view != nil && !slices.ContainsFunc(*view, func(m Member) bool { return !m.Leaving && m.ID != p.ID }) {
		p.restUntil = time.Time{}
	}
	hung := slices.ContainsFunc(p.slots, func(s slot) bool { return s.worker != nil && s.worker.hung.Load() })
	unfit := hung || time.Now().Before(p.restUntil)
	if p.unfit.Swap(unfit) && !unfit {
		p.cfg.Cluster.Logger.Info("the disk answers, so this process takes partitions again")
	}
}
