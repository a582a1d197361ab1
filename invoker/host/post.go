package host

import (
	"context"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// parcelLetters bounds what each partition does for one event.
const parcelLetters = 512

// postLoop puts durable letters in the event stream, beginning with all that have not been
// read back. A parcel waits for the ack of the last, so the stream may repeat letters but
// never has a hole in them.
func (p *partition) postLoop(ctx context.Context, bus *streams.Bus) error {
	if p.engine.share.Count <= 1 {
		return nil
	}
	var trouble complaint
	for sent := uint64(0); ; {
		letters, err := p.engine.letters(ctx, sent)
		if err != nil {
			return unlessEnded(ctx, err)
		}
		parcel := record.EncodeParcel(p.seat.generation.Name, p.seat.index, letters)
		if _, err := bus.PublishReserved(ctx, backend.MessageBatch, "", parcel); err == nil {
			sent = record.LetterNumber(letters[len(letters)-1].Key)
			trouble.clear()
		} else if pause(ctx, retryWait) {
			trouble.log(p.cfg.Logger, "cannot send messages between owners; retrying", err)
		} else {
			return nil
		}
	}
}

// letters waits for durable ones after a number, and returns as many as fit a parcel.
func (e *engine) letters(ctx context.Context, after uint64) ([]record.Change, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	err := e.await(ctx, func() bool {
		read, _ := e.inv.MessageNumbers()
		after = max(after, read)
		return e.posted > after
	})
	if err != nil {
		return nil, err
	}
	var letters []record.Change
	for size := 0; after < e.posted && len(letters) < parcelLetters; {
		after++
		key := record.LetterKey(after)
		value, err := e.store.Get(key)
		if err != nil {
			return nil, err
		}
		if size += len(value); size > events.MaxBodyBytes && len(letters) > 0 {
			break
		}
		letters = append(letters, record.Change{Key: key, Value: value})
	}
	return letters, nil
}
