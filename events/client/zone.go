package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

// maxWaiting bounds each of a Zone's queues: events to store, and intents and commands to receive.
const maxWaiting = 1 << 16

// A Zone connects a game loop to one zone of NPCs. It numbers messages, sends only what has changed, and
// recovers from lost messages and from restarts of the orchestrator. Only Close waits for the network.
// Its methods are for one goroutine.
type Zone struct {
	client *Client
	id     string
	owner  events.Owner
	ctx    context.Context
	stop   context.CancelCauseFunc
	work   sync.WaitGroup
	live   *nats.Subscription
	outbox *outbox
	closed bool

	// mu guards what the goroutines have gathered for the game's next call.
	mu       sync.Mutex
	batches  [][]byte
	commands []events.Command
	spawned  []string

	intents intentReader
	sense   senseWriter
	// reconnects is the connection's count of them at the last Receive.
	reconnects uint64
}

// OpenZone joins the zone with a bare id, such as "forest", as a game server that has just started. It
// sends the event reset, so the game must then spawn its NPCs. Ctx bounds only the opening.
func (c *Client) OpenZone(ctx context.Context, id string) (*Zone, error) {
	z := &Zone{
		client: c, id: id, owner: events.Owner("zone." + id), reconnects: c.conn.Stats().Reconnects,
		sense: newSenseWriter(),
	}
	z.outbox = c.newOutbox(z.noteSpawn)
	var from Position
	err := z.owner.Validate()
	if err == nil {
		from, err = c.Latest(ctx)
	}
	if err == nil {
		z.live, err = c.conn.Subscribe(c.world.IntentSubject(id), z.keepBatch)
	}
	if err != nil {
		return nil, fmt.Errorf("open zone %.64q: %w", id, err)
	}
	z.ctx, z.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	z.work.Go(func() { z.stop(z.outbox.store(z.ctx)) })
	z.work.Go(func() {
		z.stop(c.retry(z.ctx, "read commands", c.isFinal, func() error { return z.readCommands(&from) }))
	})
	z.Send("reset", nil)
	return z, nil
}

// Send queues an event for the zone, such as npc.spawn. Events are stored once each and in order, and wait
// in memory through an outage. An event that cannot be encoded or stored stops the Zone, as Receive then
// reports. So does [ErrOutboxFull].
func (z *Zone) Send(name string, data events.Data) {
	if z.closed {
		return
	}
	body, err := data.Body()
	if err == nil {
		err = z.outbox.add(events.Event{ID: rand.Text(), Owner: z.owner, Name: name, Data: body})
	}
	if err != nil {
		z.stop(fmt.Errorf("send %.64s: %w", name, err))
	}
}

// Receive returns the intents and commands that have come since the last call. It answers zone.resync
// itself. An error that is [ErrSenseRefused] comes with them, and the game may go on. After any other,
// the Zone has stopped.
func (z *Zone) Receive() (intents []Intent, commands []events.Command, err error) {
	z.mu.Lock()
	batches, all := z.batches, z.commands
	z.batches, z.commands = nil, nil
	z.mu.Unlock()

	// No later batch may come to show that the last ones before a reconnection were lost.
	reconnects := z.client.conn.Stats().Reconnects
	reconnected := reconnects != z.reconnects
	z.reconnects, z.sense.full = reconnects, z.sense.full || reconnected

	intents, missed, err := z.intents.read(batches, reconnected)
	if missed {
		z.Send("resync", nil)
	}
	for _, cmd := range all {
		if cmd.Name == "zone.resync" {
			z.sense.full = true
		} else {
			commands = append(commands, cmd)
		}
	}
	if z.ctx.Err() != nil {
		err = context.Cause(z.ctx)
	}
	if err != nil {
		err = fmt.Errorf("zone %s: %w", z.id, err)
	}
	return intents, commands, err
}

// Sight answers the intent check_sight, with the next Sense.
func (z *Zone) Sight(npc, target string, isClear bool) { z.sense.sight[line{npc, target}] = isClear }

// Sense takes everything that is in the zone, and reports what has changed since the last call. An entity
// that is left out is gone. It fails, and sends nothing, if an entity cannot be encoded.
func (z *Zone) Sense(all []Entity) error {
	conn := z.client.conn
	if !conn.IsConnected() { // The connection would keep each message, and send it when it is out of date.
		return nil
	}
	z.mu.Lock()
	spawned := z.spawned
	z.spawned = nil
	z.mu.Unlock()
	messages, err := z.sense.write(all, spawned, time.Now())
	if err != nil {
		return fmt.Errorf("zone %s: %w", z.id, err)
	}
	for _, message := range messages {
		// The zone sees any other loss as a gap in the numbers, and asks for a full update.
		if err := conn.Publish(z.client.world.SenseSubject(z.id), message); errors.Is(err, nats.ErrMaxPayload) {
			return fmt.Errorf("zone %s: send sense: %w", z.id, err)
		}
	}
	return nil
}

var errZoneClosed = errors.New("it is closed")

// Close waits until the queued events are stored or ctx ends, and stops the Zone. It fails if any may be lost.
func (z *Zone) Close(ctx context.Context) (err error) {
	if z.closed {
		return nil
	}
	z.closed = true
	if err = context.Cause(z.ctx); err == nil {
		defer context.AfterFunc(ctx, func() { z.stop(context.Cause(ctx)) })()
		err = z.outbox.drain(z.ctx)
	}
	z.stop(errZoneClosed)
	_ = z.live.Unsubscribe() // It fails only if the connection has ended it already.
	z.work.Wait()
	if err != nil {
		return fmt.Errorf("close zone %s: %w", z.id, err)
	}
	return nil
}

func (z *Zone) noteSpawn(stored events.Event, _ bool) {
	if stored.Name == "npc.spawn" {
		z.mu.Lock()
		defer z.mu.Unlock()
		z.spawned = append(z.spawned, stored.Data.Get("npc").Text())
	}
}

// keepBatch drops the oldest batch of a game that does not call Receive, which then sees a gap.
func (z *Zone) keepBatch(msg *nats.Msg) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if len(z.batches) == maxWaiting {
		z.batches = z.batches[1:]
	}
	z.batches = append(z.batches, msg.Data)
}

// readCommands reads the zone's commands after a position, which it advances, until something fails.
func (z *Zone) readCommands(at *Position) error {
	c := z.client
	opening, cancel := context.WithTimeout(z.ctx, attemptTimeout)
	defer cancel()
	// The position moves only with this zone's commands, so trimming passes it in any quiet zone.
	if err := c.checkBounds(opening, *at); err != nil && !errors.Is(err, ErrTrimmed) {
		return err
	}
	r, err := c.open(opening, *at, c.world.CommandSubject(z.owner, ">"))
	if err != nil {
		return err
	}
	defer r.close()
	return r.tail(z.ctx, func(e entry) error {
		cmd, err := decode(e.subject, e.data)
		if err != nil {
			return err
		}
		z.mu.Lock()
		defer z.mu.Unlock()
		if len(z.commands) == maxWaiting {
			return finalError{fmt.Errorf("%d are waiting for Receive", maxWaiting)}
		}
		*at, z.commands = e.at, append(z.commands, cmd)
		return nil
	})
}
