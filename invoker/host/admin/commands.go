package admin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist"
)

// The admin commands. Each does what the method of host.Host with the like name does.
const (
	GetStatus  Command[struct{}, Status]                = "status"
	Save       Command[SaveRequest, persist.Save]       = "save"
	ListSaves  Command[struct{}, ListSavesAnswer]       = "saves"
	ReadSave   Command[ReadSaveRequest, ReadSaveAnswer] = "save.read"
	DeleteSave Command[SaveRequest, struct{}]           = "save.delete"
	Load       Command[SaveRequest, LoadAnswer]         = "load"
	Halt       Command[struct{}, HaltAnswer]            = "halt"
	Unhalt     Command[struct{}, struct{}]              = "unhalt"
	Reload     Command[struct{}, ReloadAnswer]          = "reload"
	Migrate    Command[struct{}, Report]                = "migrate"
	TakeCensus Command[struct{}, Census]                = "census"
	Export     Command[OwnerRequest, json.RawMessage]   = "export"
	Import     Command[ImportRequest, ImportAnswer]     = "import"
	Erase      Command[OwnerRequest, struct{}]          = "erase"
	Why        Command[WhyRequest, WhyAnswer]           = "why"
	Repair     Command[RepairRequest, RepairAnswer]     = "repair"
)

// A Command is the end of an admin subject, with the types of its request and its answer. Each of
// those is a JSON object, and an answer has no field named "error" or "progress".
type Command[Request, Answer any] string

// A Client says where to send commands.
type Client struct {
	Conn  *nats.Conn
	World events.World
	// Timeout bounds a silence and not the whole command, because a host repeats its progress
	// for as long as it has the work.
	Timeout time.Duration
	// Progress, which may be nil, is told the stage of long work and how far that has got.
	Progress func(stage string, done int)
}

// Send runs the command and waits for its answer. The host's own failure is an
// [invoker.QueryError], and a silence is [context.DeadlineExceeded].
func (c Command[Request, Answer]) Send(ctx context.Context, to Client, request Request) (Answer, error) {
	return rpc.Call[Answer](ctx, to.Conn, to.World.AdminSubject(string(c)), request, to.Timeout, to.Progress)
}

// A SaveRequest names a save.
type SaveRequest struct {
	Name string `json:"name"`
}

// A ListSavesAnswer has the saves, sorted by name.
type ListSavesAnswer struct {
	Saves []persist.Save `json:"saves"`
}

// A ReadSaveRequest asks for the piece of a save's file that starts at an offset.
type ReadSaveRequest struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
}

// A ReadSaveAnswer has up to 192 KiB of the file, and nothing past its end.
type ReadSaveAnswer struct {
	Data []byte `json:"data"`
}

// A LoadAnswer has the automatic save of the world that was replaced.
type LoadAnswer struct {
	Replaced persist.Save `json:"replaced"`
}

// A HaltAnswer has the sequence of the event at which the world halted.
type HaltAnswer struct {
	Sequence uint64 `json:"sequence"`
}

// A ReloadAnswer says what a reload has done.
type ReloadAnswer struct {
	// Content is the digest of the files that are now played.
	Content string `json:"content"`
	// Changed is false if they were played already.
	Changed bool `json:"changed"`
	// Warnings name the saves that the change sets aside, and the flaws that do not stop play.
	Warnings []string `json:"warnings,omitzero"`
}

// An OwnerRequest names an owner.
type OwnerRequest struct {
	Owner events.Owner `json:"owner"`
}

// An ImportRequest has what [Export] answered. Owner, unless it is empty, gives it another name.
type ImportRequest struct {
	Owner  events.Owner    `json:"owner"`
	Export json.RawMessage `json:"export,omitzero"`
}

// An ImportAnswer names the owner that was added.
type ImportAnswer struct {
	Owner events.Owner `json:"owner"`
}

// A WhyRequest asks about an owner's newest events. Limit is at most 200, and zero means 20.
// Before, unless it is empty, is the sequence or the time that they precede. A sequence may be
// written as pages print it, such as #1,234.
type WhyRequest struct {
	Owner  events.Owner `json:"owner"`
	Limit  int          `json:"limit"`
	Before string       `json:"before"`
}

// A WhyAnswer has the events, oldest first.
type WhyAnswer struct {
	Events []Explanation `json:"events"`
}

// A RepairRequest asks for one repair to an owner.
type RepairRequest struct {
	Owner  events.Owner   `json:"owner"`
	Repair invoker.Repair `json:"repair,omitzero"`
}

// A RepairAnswer has the sequence of the repair in the event stream.
type RepairAnswer struct {
	Sequence uint64 `json:"sequence"`
}

// Status says how far a world has got.
type Status struct {
	// Ready says that every partition is reading events, committing and publishing.
	Ready bool `json:"ready"`
	// Cause says, for people to read, why the world is not ready.
	Cause string `json:"cause,omitzero"`
	// Cursor is the sequence of the last event up to which all are committed.
	Cursor uint64 `json:"cursor"`
	// Lag is how many events follow it. When not ready, it is as last seen.
	Lag uint64 `json:"lag"`
	// Outbox is how many committed commands are not yet published, and in a cluster how
	// many messages between owners are not yet delivered.
	Outbox uint64 `json:"outbox"`
	// Partitions is empty outside a cluster.
	Partitions []PartitionStatus `json:"partitions,omitzero"`
	// Halted says that some partition has reached a halt, and so is not ready.
	Halted bool `json:"halted,omitzero"`
	// Content is the digest of the content files, if there are any and every partition plays the same.
	Content string `json:"content,omitzero"`
	// ReloadError says why the last reload failed, with one fault on each line, until one succeeds.
	ReloadError string `json:"reload_error,omitzero"`
}

// A PartitionStatus is one partition's share of a [Status].
type PartitionStatus struct {
	// Process is its holder, or empty if none has answered.
	Process string `json:"process"`
	Ready   bool   `json:"ready"`
	Cause   string `json:"cause,omitzero"`
	Cursor  uint64 `json:"cursor"`
	Outbox  uint64 `json:"outbox"`
	Halted  bool   `json:"halted,omitzero"`
	Content string `json:"content,omitzero"`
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
	// MeanSeconds and LongestSeconds are since those runs entered the node, or for the whole tree since they started.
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
