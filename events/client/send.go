package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const maxIDBytes = 512

// Publish sends an owner's event, and returns once the stream has stored it. It
// retries under one id, so the event counts once. Of e it reads Owner, Name,
// Data, Broadcast and ID.
//
// An empty ID is made up. Give your own to call again after an error, when the
// event may or may not have been stored. Ids are shared by the whole world.
func (c *Client) Publish(ctx context.Context, e events.Event) error {
	if err := validate(e); err != nil {
		return fmt.Errorf("publish event: %w", err)
	}
	subject, id := c.subjectOf(e), cmp.Or(e.ID, rand.Text())
	return c.call(ctx, "publish "+subject, func(ctx context.Context) error {
		_, err := c.js.Publish(ctx, subject, []byte(e.Data), jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
		return err
	})
}

func (c *Client) subjectOf(e events.Event) string {
	if e.Broadcast {
		return c.world.BroadcastSubject(e.Name)
	}
	return c.world.EventSubject(e.Owner, e.Name)
}

// Broadcast is [Client.Publish] to every node that awaits e's name. It has no Owner.
func (c *Client) Broadcast(ctx context.Context, e events.Event) error {
	e.Broadcast = true
	return c.Publish(ctx, e)
}

func validate(e events.Event) error {
	var owner error
	switch {
	case !e.Broadcast:
		owner = e.Owner.Validate()
	case e.Owner != "":
		owner = errors.New("a broadcast has no owner")
	}
	// A header is trimmed and cleaned on its way, which would make two ids one.
	if len(e.ID) > maxIDBytes || strings.TrimSpace(e.ID) != e.ID || strings.ContainsFunc(e.ID, unicode.IsControl) {
		return fmt.Errorf("id %.64q: want up to %d bytes, with no control character or outer space", e.ID, maxIDBytes)
	}
	return cmp.Or(owner, events.ValidateName(e.Name), e.Data.Validate())
}

// Reply answers a request. Data may be empty. The first answer to a request is
// the one that counts, so a handler may reply again when it sees a repeat.
func (c *Client) Reply(ctx context.Context, to events.Command, ok bool, data events.Body) error {
	e, err := replyTo(to, ok, data)
	if err != nil {
		return fmt.Errorf("reply to %q: %w", to.Name, err)
	}
	return c.Publish(ctx, e)
}

// replyTo makes the id from the request's, so that the stream drops a second answer.
func replyTo(to events.Command, ok bool, data events.Body) (events.Event, error) {
	if !to.Request {
		return events.Event{}, errors.New("it is not a request")
	}
	if err := data.Validate(); err != nil {
		return events.Event{}, err
	}
	body, err := json.Marshal(struct {
		To   string      `json:"to"`
		OK   bool        `json:"ok"`
		Data events.Body `json:"data,omitempty"`
	}{to.ID, ok, data})
	return events.Event{Owner: to.Owner, Name: events.Reply, Data: events.Body(body), ID: "reply:" + to.ID}, err
}

// A QueryError is the orchestrator's refusal of a query.
type QueryError struct {
	// Code is one of the protocol's, such as "unknown_query".
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *QueryError) Error() string { return e.Code + ": " + e.Message }

// Query decodes into answer the JSON of an owner's committed state, which may
// not yet reflect an event just published. It retries while nobody answers or the
// answer is "unavailable". A refusal is a [*QueryError].
func (c *Client) Query(ctx context.Context, owner events.Owner, what string, answer any) error {
	return c.QueryWith(ctx, owner, what, nil, answer)
}

// QueryWith is [Client.Query] with arguments.
func (c *Client) QueryWith(ctx context.Context, owner events.Owner, what string, args events.Data, answer any) error {
	body, err := args.Body()
	if err != nil {
		return fmt.Errorf("query: %w", err)
	}
	return c.query(ctx, owner, what, body, answer)
}

func (c *Client) query(ctx context.Context, owner events.Owner, what string, body events.Body, answer any) error {
	if err := cmp.Or(owner.Validate(), events.ValidateName(what)); err != nil {
		return fmt.Errorf("query: %w", err)
	}
	subject := c.world.QuerySubject(owner, what)
	return c.call(ctx, "ask "+subject, func(ctx context.Context) error {
		msg, err := c.conn.RequestWithContext(ctx, subject, []byte(body))
		if err != nil {
			return err
		}
		var failed struct {
			Error *QueryError `json:"error"`
		}
		if json.Unmarshal(msg.Data, &failed) == nil && failed.Error != nil {
			if failed.Error.Code == "unavailable" {
				return failed.Error
			}
			return finalError{failed.Error}
		}
		if err := events.Unmarshal(msg.Data, answer); err != nil {
			return finalError{err}
		}
		return nil
	})
}
