package host

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
)

const (
	// thinksPerTurn bounds how long brains keep events waiting. A zone counts a think
	// in a crowd, or one that leaves NPCs to be saved, as several.
	thinksPerTurn = 512
	// thinkGrain gathers thinks, and so intents, into batches.
	thinkGrain = 5 * time.Millisecond
)

// A liveLoop carries the traffic that is never written to disk: sense in, thinks
// by the wall clock, and intents out.
type liveLoop struct {
	*partition
	// owed is the time for which it has held the engine since events last had it,
	// and cursor is where they were then.
	owed   time.Duration
	cursor events.Mark
	noise  rate.Sometimes
	// due is when the brains last wanted their next turn.
	due time.Time
}

func (p *partition) serveLive(ctx context.Context, senses <-chan *nats.Msg) error {
	l := liveLoop{partition: p, noise: rate.Sometimes{Interval: 5 * time.Second}}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		var msg *nats.Msg
		select {
		case <-ctx.Done():
			return nil
		case msg = <-senses:
		case <-alarm.C:
		case <-p.engine.commits:
		}
		switch next := l.turn(ctx, msg); {
		case next.IsZero():
			alarm.Stop()
		case time.Until(next) > -thinkGrain:
			alarm.Reset(max(time.Until(next), thinkGrain))
		default:
			alarm.Reset(0)
		}
	}
}

// turn takes a sense message, if there is one, and runs some thinks. It returns
// when more are due.
func (l *liveLoop) turn(ctx context.Context, msg *nats.Msg) (next time.Time) {
	e := l.engine
	e.mu.Lock()
	if e.await(ctx, e.hasRoom) != nil {
		e.mu.Unlock()
		return next
	}
	began := time.Now()
	now := e.clocks.host.at(began)
	var err error
	if msg != nil {
		err = l.sense(msg, now)
	}
	if err == nil {
		next, err = e.inv.Think(now, thinksPerTurn)
	}
	if err != nil || e.inv.Changed() {
		e.backlog = true
		e.changed(err)
	}
	out, cursor := e.inv.Live(), e.head.Cursor
	e.mu.Unlock()

	e.meters.thought(now, l.due)
	if l.due = next; !next.IsZero() {
		next = began.Add(next.Sub(now)) // the alarm must not depend on how the machine's clock is set
	}
	l.owed += time.Since(began)
	if !l.current() {
		out = nil // they might cross a successor's
	}
	for _, m := range out {
		_ = l.conn.Publish(l.cfg.World.IntentSubject(m.Owner.ID()), m.Data) // the game sees a loss as a gap
	}
	l.share(ctx, cursor)
	return next
}

func (p *partition) zoneOf(msg *nats.Msg) events.Owner {
	return events.Owner(npcai.ZoneKind + "." + strings.TrimPrefix(msg.Subject, p.cfg.World.SenseSubject("")))
}

func (p *partition) holdsZone(msg *nats.Msg) bool { return p.engine.share.Holds(p.zoneOf(msg)) }

func (l *liveLoop) sense(msg *nats.Msg, now time.Time) error {
	zone := l.zoneOf(msg)
	err := l.engine.inv.HandleLive(invoker.LiveMessage{Owner: zone, Data: msg.Data}, now)
	if refusal, ok := errors.AsType[*invoker.LiveError](err); ok {
		l.noise.Do(func() { l.cfg.Logger.Warn("refused a sense message", "owner", string(zone), "error", refusal) })
		return nil
	}
	return err
}

// share leaves the engine to events for as long as brains have had it, if events
// are coming. A lock alone would give them one event for each turn.
func (l *liveLoop) share(ctx context.Context, cursor events.Mark) {
	if l.owed < thinkGrain {
		return
	}
	if cursor != l.cursor {
		pause(ctx, l.owed)
	}
	l.owed, l.cursor = 0, cursor
}
