package sim

import (
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
	// maxSwitches ends a run in which threads keep each other busy for ever.
	maxSwitches = 1_000_000
)

// A scheduler runs one thread at a time, chosen at random from those that can go on. When none
// can, it moves the virtual clock to the next deadline.
type scheduler struct {
	random *rand.Rand
	now    time.Duration
	// trace is nil unless the run is being described.
	trace io.Writer
	// failure is the first thing that went wrong, and ends the run.
	failure error

	threads []*thread
	current *thread
	// idle threads have finished their work, and are reused since their stacks have grown.
	idle []*thread
}

// A thread is a coroutine that belongs to a process.
type thread struct {
	name    string
	process *process
	// work is nil while the thread is idle.
	work func()
	// The thread can go on from wakeAt, or as soon as ready, which may be nil, returns true.
	wakeAt time.Duration
	ready  func() bool

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// killed is the panic that unwinds a thread of a dead process.
type killed struct{}

// spawn starts a thread, unless its process is dead.
func (s *scheduler) spawn(p *process, name string, work func()) {
	if p.dead {
		return
	}
	var t *thread
	if last := len(s.idle) - 1; last >= 0 {
		t, s.idle = s.idle[last], s.idle[:last]
	} else {
		t = &thread{}
		t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			for s.finish(t); yield(struct{}{}); {
				s.finish(t)
			}
		})
	}
	t.name, t.process, t.work, t.wakeAt, t.ready = name, p, work, s.now, nil
	s.threads = append(s.threads, t)
}

// finish runs a thread's work to its end. A panic in the code under test fails the run.
func (s *scheduler) finish(t *thread) {
	defer func() {
		t.work = nil
		if cause := recover(); cause != nil && cause != (killed{}) {
			s.failf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if !t.process.dead {
		t.work()
	}
}

// run switches between threads until the process is dead or the run has failed.
func (s *scheduler) run(main *process) {
	defer s.stopThreads()
	var runnable []*thread
	for switches := 0; !main.dead && s.failure == nil; {
		next := never
		runnable = runnable[:0]
		for _, t := range s.threads {
			switch {
			case t.process.paused && !t.process.dead:
			case t.process.dead || t.wakeAt <= s.now || t.ready != nil && t.ready():
				runnable = append(runnable, t)
			default:
				next = min(next, t.wakeAt)
			}
		}
		switch switches++; {
		case switches > maxSwitches:
			s.failf("the run does not end")
		case len(runnable) > 0:
			s.switchTo(runnable[s.random.IntN(len(runnable))])
		case next == never:
			s.failf("every thread is blocked")
		default:
			s.now = next
		}
	}
}

func (s *scheduler) switchTo(t *thread) {
	s.current = t
	if t.resume(); t.work == nil {
		at := slices.Index(s.threads, t)
		s.threads, s.idle = slices.Delete(s.threads, at, at+1), append(s.idle, t)
	}
}

func (s *scheduler) stopThreads() {
	s.trace = nil
	for _, t := range slices.Concat(s.threads, s.idle) {
		s.current, t.process.dead = t, true
		t.stop()
	}
}

// wait lets other threads run until ready returns true or the limit has passed. ready may be nil,
// and must change nothing. If the process is killed meanwhile, wait does not return.
func (s *scheduler) wait(limit time.Duration, ready func() bool) {
	t := s.current
	t.wakeAt, t.ready = s.now+min(limit, never-s.now), ready
	if t.process.dead || !t.yield(struct{}{}) || t.process.dead {
		panic(killed{})
	}
}

func (s *scheduler) sleep(d time.Duration) { s.wait(d, nil) }

func (s *scheduler) await(ready func() bool) { s.wait(never, ready) }

func (s *scheduler) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// upTo returns a positive duration, which is more often short than long.
func (s *scheduler) upTo(limit time.Duration) time.Duration {
	return 1 + time.Duration(s.random.Int64N(int64(limit)>>s.random.IntN(4)))
}

func (s *scheduler) tracef(format string, args ...any) {
	if s.trace != nil {
		who := s.current.process.name + " " + s.current.name
		_, _ = fmt.Fprintf(s.trace, "%11.6f  %-28s %s\n", s.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (s *scheduler) failf(format string, args ...any) {
	if s.failure == nil {
		s.failure = fmt.Errorf("at %.6f s: %s", s.now.Seconds(), fmt.Sprintf(format, args...))
		s.tracef("FAILED: "+format, args...)
	}
}
