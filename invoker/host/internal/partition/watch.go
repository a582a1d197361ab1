package partition

import (
	"context"

	"github.com/throughline-engine/throughline/events"
)

// maxWatches bounds the owners that are watched. Past it all watches end, which costs each open page one search.
const maxWatches = 4096

// watches tells those who look at an owner's history whether it has changed, so that they need not
// search the streams to find out. It holds the version of each history that has been asked about
// and has not changed since.
type watches map[events.Owner]string

// changed is called when an owner's event is taken, or its command is published.
func (w watches) changed(owner events.Owner) { delete(w, owner) }

// HistoryVersion returns a word that stays the same until the owner has another event, outcome or
// published command. Whatever is read after the call is at least as new as that version.
func (c Client) HistoryVersion(ctx context.Context, owner events.Owner) (version string, _ error) {
	// It waits for the commit because outcomes are read from the store.
	err := c.durably(ctx, Request{run: func(p *Partition) error {
		if version = p.watches[owner]; version != "" {
			return nil
		}
		if len(p.watches) >= maxWatches {
			clear(p.watches)
		}
		version = p.cfg.NewID()
		p.watches[owner] = version
		return nil
	}})
	return version, err
}
