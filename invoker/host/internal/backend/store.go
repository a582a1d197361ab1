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
