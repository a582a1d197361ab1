package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Sweep deletes what killed processes have left, and was last written before a time: objects
// that no register names, and the logs of other generations.
func (c *Cluster) Sweep(ctx context.Context, before time.Time) error {
	// The caller's own may be long gone. What a later restore writes is too recent to be swept.
	present, err := c.Generation(ctx)
	if err != nil {
		return err
	}
	orphans, err := c.subjects(ctx, c.objectStream, ">")
	if err != nil {
		return err
	}
	for _, kind := range []string{"entries", "snapshot", "save"} {
		keys, err := c.keys(ctx, kind)
		if err != nil {
			return err
		}
		for _, key := range keys {
			kept, err := c.sweepKey(ctx, key, kind == "save" || strings.HasPrefix(key, kind+"."+present.Name+"."), before)
			if err != nil {
				return err
			}
			for _, subject := range c.subjectsOf(kept) {
				delete(orphans, subject)
			}
		}
	}
	for subject := range orphans {
		last, err := c.objectStream.GetLastMsgForSubject(ctx, subject)
		if err == nil && last.Time.Before(before) {
			err = c.objectStream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return fmt.Errorf("sweep %s: %w", subject, err)
		}
	}
	return nil
}

// sweepKey deletes a key that is neither wanted nor recent, or returns the object that it names.
func (c *Cluster) sweepKey(ctx context.Context, key string, wanted bool, before time.Time) (Object, error) {
	if !wanted {
		last, err := c.last(ctx, key)
		if err != nil {
			return Object{}, err
		}
		if last.Time.Before(before) {
			return Object{}, c.purge(ctx, key, 0)
		}
	}
	if strings.HasPrefix(key, "entries.") {
		return Object{}, nil
	}
	named, _, err := read[struct{ Object Object }](ctx, c, key)
	return named.Object, err
}
