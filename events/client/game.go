package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// ErrLate says that an event was stored so long after it was sent that the stream may have forgotten an
// earlier copy. If it had one, the event has counted twice.
var ErrLate = errors.New("it was stored after the dedupe window, and may have counted twice")

// GameConfig describes a Game. Its zero value is that of a game with no save.
type GameConfig struct {
	// State is what [Game.State] returned for the save that the game has loaded.
	State string
	// From is where a Game with no State starts to read commands. The default is the oldest.
	From Position
	// Hold keeps each event and reply back until [Game.Saved] is given a state that holds it, so that the
	// orchestrator is told nothing that a crash of the game could undo.
	Hold bool
	// DedupeWindow is the orchestrator's --dedupe-window, 10 minutes by default. See [ErrLate].
	DedupeWindow time.Duration
}

// A Game connects a game loop that has a save of its own. Its methods are for the loop's goroutine, and only
// Flush waits for the network. Callbacks run in Update and nowhere else.
type Game struct {
	client *Client
	ctx    context.Context
	stop   context.CancelFunc
	work   sync.WaitGroup
	outbox *outbox
	inbox  *inbox
	// prefix is new at each start, so a game that goes back to an older save reuses no id.
	prefix string
	ids    int
	// asking counts the queries whose callbacks have yet to run.
	asking int

	// mu guards what the goroutines have gathered for the next Update.
	mu       sync.Mutex
	answers  []func()
	failures []error
}

// OpenGame starts to send the events that the state holds, and to read the commands after its position.
func (c *Client) OpenGame(cfg GameConfig) (*Game, error) {
	g := &Game{client: c, prefix: rand.Text()}
	window := cmp.Or(cfg.DedupeWindow, 10*time.Minute)
	g.outbox = c.newOutbox(func(e events.Event, duplicate bool) {
		if !duplicate && time.Since(e.Time) > window {
			g.report(fmt.Errorf("event %s of %q with id %s: %w", e.Name, e.Owner, e.ID, ErrLate))
		}
	})
	from := cfg.From
	if cfg.State != "" {
		var err error
		if from, err = restore(cfg.State, g.outbox); err != nil {
			return nil, fmt.Errorf("open game: %w", err)
		}
	}
	g.outbox.holding = cfg.Hold // The restored events are in a save already.
	g.inbox = c.newInbox(from)
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.keepUp("send events", g.outbox.store)
	g.keepUp("read commands", g.inbox.read)
	return g, nil
}

// keepUp runs a job until the Game or its connection is closed. It reports each failure, and starts the job again.
func (g *Game) keepUp(what string, job func(context.Context) error) {
	g.work.Go(func() {
		_ = g.client.retry(g.ctx, what, func(error) bool { return g.client.conn.IsClosed() }, func() error {
			err := job(g.ctx)
			if g.ctx.Err() == nil {
				g.report(err)
			}
			return err
		})
	})
}

func (g *Game) report(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.failures) < maxWaiting {
		g.failures = append(g.failures, err)
	}
}

var errGameClosed = errors.New("the game is closed")

// Send puts an owner's event in the outbox. It refuses one that is malformed, and any with [ErrOutboxFull].
func (g *Game) Send(owner events.Owner, name string, data events.Data) error {
	body, err := data.Body()
	if err != nil {
		return fmt.Errorf("send %.64q: %w", name, err)
	}
	return g.SendEvent(events.Event{Owner: owner, Name: name, Data: body})
}

// SendEvent is [Game.Send] for a broadcast, or an event with an ID of your own. It reads what [Client.Publish] does.
func (g *Game) SendEvent(e events.Event) error {
	if g.ctx.Err() != nil {
		return fmt.Errorf("send %.64q: %w", e.Name, errGameClosed)
	}
	if e.Time = time.Now(); e.ID == "" {
		g.ids++
		e.ID = g.prefix + "-" + strconv.Itoa(g.ids)
	}
	if err := g.outbox.add(e); err != nil {
		return fmt.Errorf("send %.64q: %w", e.Name, err)
	}
	return nil
}

// Reply puts the answer to a request in the outbox. A request that is read twice keeps its first answer.
func (g *Game) Reply(to events.Command, ok bool, data events.Body) error {
	e, err := replyTo(to, ok, data)
	if err != nil {
		return fmt.Errorf("reply to %q: %w", to.Name, err)
	}
	return g.SendEvent(e)
}

// Query starts [Client.QueryWith], and a later Update gives its result to done. It does not wait for the outbox.
func (g *Game) Query(owner events.Owner, what string, args events.Data, done func(answer json.RawMessage, err error)) error {
	body, err := args.Body()
	switch {
	case err != nil:
		return fmt.Errorf("query: %w", err)
	case g.ctx.Err() != nil:
		return fmt.Errorf("query: %w", errGameClosed)
	case g.asking == maxWaiting:
		return fmt.Errorf("query: %d are waiting for their answers", maxWaiting)
	}
	g.asking++
	g.work.Go(func() {
		var answer json.RawMessage
		err := g.client.query(g.ctx, owner, what, body, &answer)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.answers = append(g.answers, func() { done(answer, err) })
	})
	return nil
}

// Update gives handle the commands that have come, in order, and runs the callbacks of answered queries. If handle
// fails, what it sent is taken back, a later Update gives it the same command, and those after it wait.
//
// The error joins all that went wrong since the last call, and the Game goes on after it. After [ErrTrimmed] or
// [ErrForeign], no command comes until [Game.SkipToOldest].
func (g *Game) Update(handle func(events.Command) error) error {
	if g.ctx.Err() != nil {
		return errGameClosed
	}
	err := g.inbox.deliver(func(cmd events.Command) error {
		return g.outbox.attempt(func() error { return handle(cmd) })
	})
	g.mu.Lock()
	answers, failures := g.answers, g.failures
	g.answers, g.failures = nil, nil
	g.mu.Unlock()
	g.asking -= len(answers)
	for _, answer := range answers {
		answer()
	}
	return errors.Join(append(failures, err)...)
}

// SkipToOldest accepts [ErrTrimmed] or [ErrForeign], and goes on from the oldest command. At any other time it does nothing.
func (g *Game) SkipToOldest() { g.inbox.skipToOldest() }

// Flush waits until the stream has every event in the outbox, or ctx ends. A held event needs [Game.Saved] first.
// A handler must not call it, because its events wait until it returns.
func (g *Game) Flush(ctx context.Context) error {
	if err := g.outbox.drain(ctx); err != nil {
		return fmt.Errorf("flush outbox: %w", err)
	}
	return nil
}

// Close stops the Game. Events that are not yet stored stay in [Game.State], which may still be called.
func (g *Game) Close() {
	g.stop()
	g.work.Wait()
}
