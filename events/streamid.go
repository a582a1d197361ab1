package events

import (
	"strconv"
	"time"
)

// StreamIDKey is the key of a stream's id in its JetStream metadata. The id is a decimal int64,
// which tells the stream from another of the same name.
const StreamIDKey = "throughline.id"

// HoldKey is the key, in the metadata of a durable consumer of commands, of the last sequence that its
// game has handled. Trimming goes by that in place of the consumer's acknowledgements.
const HoldKey = "throughline.hold"

// StreamID returns the id in a stream's metadata, or else the one that it is to be given: its
// creation time in Unix nanoseconds. That time cannot serve by itself, because a NATS server
// before 2.14.6 changes it at a restart or an update.
func StreamID(metadata map[string]string, created time.Time) int64 {
	if id, err := strconv.ParseInt(metadata[StreamIDKey], 10, 64); err == nil {
		return id
	}
	return created.UnixNano()
}
