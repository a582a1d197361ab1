// Package backend defines what a partition needs from outside itself: a [Store], a [Log], a [Bus]
// and a [Clock]. They are implemented on bbolt by persist, on NATS by streams and eventlog, and
// in memory by the simulation.
package backend

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Store holds one partition's keys and recent commits. persist.Store describes each method.
type Store interface {
	Get(key string) ([]byte, error)
	Scan(from, to string, limit int) ([]record.Change, error)
	WalkAll(begun func(), visit record.Visit) error

	Stage(*record.Entry)
	Commit(*record.Entry) error
	Seed(all record.Walk, last record.Entry) error

	Head() record.Head
	Outbox(after uint64) ([]events.Command, error)
	Marks() ([]events.Mark, error)
	Forget(before time.Time) error
}

// A Log takes each commit before the Store does, so that another process can carry on from it.
type Log interface {
	// Stamp sets a head's place to that of the entry that will be appended next.
	Stamp(*record.Head)
	// Append returns once the entry is safe. After an error it may or may not count.
	Append(context.Context, *record.Entry) error
	// Check returns [ErrFenced] if another process has taken the log.
	Check(context.Context) error
}

// NoLog is the Log of a world that has one process, whose Store is the only copy.
type NoLog struct{}

func (NoLog) Stamp(*record.Head)                          {}
func (NoLog) Append(context.Context, *record.Entry) error { return nil }
func (NoLog) Check(context.Context) error                 { return nil }

// A Time is one reading of a process's two clocks.
type Time struct {
	// Wall is the machine's calendar time, which anybody may set.
	Wall time.Time
	// Uptime is positive, and only ever grows. Every deadline is on it.
	Uptime time.Duration
}

// A Clock is a process's source of time.
type Clock interface {
	Now() Time
	// Sleep reports whether d passed before ctx ended.
	Sleep(ctx context.Context, d time.Duration) bool
}

// SystemClock is the machine's Clock.
type SystemClock struct{}

var processStart = time.Now().Add(-time.Second)

func (SystemClock) Now() Time {
	now := time.Now()
	return Time{Wall: now.Round(0), Uptime: now.Sub(processStart)}
}

func (SystemClock) Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
