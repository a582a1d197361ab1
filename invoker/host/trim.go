package host

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events/natsbus"
)

const trimInterval = 2 * time.Second

// trimLoop bounds the disk used by both streams, and by what the store keeps for
// mending them.
func (h *Host) trimLoop(ctx context.Context, bus *natsbus.Bus) error {
	var trouble complaint
	// Old entries may say "published" of commands that are only now being sent
	// again, so nothing is forgotten until those have had time to reach the disk.
	resend, resent := h.store.Head().Issued, time.Now()
	return every(ctx, trimInterval, func() error {
		h.engine.checkpoint()
		now, head := time.Now(), h.store.Head()
		if err := bus.Trim(ctx, now, head.Cursor.Sequence); err == nil {
			trouble.clear()
		} else if ctx.Err() == nil {
			trouble.log(h.cfg.Logger, "cannot trim the streams", err)
			return nil
		}
		if first, _, err := bus.Bounds(ctx); err == nil {
			h.engine.trimLedger(first)
		}
		if head.Published < resend {
			resent = now
		}
		if safe := now.Add(-h.cfg.repairWindow()); resent.Before(safe) {
			return h.store.Forget(safe)
		}
		return nil
	})
}
