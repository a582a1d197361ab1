package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// The reasons why reading cannot go on from a Position.
var (
	// ErrTrimmed means that commands after it are gone. Some may have been the player's.
	ErrTrimmed = errors.New("the commands after this position have been trimmed")
	// ErrForeign means that the stream has been replaced, or has lost its end to a
	// power cut or a restore. Commands already applied may be in it at new positions.
	ErrForeign = errors.New("this position is not in the stream's history")
)

// A Position is a place in the command stream: all up to it has been handled.
// Store it as text. The zero Position is no place, and cannot be followed from.
type Position struct {
	stream   int64 // the stream's id
	sequence uint64
	// stored is when the message at sequence was, or 0 if unknown. It tells that
	// message from another which took its number after a power cut.
	stored int64
}

const positionFormat = "%d-%d-%d"

// String returns the text to store.
func (p Position) String() string { return fmt.Sprintf(positionFormat, p.stream, p.sequence, p.stored) }

// MarshalText returns the text to store.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText or String wrote.
func (p *Position) UnmarshalText(text []byte) error {
	var read Position
	_, err := fmt.Sscanf(string(text), positionFormat, &read.stream, &read.sequence, &read.stored)
	if err != nil || read.String() != string(text) {
		return fmt.Errorf("read position: %.80q is not one", text)
	}
	*p = read
	return nil
}

// Latest returns the position after every command so far. It is a new player's:
// take it and store it before anything can send them one.
func (c *Client) Latest(ctx context.Context) (Position, error) {
	return c.locate(ctx, c.streamInfo, latest)
}

// Oldest returns the position before every command that the stream still holds.
// Following from it is how a game accepts [ErrTrimmed] or [ErrForeign].
func (c *Client) Oldest(ctx context.Context) (Position, error) {
	return c.locate(ctx, c.streamInfo, oldest)
}

func latest(info *jetstream.StreamInfo) Position {
	at := Position{stream: idOf(info), sequence: info.State.LastSeq}
	if info.State.Msgs > 0 {
		at.stored = info.State.LastTime.UnixNano()
	}
	return at
}

func oldest(info *jetstream.StreamInfo) Position {
	return Position{stream: idOf(info), sequence: max(info.State.FirstSeq, 1) - 1}
}

// An infoSource describes the command stream as it is at some moment during the call.
type infoSource func(context.Context) (*jetstream.StreamInfo, error)

func (c *Client) streamInfo(ctx context.Context) (*jetstream.StreamInfo, error) {
	stream, err := c.js.Stream(ctx, c.world.CommandStream())
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

func (c *Client) locate(ctx context.Context, source infoSource, pick func(*jetstream.StreamInfo) Position) (at Position, err error) {
	err = c.call(ctx, "read position", func(ctx context.Context) error {
		info, err := source(ctx)
		if err == nil {
			at = pick(info)
		}
		return err
	})
	return at, err
}

// checkBounds reports whether the stream holds everything after at. The server
// would start a consumer from anywhere with no error.
func (c *Client) checkBounds(ctx context.Context, at Position) error {
	info, err := c.streamInfo(ctx)
	if err != nil {
		return err
	}
	switch own, err := c.isOwn(ctx, info, at); {
	case err != nil:
		return err
	case !own:
		return finalError{fmt.Errorf("%w: it is of another stream", ErrForeign)}
	}
	return checkRange(info.State, at)
}

func checkRange(state jetstream.StreamState, at Position) error {
	switch {
	case at.sequence > state.LastSeq:
		return finalError{fmt.Errorf("%w: it is at %d, and the stream ends at %d", ErrForeign, at.sequence, state.LastSeq)}
	case at.sequence+1 < state.FirstSeq:
		return finalError{fmt.Errorf("%w: it is at %d, and the stream starts at %d", ErrTrimmed, at.sequence, state.FirstSeq)}
	}
	return nil
}

func idOf(info *jetstream.StreamInfo) int64 {
	return events.StreamID(info.Config.Metadata, info.Created)
}

// isOwn reports whether a position was taken from this stream. One taken while the stream had no
// id holds its creation time instead, which an old server may have moved since.
func (c *Client) isOwn(ctx context.Context, info *jetstream.StreamInfo, at Position) (bool, error) {
	switch {
	case at.stream == idOf(info) || at.stream == info.Created.UnixNano():
		return true, nil
	case info.State.Msgs == 0 || at.sequence > info.State.LastSeq:
		return false, nil
	case at.sequence < info.State.FirstSeq:
		// There is no message to compare, and none that could be skipped. A stream that is older
		// than its own id has had its time moved, and is given the benefit of the doubt.
		return info.State.FirstTime.UnixNano() < idOf(info), nil
	}
	found, _, err := c.fetch(ctx, Position{stream: at.stream, sequence: at.sequence - 1}, 1)
	return len(found) > 0 && found[0].at == at, err
}

// check is checkBounds, and also that the message at the position is the same.
func (c *Client) check(ctx context.Context, at Position) error {
	if err := c.checkBounds(ctx, at); err != nil || at.stored == 0 {
		return err
	}
	if at.sequence == 0 {
		return finalError{fmt.Errorf("%w: there is no message 0", ErrForeign)}
	}
	found, _, err := c.fetch(ctx, Position{stream: at.stream, sequence: at.sequence - 1}, 1)
	if err == nil && len(found) > 0 && found[0].at.sequence == at.sequence && found[0].at != at {
		return finalError{fmt.Errorf("%w: message %d has been replaced", ErrForeign, at.sequence)}
	}
	return err
}
