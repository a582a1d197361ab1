package backend

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
)

var (
	// ErrUnusable marks a failure that retrying cannot cure, such as an old server, a stream
	// that would lose data or a missing permission.
	ErrUnusable = errors.New("unusable NATS setup")
	// ErrMismatch means that the event stream does not continue from what the store has read.
	ErrMismatch = errors.New("event stream does not match the store")
	// ErrFenced means that another writer has taken the log.
	ErrFenced = errors.New("another process has taken the partition")
	// ErrBroken means that a [Bus] can no longer be used, and another must be opened.
	ErrBroken = errors.New("connection to NATS was lost")
	// ErrFull means that [Bus.Trim] did all its work, and the event stream still has no room.
	ErrFull = errors.New("the event stream is full, and refuses events: raise --max-event-bytes, or lower --dedupe-window")
	// ErrForgotten means that a [Store] no longer keeps the commands that it was asked for.
	ErrForgotten = persist.ErrForgotten
)

// A GapError reports that the events From to To, both included, left the stream before they
// were read. It matches [ErrMismatch].
type GapError struct{ From, To uint64 }

func (e *GapError) Error() string {
	return fmt.Sprintf("%v: events %d to %d are gone unread", ErrMismatch, e.From, e.To)
}

func (e *GapError) Unwrap() error { return ErrMismatch }

// A LossError means that the store and the streams differ in a way that cannot be repaired, so
// going on would lose or repeat something.
type LossError struct {
	Cause error
	// Paid says that another store has answered events that this one has not read, so reading
	// them would pay twice.
	Paid bool
}

func (e *LossError) Error() string {
	return e.Cause.Error() + "; put the matching data back, or start once with --accept-loss"
}

func (e *LossError) Unwrap() error { return e.Cause }

// A LocalError comes from this process's own disk or definitions. The process must stop, where
// after any other error it could take the partition again.
type LocalError struct{ Err error }

func (e LocalError) Error() string { return e.Err.Error() }
func (e LocalError) Unwrap() error { return e.Err }

// Final reports whether connecting again would be no use.
func Final(err error) bool {
	_, lost := errors.AsType[*LossError](err)
	return lost || errors.Is(err, ErrUnusable) || errors.Is(err, ErrFenced)
}

// A RepeatedWarning logs an error that recurs only when its text changes.
type RepeatedWarning struct{ last string }

// Clear has the next error logged, whatever it is.
func (w *RepeatedWarning) Clear() { w.last = "" }

// Last returns the text of the last error, or "" if there has been none since Clear.
func (w *RepeatedWarning) Last() string { return w.last }

func (w *RepeatedWarning) Log(to *slog.Logger, message string, err error) {
	if text := fmt.Sprint(err); text != w.last {
		w.last = text
		to.Warn(message, "error", text)
	}
}

// OtherWorldWarning is for a world that was saved under one name and is given another. It returns
// "" if the names agree, or if one is unknown, as in the oldest saves.
func OtherWorldWarning(saved, now events.World) string {
	if saved == "" || now == "" || saved == now {
		return ""
	}
	return fmt.Sprintf("this was saved from the world %.64q, and now replaces the world %q", saved, now)
}
