package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
)

// progressInterval is how long work runs before its first line of progress, and between lines.
const progressInterval = time.Second

// An order is the body of an admin request.
type order struct {
	Name     string          `json:"name,omitempty"`
	Owner    events.Owner    `json:"owner,omitempty"`
	Export   json.RawMessage `json:"export,omitempty"`
	Offset   int64           `json:"offset,omitempty"`
	Limit    int             `json:"limit,omitempty"`
	Before   string          `json:"before,omitempty"`
	Repair   invoker.Repair  `json:"repair,omitzero"`
	Progress bool            `json:"progress"`
}

// order connects for one admin request.
func (f remoteFlags) order(ctx context.Context, con console, verb string, o order, answer any) error {
	r, err := f.connect()
	if err != nil {
		return err
	}
	defer r.close()
	return r.order(ctx, con.progress(), verb, o, answer)
}

// order makes an admin request and decodes its answer, unless that is nil. The timeout
// bounds only a silence, since a server repeats its progress for as long as it has the work.
func (r *remote) order(ctx context.Context, progress host.Progress, verb string, o order, answer any) error {
	o.Progress = true
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	replies, err := r.conn.SubscribeSync(r.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = replies.Unsubscribe() }() // fails only once the connection has ended
	if err := r.conn.PublishRequest(r.world.AdminSubject(verb), replies.Subject, body); err != nil {
		return err
	}
	for begun := false; ; begun = true {
		var msg *nats.Msg
		err := r.within(ctx, func(ctx context.Context) (err error) {
			msg, err = replies.NextMsgWithContext(ctx)
			return err
		})
		switch {
		case err != nil && ctx.Err() != nil:
			return errors.New("interrupted, but the server may still finish it")
		case err != nil && begun:
			return fmt.Errorf("lost the server, which may or may not have finished it: %w", err)
		case err != nil:
			return err
		}
		var note struct {
			Progress *struct {
				Stage string `json:"stage"`
				Done  int    `json:"done"`
			} `json:"progress"`
		}
		if json.Unmarshal(msg.Data, &note) == nil && note.Progress != nil {
			progress(note.Progress.Stage, note.Progress.Done)
			continue
		}
		if answer == nil {
			answer = &struct{}{}
		}
		return decodeAnswer(msg.Data, answer)
	}
}

// progress writes a line to standard error now and then. Short work writes none.
func (c console) progress() host.Progress {
	last := time.Now()
	return func(stage string, done int) {
		if time.Since(last) < progressInterval {
			return
		}
		if last = time.Now(); done == 0 {
			c.note("%s", stage)
		} else {
			c.note("%s: %s", stage, comma(done))
		}
	}
}

// unfinished keeps an interruption from passing for a clean stop, as it does for serve
// and watch: a script must not go on as if the work were done.
func unfinished(ctx context.Context, err error) error {
	if stopped(ctx, err) {
		return errors.New("interrupted")
	}
	return err
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
