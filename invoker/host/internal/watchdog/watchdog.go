package watchdog

import (
	"context"
	"sync"
	"time"
)

const (
	// Limit is how long a small operation may take.
	Limit = 10 * time.Second
	// slowestRate, in bytes a second, gives a large operation more time.
	slowestRate = 1 << 20

	checkEvery = 250 * time.Millisecond
)

// A Watchdog times the operations on one store. Its zero value is ready, and it is safe for
// concurrent use.
type Watchdog struct {
	mu sync.Mutex
	// now grows with each check and not with the clock, so time for which the whole process was
	// paused does not count against the disk.
	now time.Duration
	// deadlines has one for each running operation, under its number.
	deadlines map[uint64]time.Duration
	begun     uint64
}

// An Operation is a use of the disk that has begun.
type Operation struct {
	watchdog *Watchdog
	number   uint64
}

// Begin starts to time an operation that writes or reads so many bytes.
func (w *Watchdog) Begin(bytes int) Operation {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.deadlines == nil {
		w.deadlines = map[uint64]time.Duration{}
	}
	w.begun++
	w.deadlines[w.begun] = w.now + Limit + time.Duration(bytes/slowestRate)*time.Second
	return Operation{w, w.begun}
}

// End may be called twice.
func (o Operation) End() {
	o.watchdog.mu.Lock()
	defer o.watchdog.mu.Unlock()
	delete(o.watchdog.deadlines, o.number)
}

// AwaitHang reports whether an operation became overdue before ctx ended.
func (w *Watchdog) AwaitHang(ctx context.Context) bool { return w.await(ctx, true) }

// AwaitRecovery reports whether the overdue operations ended before ctx did.
func (w *Watchdog) AwaitRecovery(ctx context.Context) bool { return w.await(ctx, false) }

func (w *Watchdog) await(ctx context.Context, hung bool) bool {
	for tick := time.Tick(checkEvery); ; {
		select {
		case <-ctx.Done():
			return false
		case <-tick:
			if w.check() == hung {
				return true
			}
		}
	}
}

func (w *Watchdog) check() (hung bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.now += checkEvery
	for _, deadline := range w.deadlines {
		hung = hung || deadline < w.now
	}
	return hung
}
