package admin

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
)

// Status says how far a world has got.
type Status struct {
	// Ready says that every partition is connected and reading events.
	Ready bool `json:"ready"`
	// Cursor is the sequence of the last event up to which all are committed.
	Cursor uint64 `json:"cursor"`
	// Lag is how many events follow it. When not ready, it is as last seen.
	Lag uint64 `json:"lag"`
	// Outbox is how many committed commands are not yet published, and in a cluster how
	// many messages between owners are not yet delivered.
	Outbox uint64 `json:"outbox"`
	// Partitions is empty outside a cluster.
	Partitions []PartitionStatus `json:"partitions,omitzero"`
}

// A PartitionStatus is one partition's share of a [Status].
type PartitionStatus struct {
	// Process is its holder, or empty if none has answered.
	Process string `json:"process"`
	Ready   bool   `json:"ready"`
	Cursor  uint64 `json:"cursor"`
	Outbox  uint64 `json:"outbox"`
}

// A Census says where the owners of a world are, as they were saved.
type Census struct {
	Owners int `json:"owners"`
	// Crowds are sorted by tree and node.
	Crowds []Crowd `json:"crowds"`
	// SetAside counts the saves that today's definitions do not fit, whether or not their owners
	// have been loaded yet, and Aside names the first thousand.
	SetAside int     `json:"set_aside"`
	Aside    []Aside `json:"aside"`
}

// A Crowd is the runs of one version of a tree in which one node is active.
type Crowd struct {
	Tree    string `json:"tree"`
	Version uint64 `json:"version"`
	// Node is empty for the tree as a whole.
	Node string `json:"node"`
	Runs int    `json:"runs"`
	// MeanSeconds and LongestSeconds are since those runs last entered any node.
	MeanSeconds    float64 `json:"mean_seconds"`
	LongestSeconds float64 `json:"longest_seconds"`
}

// An Aside is a save that fits no definition.
type Aside struct {
	Owner  events.Owner `json:"owner"`
	Tree   string       `json:"tree"`
	Reason string       `json:"reason"`
}

// A Report says what today's definitions make, or would make, of every save.
type Report struct {
	// Places are sorted by tree, node and outcome.
	Places []Place `json:"places"`
	// Commands counts, by name, the commands that patching sends to the game.
	Commands map[string]int `json:"commands"`
	// Stuck is how many saves are stuck, in all places.
	Stuck int `json:"stuck"`
}

// A Place is the saves at one node that have one outcome.
type Place struct {
	// Tree and Node are as saved. Node is the innermost that the saves wait at, on their
	// first running branch.
	Tree    string  `json:"tree"`
	Node    string  `json:"node"`
	Outcome Outcome `json:"outcome"`
	// Reason is why they are stuck.
	Reason string `json:"reason,omitempty"`
	Saves  int    `json:"saves"`
}

// An Outcome is what today's definitions make of a save.
type Outcome string

// The outcomes.
const (
	// Unchanged stays where it is, though its definition may have been edited.
	Unchanged = Outcome(patch.Unchanged)
	// Migrated was renamed, moved, restarted, retired or had a variable changed.
	Migrated = Outcome(patch.Migrated)
	// Completing finishes the node that it waited at, or its whole tree.
	Completing = Outcome(patch.Completing)
	// Stuck fits no rule, and is set aside.
	Stuck = Outcome(patch.Stuck)
)

// An Explanation is an event, with what became of it.
type Explanation struct {
	Sequence uint64    `json:"sequence"`
	At       time.Time `json:"at"`
	Name     string    `json:"name"`
	// Data is text, since it need not be valid JSON, and is cut short if it is long.
	Data string `json:"data"`
	// Reasons has an entry for each node that the event reached, or else one for the whole event.
	Reasons []Reason `json:"reasons"`
}

// A Reason is one sentence of an [Explanation].
type Reason struct {
	// Gist is one word for what the node did, or else "unheard", "unread" or "unknown".
	Gist string `json:"gist"`
	Text string `json:"text"`
}
