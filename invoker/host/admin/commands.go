package admin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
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
	Migrate    Command[struct{}, Report]                = "migrate"
	TakeCensus Command[struct{}, Census]                = "census"
	Export     Command[OwnerRequest, json.RawMessage]   = "export"
	Import     Command[ImportRequest, ImportAnswer]     = "import"
	Erase      Command[OwnerRequest, struct{}]          = "erase"
	Why        Command[WhyRequest, WhyAnswer]           = "why"
	Repair     Command[RepairRequest, RepairAnswer]     = "repair"
)

// A Command is the end of an admin subject, with the types of its request and its answer.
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
// Before, unless it is empty, is the sequence or the time that they precede.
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
