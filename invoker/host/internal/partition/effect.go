package partition

import (
	"context"
	"time"
)

// An Input is something that has happened: a finished [Task], a [Request], [Wake], [Shutdown]
// or [Abort].
type Input interface{ apply(*Partition) }

// Wake says only that time has passed, or that the context of a Request has ended.
type Wake struct{}

// Shutdown asks the partition to commit what it has read, publish what it can, and stop.
type Shutdown struct{}

// Abort stops the partition at once. What was not committed is read again at the next start.
type Abort struct{ Err error }

func (Wake) apply(*Partition)      {}
func (a Abort) apply(p *Partition) { p.stop(a.Err) }

// An Effect is something for the driver to do, in any order and at any time: a [Task], a [Reply],
// an [Alarm] or a [Stop].
type Effect interface{ effect() }

// A Task is work that may block, such as a read, a commit or a publish.
type Task struct {
	// Name says which of those it is.
	Name string

	ctx context.Context
	// run is called outside Step, so it may touch only the backends and what the task was given.
	run func(context.Context, Client) error
	// done is called inside Step, with the error of run.
	done func(error)
	err  error
}

// Run does the work. The driver must then give the Task to Step.
func (t *Task) Run(c Client) { t.err = t.run(t.ctx, c) }

func (t *Task) apply(*Partition) { t.done(t.err) }

// A Reply ends a [Request].
type Reply struct {
	Request *Request
	Err     error
}

// An Alarm asks for a [Wake] at an uptime, in place of any earlier Alarm.
type Alarm struct{ At time.Duration }

// Stop says that the partition has ended. Err is nil after a clean [Shutdown]. The contexts of
// its Tasks have ended too, and the store may be closed once those have returned.
type Stop struct{ Err error }

func (*Task) effect() {}
func (Reply) effect() {}
func (Alarm) effect() {}
func (Stop) effect()  {}
