package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	defaultLimit = 100
	// maxPageBytes is the size at which a page takes no more commands.
	maxPageBytes = 1 << 20
)

// A Poller answers any number of polls for commands from one reader of the stream. It is for a
// gateway, whose callers each keep a position of their own. It is safe for concurrent use.
type Poller struct {
	client *Client
	// start starts the reader, once. A Poller that nobody polls reads nothing.
	start  func()
	recent window
	info   sharedInfo
	holds  holds
}

// A Poll asks for the commands after a position.
type Poll struct {
	After Position
	// Owners are those whose commands are wanted, or none for all.
	Owners []events.Owner
	// Limit is the most commands to return, 100 by default. Fewer may come although there are more.
	Limit int
	// Wait is how long to wait if there are none.
	Wait time.Duration
	// Hold, if set, is a name under which After is kept in a durable consumer, "hold-<name>". Nothing
	// after it is trimmed until a later poll moves it, or the consumer is deleted.
	Hold string
}

// A Page is the answer to a [Poll].
type Page struct {
	Commands []RawCommand
	// Position is where the next poll starts. It moves past other owners' commands too.
	Position Position
}

// A RawCommand is the JSON of an [events.Command] as the stream has it. Pages share it, so do not change it.
type RawCommand struct {
	JSON     json.RawMessage
	Position Position
}

// NewPoller returns a Poller that works until ctx ends.
func (c *Client) NewPoller(ctx context.Context) *Poller {
	p := &Poller{client: c, info: sharedInfo{ctx: ctx, ask: c.streamInfo}}
	p.start = sync.OnceFunc(func() {
		// Each poll finds out for itself what is wrong, so the reader only keeps trying.
		isFinal := func(error) bool { return c.conn.IsClosed() }
		go func() { _ = c.retry(ctx, "read commands for polls", isFinal, func() error { return p.read(ctx) }) }()
	})
	return p
}

// Latest is [Client.Latest], except that concurrent calls share their requests to the server.
func (p *Poller) Latest(ctx context.Context) (Position, error) {
	return p.client.locate(ctx, p.info.get, latest)
}

// Oldest is [Client.Oldest], likewise.
func (p *Poller) Oldest(ctx context.Context) (Position, error) {
	return p.client.locate(ctx, p.info.get, oldest)
}

// Poll returns the next commands, or an empty page once it has waited. The error is [ErrTrimmed] or
// [ErrForeign] if the position is of no use.
func (p *Poller) Poll(ctx context.Context, poll Poll) (Page, error) {
	want, err := selectionOf(poll)
	if err != nil {
		return Page{}, fmt.Errorf("poll: %w", err)
	}
	p.start()
	waiting, cancel := context.WithTimeout(ctx, poll.Wait)
	defer cancel()
	page, err := p.stored(ctx, poll.After, want)
	if err == nil && poll.Hold != "" {
		err = p.hold(ctx, poll.Hold, poll.After)
	}
	for err == nil && len(page.Commands) == 0 && waiting.Err() == nil {
		page.Position = p.recent.wait(waiting, page.Position, want)
		if next, found := p.recent.page(page.Position, want); found {
			page = next
		} else if waiting.Err() == nil {
			page, err = p.stored(ctx, page.Position, want)
		}
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return Page{}, fmt.Errorf("poll: %w", err)
	}
	return page, nil
}

// A selection says which commands go in a page.
type selection struct {
	// owners has only [anyOwner] if all are wanted.
	owners map[events.Owner]bool
	limit  int
}

const anyOwner events.Owner = "*"

func selectionOf(poll Poll) (selection, error) {
	want := selection{map[events.Owner]bool{}, cmp.Or(poll.Limit, defaultLimit)}
	if want.limit < 0 {
		return want, errors.New("the limit is negative")
	}
	for _, owner := range poll.Owners {
		if err := owner.Validate(); err != nil {
			return want, err
		}
		want.owners[owner] = true
	}
	if len(want.owners) == 0 {
		want.owners[anyOwner] = true
	}
	return want, nil
}

// pick makes a page of the entries that follow a position.
func (s selection) pick(after Position, entries []ownedEntry) Page {
	page, all, size := Page{Position: after}, s.owners[anyOwner], 0
	for _, e := range entries {
		if e.owner != "" && (all || s.owners[e.owner]) {
			if len(page.Commands) == s.limit || size >= maxPageBytes {
				break
			}
			page.Commands, size = append(page.Commands, RawCommand{e.data, e.at}), size+len(e.data)
		}
		page.Position = e.at
	}
	return page
}

// read keeps the window up with the stream until something fails.
func (p *Poller) read(ctx context.Context) error {
	c := p.client
	opening, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	info, err := c.streamInfo(opening)
	if err != nil {
		return err
	}
	from := oldest(info)
	from.sequence = max(from.sequence, info.State.LastSeq-min(info.State.LastSeq, windowBacklog))
	r, err := c.open(opening, from)
	if err != nil {
		return err
	}
	defer r.close()
	p.recent.restart(from)
	// After a failure the window is emptied, since the stream may have lost or replaced what it held.
	defer p.recent.restart(Position{})
	return r.tail(ctx, func(e entry) error {
		p.recent.add(c.withOwner(e))
		return nil
	})
}
