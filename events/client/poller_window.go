package client

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	// A window holds at most this many messages and bytes.
	windowEntries, windowBytes = 1 << 15, 16 << 20
	// windowBacklog is how far before the stream's end a window starts. The games that come back after a
	// restart then need no consumers of their own.
	windowBacklog = 1 << 13
	// reachWait is how long a poll waits for a window that is behind, before it reads the stream itself.
	reachWait = time.Second
)

// An ownedEntry has no owner if it is not a command, but one of the orchestrator's own messages.
type ownedEntry struct {
	entry
	owner events.Owner
}

func (c *Client) withOwner(e entry) ownedEntry {
	if !strings.HasPrefix(e.subject, string(c.world)+".command.") {
		return ownedEntry{entry: e}
	}
	owner, _ := events.ParseSubject(e.subject)
	return ownedEntry{e, owner}
}

// A window holds the newest messages of the command stream, with no gap, and wakes the polls that wait for them.
type window struct {
	mu sync.Mutex
	// base is the position before the first entry, and head is that of the last.
	base, head Position
	entries    []ownedEntry
	bytes      int
	// moved, if not nil, is closed when head next changes.
	moved chan struct{}
	// waiters has each under every owner that it wants, so a command costs nothing for those that do not want it.
	waiters map[events.Owner]map[*waiter]struct{}
}

// A waiter is a poll that has seen all that the window holds.
type waiter struct {
	want selection
	// at is where its next page starts. Until wake is closed, nothing from there to the head is wanted.
	at    Position
	wake  chan struct{}
	woken bool
}

// restart empties the window. Its waiters have to check their positions again.
func (w *window) restart(at Position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.restartLocked(at)
}

func (w *window) restartLocked(at Position) {
	for owner := range w.waiters {
		for waiter := range w.waiters[owner] {
			w.remove(waiter)
		}
	}
	w.base, w.entries, w.bytes = at, nil, 0
	w.moveHead(at)
}

func (w *window) add(e ownedEntry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.at.sequence != w.head.sequence+1 { // a purge has overtaken the reader
		w.restartLocked(Position{stream: e.at.stream, sequence: e.at.sequence - 1})
	}
	if e.owner != "" {
		w.wake(e.owner, e.at)
		w.wake(anyOwner, e.at)
	}
	w.entries, w.bytes = append(w.entries, e), w.bytes+len(e.data)
	for len(w.entries) > windowEntries || w.bytes > windowBytes {
		w.base, w.bytes = w.entries[0].at, w.bytes-len(w.entries[0].data)
		w.entries[0] = ownedEntry{} // or the array would keep its data
		w.entries = w.entries[1:]
	}
	w.moveHead(e.at)
}

func (w *window) moveHead(to Position) {
	if w.head = to; w.moved != nil {
		close(w.moved)
		w.moved = nil
	}
}

// wake ends the waits for an owner's command, except those that are past it already.
func (w *window) wake(owner events.Owner, at Position) {
	for waiter := range w.waiters[owner] {
		if waiter.at.sequence < at.sequence {
			w.remove(waiter)
		}
	}
}

// remove needs the lock held, and the head still before whatever has come.
func (w *window) remove(waiter *waiter) {
	if waiter.at.stream == w.head.stream && waiter.at.sequence < w.head.sequence {
		waiter.at = w.head
	}
	for owner := range waiter.want.owners {
		if delete(w.waiters[owner], waiter); len(w.waiters[owner]) == 0 {
			delete(w.waiters, owner)
		}
	}
	waiter.woken = true
	close(waiter.wake)
}

// wait returns once there may be something to read after a position, or ctx ends. It returns the
// position up to which nothing wanted has come, so a long wait does not fall behind the window.
func (w *window) wait(ctx context.Context, after Position, want selection) Position {
	w.mu.Lock()
	defer w.mu.Unlock()
	if after.stream == w.head.stream && after.sequence < w.head.sequence {
		return after
	}
	if w.waiters == nil {
		w.waiters = map[events.Owner]map[*waiter]struct{}{}
	}
	joined := &waiter{want: want, at: after, wake: make(chan struct{})}
	for owner := range want.owners {
		if w.waiters[owner] == nil {
			w.waiters[owner] = map[*waiter]struct{}{}
		}
		w.waiters[owner][joined] = struct{}{}
	}
	w.mu.Unlock()
	select {
	case <-joined.wake:
	case <-ctx.Done():
	}
	w.mu.Lock()
	if !joined.woken {
		w.remove(joined)
	}
	return joined.at
}

// page returns what follows a position, if the window has that very position.
func (w *window) page(after Position, want selection) (_ Page, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if after.stream != w.head.stream || after.sequence < w.base.sequence || after.sequence > w.head.sequence {
		return Page{}, false
	}
	held, next := w.base, after.sequence-w.base.sequence
	if next > 0 {
		held = w.entries[next-1].at
	}
	if after.stored != 0 && after != held {
		return Page{}, false
	}
	return want.pick(after, w.entries[next:]), true
}

// reach waits a short while for the window to have a position, and reports whether it has.
func (w *window) reach(ctx context.Context, at Position) bool {
	ctx, cancel := context.WithTimeout(ctx, reachWait)
	defer cancel()
	for {
		w.mu.Lock()
		if w.head.stream == at.stream && w.head.sequence >= at.sequence {
			// After a power cut, it may still hold other messages under the same numbers.
			same := at.sequence <= w.base.sequence || w.entries[at.sequence-w.base.sequence-1].at == at
			w.mu.Unlock()
			return same
		}
		if w.moved == nil {
			w.moved = make(chan struct{})
		}
		moved := w.moved
		w.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return false
		}
	}
}
