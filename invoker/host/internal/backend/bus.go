package backend

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// The names of the events that only an orchestrator publishes. Each holds a space, so no subject
// of a game's yields it.
const (
	// Tick only carries the stream's time.
	Tick = ReservedPrefix + "tick"
	// Repair is an operator's change to its Owner.
	Repair = ReservedPrefix + "repair"
	// Change is an operator's change to what all owners share, which every partition makes.
	Change = ReservedPrefix + "change"
	// MessageBatch carries messages between the owners of a partitioned world.
	MessageBatch = ReservedPrefix + "parcel"
	// Barrier is the place in the stream as of which every partition takes a snapshot.
	Barrier = ReservedPrefix + "cut"

	ReservedPrefix = "operator "
)

// A Bus is a world's event and command streams, as seen through one unbroken connection. A server
// that comes back may have lost the ends of its streams, so after a break a Bus only fails, and
// its user opens another. It is safe for concurrent use.
type Bus interface {
	// StreamIDs returns a number for each stream that tells it from another of the same name. A
	// stream's own number may change too, so a different one leaves it to the stream's messages
	// to tell.
	StreamIDs() (eventStream, commandStream int64)
	// Trim removes what is old and no longer needed. The event at cursor and later ones stay.
	// It returns [ErrFull] if that leaves no room for events.
	Trim(ctx context.Context, now time.Time, cursor uint64) error

	// Bounds returns the sequences of the oldest and newest events. With none, first is last+1.
	Bounds(context.Context) (first, last uint64, err error)
	// MarkFrom returns the first event at or after a sequence, or the zero Mark if there is none.
	MarkFrom(ctx context.Context, sequence uint64) (events.Mark, error)
	// MarkAt returns the newest event that is no later than a Unix nanosecond, or else the
	// place just before the first.
	MarkAt(ctx context.Context, at int64) (events.Mark, error)
	// Read returns a Reader of the events after a sequence, which lasts until ctx ends.
	Read(ctx context.Context, after uint64) (Reader, error)
	// ReadPartition is Read, but its Reader may leave out events that are for owners of other
	// partitions. If the stream ends with such events, it soon yields [Passed] for the last.
	ReadPartition(ctx context.Context, share record.Partition, after uint64) (Reader, error)
	// EachEvent visits the events of one name, oldest first.
	EachEvent(ctx context.Context, name string, visit func(events.Event) error) error
	// PublishReserved adds an event with a reserved name, and returns its sequence. The owner
	// may be empty.
	PublishReserved(ctx context.Context, name string, owner events.Owner, data []byte) (uint64, error)

	// CommandBounds is Bounds for the command stream.
	CommandBounds(context.Context) (first, last uint64, err error)
	// EachCommand visits the commands of one name, oldest first.
	EachCommand(ctx context.Context, name string, visit func(cmd events.Command, sequence uint64) error) error
	// Publisher reads how far a partition's commands have got. It writes nothing.
	Publisher(ctx context.Context, partition int) (Publisher, error)
	// ForgetPositions deletes those of the partitions from one to just before another.
	ForgetPositions(ctx context.Context, from, to int) error
}

// Passed returns what stands in for an event that a [Reader] leaves out. It is a tick of nobody's,
// so it moves a quiet partition's cursor and clock, and does nothing else.
func Passed(m events.Mark) events.Event {
	return events.Event{Name: Tick, Sequence: m.Sequence, Time: time.Unix(0, m.Time).UTC()}
}

// A Reader yields events in order, unvalidated, and with no silent gap.
type Reader interface {
	// Next waits for some events, which stay valid until the next call. waiting is how many
	// more the stream held for the Reader. Any error is final, and a gap is a [*GapError].
	Next() (batch []events.Event, waiting uint64, err error)
}

// A Publisher appends one partition's commands to the stream: each once, in order, with no holes.
// Of two Publishers, the first to publish shuts the other out. It is not safe for concurrent use,
// and is spent after any error.
type Publisher interface {
	// Position returns the partition's latest writer and the number of its last command in the
	// stream: "" and 0 if there has been none.
	Position() (writer string, count uint64)
	// Publish appends a writer's commands, numbered from first. The writer may be new and its
	// numbers may jump ahead, but not back. After an error some may have landed, and a new
	// Publisher tells how many.
	Publish(ctx context.Context, writer string, first uint64, commands []events.Command) error
	// RenewAt returns when an idle Publisher should call Renew, or the zero time for never.
	RenewAt() time.Time
	// Renew repeats the position at the stream's end, so that trimming need not stop at it.
	Renew(context.Context) error
	// SequenceOf returns the sequence that divides the partition's commands into those up to a
	// writer's numbered one and those after, or 0 if the stream no longer tells.
	SequenceOf(ctx context.Context, writer string, number uint64) (uint64, error)
}

// WorldLoaded returns the command that tells the game of a load or a restore.
func WorldLoaded(id string, at time.Time, save string) events.Command {
	data := events.Body(events.Value{}.With("save", events.String(save)).String())
	return events.Command{ID: id, Owner: events.MainWorld, Name: "world.loaded", At: at.UTC(), Data: data}
}

// LossAccepted returns the command that tells the game of a start with --accept-loss.
func LossAccepted(id string, at time.Time) events.Command {
	return events.Command{ID: id, Owner: events.MainWorld, Name: "world.loss_accepted", At: at.UTC()}
}

const (
	// MaxPartitions stays within the atomic batches that a stream takes at once.
	MaxPartitions = 32
	// Coordinator is the partition whose holder does what a world needs done once.
	Coordinator = 0

	// RetryWait is the pause before the bus is tried again.
	RetryWait = 200 * time.Millisecond
	// StartWait is how long the bus may take to answer at start-up. Once it has, it is waited for without end.
	StartWait = 10 * time.Second
	// DrainWait is how long a partition that is stopping goes on publishing.
	DrainWait = 3 * time.Second
)
