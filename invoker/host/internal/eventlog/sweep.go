package eventlog

import (
	"context"
	"strings"
	"time"
)

// Sweep deletes what killed processes have left behind, if it was last written before a time:
// the logs of other generations, and objects that no register names.
func (c *Cluster) Sweep(ctx context.Context, before time.Time) error {
	// The caller's own generation may have been replaced long ago. What a restore writes after
	// this read is too recent to be swept.
	current, err := c.Generation(ctx)
	if err != nil {
		return err
	}
	var keep []Object
	for _, kind := range []string{"entries", "snapshot", "save"} {
		keys, err := c.Registers.Keys(ctx, kind)
		if err != nil {
			return err
		}
		for _, key := range keys {
			wanted := kind == "save" || strings.HasPrefix(key, kind+"."+current.Name+".")
			named, err := c.sweepKey(ctx, key, wanted, before)
			if err != nil {
				return err
			}
			keep = append(keep, named)
		}
	}
	return c.Objects.RemoveOthers(ctx, keep, before)
}

// sweepKey deletes a key that is neither wanted nor recent. For any other key, it returns the
// object that the key names, if there is one.
func (c *Cluster) sweepKey(ctx context.Context, key string, wanted bool, before time.Time) (Object, error) {
	if !wanted {
		last, err := c.Registers.Last(ctx, key)
		if err != nil {
			return Object{}, err
		}
		if last.Time.Before(before) {
			return Object{}, c.Registers.Purge(ctx, key, 0)
		}
	}
	if strings.HasPrefix(key, "entries.") {
		return Object{}, nil
	}
	named, _, err := read[struct{ Object Object }](ctx, c.Registers, key)
	return named.Object, err
}
