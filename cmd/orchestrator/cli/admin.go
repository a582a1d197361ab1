package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// progressInterval is how long work runs before its first line of progress, and between lines.
const progressInterval = time.Second

// runAdmin connects for one admin command.
func runAdmin[Q, A any](ctx context.Context, con console, flags remoteFlags, command admin.Command[Q, A], request Q) (none A, _ error) {
	r, err := flags.connect()
	if err != nil {
		return none, err
	}
	defer r.close()
	return sendAdmin(ctx, r, con.progress(), command, request)
}

// sendAdmin sends an admin command. If no answer comes, its error says whether the work may be done.
func sendAdmin[Q, A any](ctx context.Context, r *remote, progress host.Progress, command admin.Command[Q, A], request Q) (A, error) {
	begun := false
	client := admin.Client{Conn: r.conn, World: r.world, Timeout: r.timeout, Progress: func(stage string, done int) {
		begun = true
		progress(stage, done)
	}}
	answer, err := command.Send(ctx, client, request)
	switch _, refused := errors.AsType[*invoker.QueryError](err); {
	case err == nil || refused:
		return answer, err
	case ctx.Err() != nil:
		return answer, errors.New("interrupted, but the server may still finish it")
	case begun:
		return answer, fmt.Errorf("lost the server, which may or may not have finished it: %w", r.describe(err))
	}
	return answer, r.describe(err)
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
