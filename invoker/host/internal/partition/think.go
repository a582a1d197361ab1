package partition

import (
	"context"
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// thinksPerTurn bounds how long brains keep events waiting. A zone counts a think in a crowd, or
// one that leaves NPCs to be saved, as several. A shorter turn would be over soon after a second core
// had woken to help with it.
const thinksPerTurn = 2048

// A Turn is what came of letting the brains think.
type Turn struct {
	// Intents are for the game, and are never written to disk.
	Intents []invoker.LiveMessage
	// Refusal is why the sense message was not taken, if it was not.
	Refusal *invoker.LiveError
	// Began is the uptime of the turn, and Next is when more thinks are due, or zero if none are.
	Began, Next time.Duration
	// Cursor is the last event that had been read.
	Cursor events.Mark
}

// Think waits for room, takes a sense message unless it is nil, and runs some of the thinks that are due.
func (c Client) Think(ctx context.Context, sense *invoker.LiveMessage) (turn Turn, _ error) {
	err := c.call(ctx, Request{ready: func(p *Partition) bool { return p.hasRoom() || p.halt.begun() }, run: func(p *Partition) (err error) {
		if p.halt.begun() {
			return nil // The sense message is dropped, since it would be stale by the time that play goes on.
		}
		now := p.clocks.steady.at(p.now)
		if sense != nil {
			if err = p.world.HandleLive(*sense, now); errors.As(err, &turn.Refusal) {
				err = nil
			}
		}
		var next time.Time
		if err == nil {
			next, err = p.world.Think(now, thinksPerTurn)
		}
		if !next.IsZero() {
			turn.Next = max(p.after(next.Sub(now)), 1)
		}
		turn.Intents, turn.Began, turn.Cursor = p.world.Live(), p.now.Uptime, p.commits.head.Cursor
		return p.used(err, false)
	}})
	return turn, err
}
