package streams

import (
	"cmp"
	"context"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func (b *Bus) reservedPrefix() string { return string(b.cfg.World) + ".internal.event." }

func (b *Bus) reservedSubject(name string, owner events.Owner) string {
	return strings.TrimSuffix(b.reservedPrefix()+strings.TrimPrefix(name, backend.ReservedPrefix)+"."+string(owner), ".")
}

func (b *Bus) PublishReserved(ctx context.Context, name string, owner events.Owner, data []byte) (uint64, error) {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	ack, err := b.js.Publish(ctx, b.reservedSubject(name, owner), data)
	if err != nil {
		return 0, b.failed("publish "+strings.TrimPrefix(name, backend.ReservedPrefix), cmp.Or(context.Cause(ctx), err))
	}
	return ack.Sequence, nil
}
