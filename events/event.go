package events

import "time"

// An Event is something that happened in the game.
type Event struct {
	// Owner is whom it happened to. A broadcast has none.
	Owner Owner
	Name  string
	Data  Body
	// Broadcast marks an event for every node that listens for that broadcast.
	Broadcast bool
	// From is the sender of a message between owners, and is empty for the
	// game's own events. The game cannot set it over NATS.
	From Owner
	// Time is the stream's timestamp. Zero means the Invoker's present.
	Time time.Time
	// Sequence is the place in the event stream, if it came from one.
	Sequence uint64
	// ID is the Nats-Msg-Id header, if it had one.
	ID string
}

// A Mark identifies an event in the stream well enough to tell, after a power
// loss, whether the stream still holds it.
type Mark struct {
	Sequence uint64
	// Time is the stream's timestamp in Unix nanoseconds.
	Time int64
	ID   string
}

// Mark returns e's place in the stream.
func (e Event) Mark() Mark {
	return Mark{Sequence: e.Sequence, Time: e.Time.UnixNano(), ID: e.ID}
}

// Events that every Invoker understands.
const (
	TreeStart = "tree.start"
	TreeStop  = "tree.stop"
	StateSet  = "state.set"
	Reply     = "reply"
	Online    = "online"
	Offline   = "offline"
)

// Broadcasts by which a game server speaks for all the players whose [Online] named it.
// The data of each has the server's name in the field "server".
const (
	// ServerHeartbeat lets their play time run for the next "ttl" seconds, 30 by default.
	ServerHeartbeat = "server.heartbeat"
	// ServerOffline gives each of them an [Offline] event.
	ServerOffline = "server.offline"
)
