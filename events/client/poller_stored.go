package client

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// stored checks a position against the stream, and returns a page of what the stream holds after it.
// An empty page is at least as far as the stream's end was when the call began.
func (p *Poller) stored(ctx context.Context, after Position, want selection) (page Page, err error) {
	c := p.client
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	var info *jetstream.StreamInfo
	err = c.callUntilDone(ctx, "check position", func(ctx context.Context) (err error) {
		if info, err = p.info.get(ctx); err == nil && after.stream == idOf(info) {
			err = checkRange(info.State, after)
		}
		return err
	})
	if err != nil {
		return Page{}, err
	}
	end := latest(info)
	if after == end {
		return Page{Position: end}, nil
	}
	if after.stream == end.stream && info.State.Msgs > 0 && p.recent.reach(ctx, end) {
		if page, found := p.recent.page(after, want); found {
			return page, nil
		}
	}
	err = c.inTurn(ctx, c.callUntilDone, "catch up", func(ctx context.Context) (err error) {
		page, err = p.older(ctx, after, end, want)
		return err
	})
	return page, err
}

// older reads a page that is not in memory, through a temporary consumer. End must be from before the call.
func (p *Poller) older(ctx context.Context, after, end Position, want selection) (Page, error) {
	c := p.client
	if err := c.check(ctx, after); err != nil {
		return Page{}, err
	}
	after.stream = end.stream // The check has shown that both ids are this stream's.
	var filters []string
	for owner := range want.owners {
		filters = append(filters, c.world.CommandSubject(owner, ">"))
	}
	found, more, err := c.fetchThrough(ctx, after, end, uint64(want.limit), filters...) //nolint:gosec // it is positive
	if err == nil {
		err = c.checkBounds(ctx, after) // afterwards, to see a trim during the fetch
	}
	if err != nil {
		return Page{}, err
	}
	entries := make([]ownedEntry, len(found))
	for i, e := range found {
		entries[i] = c.withOwner(e)
	}
	page := want.pick(after, entries)
	if !more && len(page.Commands) == len(found) && page.Position.sequence <= end.sequence {
		page.Position = end
	}
	return page, nil
}
