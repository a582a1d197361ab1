package eventlog

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A storedGeneration is the value of worldKey. Its Format is that of all the world's logs, and is
// zero for format 1.
type storedGeneration[Count any] struct {
	Generation
	Format int `json:"format"`
	// Count takes the place of Generation.Partitions, which format 1 stored as a number. Releases of
	// that format look for no Format, so it is now a string, on which they fail before they read a log.
	Count Count `json:"partitions"`
}

func (c *Cluster) readGeneration(ctx context.Context) (storedGeneration[json.Number], uint64, error) {
	stored, sequence, err := read[storedGeneration[json.Number]](ctx, c.Registers, worldKey)
	switch {
	case err != nil || sequence == 0:
	case stored.Format > record.FormatVersion:
		err = fmt.Errorf("%w: the world %q has format %d, and this release reads up to %d",
			backend.ErrUnusable, c.World, stored.Format, record.FormatVersion)
	default:
		if stored.Partitions, err = strconv.Atoi(stored.Count.String()); err != nil {
			err = fmt.Errorf("read %s: its count of partitions: %w", worldKey, err)
		}
	}
	return stored, sequence, err
}

func (c *Cluster) writeGeneration(ctx context.Context, readAt uint64, g Generation) error {
	return write(ctx, c.Registers, worldKey, readAt, storedGeneration[string]{g, record.FormatVersion, strconv.Itoa(g.Partitions)})
}
