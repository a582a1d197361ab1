package streams

import (
	"cmp"
	"context"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// The Names of the events that only an orchestrator publishes. Each holds a space, so no
// subject of a game's yields it.
const (
	// Tick only carries the stream's time.
	Tick = reservedMark + "tick"
	// Repair is an operator's change to its Owner.
	Repair = reservedMark + "repair"
	// Parcel carries messages between the owners of a partitioned world.
	Parcel = reservedMark + "parcel"
	// Cut is the moment of which every partition takes a picture.
	Cut = reservedMark + "cut"

	reservedMark = "operator "
)

func (b *Bus) reservedPrefix() string { return string(b.cfg.World) + ".internal.event." }

func (b *Bus) reservedSubject(name string, owner events.Owner) string {
	return strings.TrimSuffix(b.reservedPrefix()+strings.TrimPrefix(name, reservedMark)+"."+string(owner), ".")
}

// PublishReserved adds an event with one of those names to the stream, and returns its
// sequence. The owner may be empty.
func (b *Bus) PublishReserved(ctx context.Context, name string, owner events.Owner, data []byte) (uint64, error) {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	ack, err := b.js.Publish(ctx, b.reservedSubject(name, owner), data)
	if err != nil {
		return 0, b.failed("publish "+strings.TrimPrefix(name, reservedMark), cmp.Or(context.Cause(ctx), err))
	}
	return ack.Sequence, nil
}
