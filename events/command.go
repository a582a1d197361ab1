package events

import "time"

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
)
