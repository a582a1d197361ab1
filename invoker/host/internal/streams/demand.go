package streams

import (
	"strconv"

	"github.com/nats-io/nats.go"
)

// A demand has a [puller] ask for one message, and then for as many as that one says are pending.
// So what gathers while a partition pauses comes in a few writes. A standing request would have
// the server send each event by itself, and wake the process for it.
type demand struct {
	// asked is the size of the last request, and open is how much of that has yet to come.
	asked, open int
	// room is the bytes left of the request. The server ends one that is filled exactly without a word.
	room int
	// pending is how many more the server had when it last said.
	pending int
}

// next returns how many messages to ask for now, which may be none. Unless the caller is to wait,
// it leaves the few that have come in since the last request, or a busy stream would never let it go.
func (d *demand) next(wait bool, most, bytes int) int {
	if d.open > 0 || !wait && d.pending < max(d.asked, 1) {
		return 0
	}
	d.asked = min(max(d.pending, 1), most)
	d.open, d.room = d.asked, bytes
	return d.asked
}

// coming reports whether messages that the server is known to have are on their way.
func (d *demand) coming() bool { return d != nil && d.open > 0 && d.pending > 0 }

// note takes each message and status that arrives.
func (d *demand) note(msg *nats.Msg) {
	if d == nil {
		return
	}
	if msg.Reply != "" {
		if d.open, d.room = max(d.open-1, 0), d.room-msg.Size(); d.room <= 0 {
			d.open = 0
		}
	} else if unsent, err := strconv.Atoi(msg.Header.Get("Nats-Pending-Messages")); err == nil {
		d.open = max(d.open-unsent, 0)
	} else {
		d.pending = 0 // The server is idle, so it has lost any that it had.
	}
}
