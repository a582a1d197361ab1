package backend

import (
	"context"
	"time"
)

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
