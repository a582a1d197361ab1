package world

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// A parallelResident is a [nodes.Resident] that can do most of its Wake with no scope, and so at the
// same time as others.
type parallelResident interface {
	// WakesInParallel reports whether it wants WakeInParallel in place of Wake.
	WakesInParallel() bool
	// WakeInParallel must touch nothing that owners share until it has called begin, which it may do once.
	WakeInParallel(now time.Duration, limit int, begin func() nodes.Scope) (done int)
	// FinishWake follows in a step of its own, and takes what could wait for a scope.
	FinishWake(s nodes.Scope)
}

// A round wakes several residents, perhaps at once. One that needs a step waits until all before it in
// the round have finished. So steps run one at a time and in the round's order, and the results do not
// depend on how many goroutines share the work.
type round struct {
	runner *exec.Runner
	wakes  []wake
	now    int64
	// share is the limit of each wake.
	share int
	// started counts the wakes that goroutines have taken. They are taken in order, so the earliest
	// that is unfinished is always running, and waits for nothing.
	started atomic.Int64
}

type wake struct {
	owner    *state.Owner
	resident parallelResident
	// finished is done when the wake is, and then the fields below hold its result.
	finished sync.WaitGroup
	done     int
	faulted  bool
	// escaped is a panic that no step contains, such as one in the program's Logger.
	escaped any
}

// run wakes the residents of owners, which must be parallelResidents, and returns how much they did.
// parallel is as in [Config].
func (r *round) run(owners []*state.Owner, parallel func(most int, work func())) (done int) {
	r.wakes = make([]wake, len(owners))
	for i, o := range owners {
		w := &r.wakes[i]
		w.owner, w.resident = o, o.Resident().Resident.(parallelResident)
		w.finished.Add(1)
	}
	if parallel != nil {
		parallel(len(owners), r.work)
	} else {
		r.work()
	}
	for i := range r.wakes {
		w := &r.wakes[i]
		if w.escaped != nil {
			panic(w.escaped) // The caller can recover it only on its own goroutine.
		}
		fault := r.runner.Run(w.owner, r.now, func(s nodes.Scope) error { w.resident.FinishWake(s); return nil })
		if done += w.done; w.faulted || fault != nil {
			w.owner.Resident().NotBefore = time.Duration(r.now) + wakeRetry
		}
	}
	return done
}

// work runs wakes until none is left. Any number of goroutines may call it.
func (r *round) work() {
	for {
		i := int(r.started.Add(1)) - 1
		if i >= len(r.wakes) {
			return
		}
		r.wake(&r.wakes[i], r.wakes[:i])
	}
}

func (r *round) wake(w *wake, earlier []wake) {
	defer w.finished.Done()
	defer func() { w.escaped = recover() }()
	var scope nodes.Scope
	begin := func() nodes.Scope {
		if scope == nil {
			for i := range earlier {
				earlier[i].finished.Wait()
			}
			scope = r.runner.Begin(w.owner, r.now)
		}
		return scope
	}
	defer func() {
		if p := recover(); p != nil {
			w.faulted = begin().Try(func() error { panic(p) }) != nil // Try reports it.
		}
		if scope != nil {
			r.runner.End()
		}
	}()
	w.done = w.resident.WakeInParallel(time.Duration(r.now), r.share, begin)
}
