package events

import (
	"time"
)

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

// WorldSet is the broadcast by which the game sets the world variables that its fields name.
const WorldSet = "world.set"

// A Command asks the game to do something, or tells it what happened. It
// marshals to the JSON envelope of the protocol.
type Command struct {
	// ID is never reused, so a game can drop a command that it reads twice.
	ID    string `json:"id"`
	Owner Owner  `json:"owner"`
	Name  string `json:"name"`
	// Tree is the tree that sent it, if one did.
	Tree string    `json:"tree"`
	At   time.Time `json:"at"`
	// Key names a reward by owner, tree, node and run. Unlike ID, it is the
	// same when the reward is earned again after a load.
	Key string `json:"key,omitempty"`
	// Request marks a command whose sender waits for a reply event.
	Request bool `json:"request,omitempty"`
	Data    Body `json:"data"`
}

// Commands that every Invoker sends or treats specially.
const (
	TreeFinished     = "tree.finished"
	EventRejected    = "event.rejected"
	RequestCancelled = "request.cancelled"
	// RewardGrant is the command that is given a Key.
	RewardGrant = "reward.grant"
	// WorldChanged tells of a world variable that was set, or of a pause, as a command of [MainWorld].
	WorldChanged = "world.changed"
)

// Limits on what crosses the wire. Input past one is rejected; a tree that
// tries to send or store something past one fails.
const (
	// MaxTokenBytes bounds an owner's kind, its id and a world's name.
	MaxTokenBytes = 128
	// MaxNameBytes bounds the name of an event or a command.
	MaxNameBytes = 256
	// MaxBodyBytes bounds the JSON data of an event or a command.
	MaxBodyBytes = 256 << 10
	// MaxDepth bounds the nesting of lists and maps, the outermost included.
	MaxDepth = 32
)
