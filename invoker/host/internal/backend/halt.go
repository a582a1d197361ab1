package backend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/persist/record"
)

// ErrPartlyHalted means that a world's partitions did not all halt at one event.
var ErrPartlyHalted = errors.New("a halt has been lifted from only some partitions: run unhalt again")

// Halts are those of a saved world. There is one for each partition that it had, or none if it
// was not halted.
type Halts []record.Halt

// Visit adds a key if it is a halt's. It is a [record.Visit].
func (hs *Halts) Visit(key string, value []byte) error {
	if !strings.HasPrefix(key, record.HaltPrefix) {
		return nil
	}
	h, err := record.DecodeHalt(value)
	*hs = append(*hs, h)
	return err
}

// Check fails with [ErrPartlyHalted] unless no partition had halted, or all had at one event.
func (hs Halts) Check() error {
	if slices.ContainsFunc(hs, func(h record.Halt) bool { return h.Partition.Count != len(hs) || h.Event != hs[0].Event }) {
		return ErrPartlyHalted
	}
	return nil
}

// Covers reports whether the world had made a partition's command by the time that it halted.
func (hs Halts) Covers(partition int, writer string, number uint64) bool {
	return writer == "" || slices.ContainsFunc(hs, func(h record.Halt) bool {
		return h.Partition.Index == partition && h.Writer == writer && number <= h.Issued
	})
}

// Resumable reports whether a restored world can read on from its halt, which it can if the stream
// still has that event and nothing has answered a later one. If the world was halted and cannot,
// warning says what will be skipped.
//
// restoredAt is the event at which a cluster was last restored, or zero. Such a restore may delete
// the positions that would show an answer, so no earlier halt is resumable.
func (hs Halts) Resumable(ctx context.Context, bus Bus, restoredAt uint64) (resumable bool, warning string, _ error) {
	if len(hs) == 0 {
		return false, "", nil
	}
	halt := hs[0].Event
	found, err := bus.MarkFrom(ctx, halt.Sequence)
	held := found.Sequence == halt.Sequence && found.Time == halt.Time
	if stream, _ := bus.StreamIDs(); !held && stream != hs[0].EventStream {
		return false, fmt.Sprintf("the world was halted at event %d of another event stream, whose later events are not played", halt.Sequence), err
	}
	resumable = held && hs.Check() == nil && restoredAt <= halt.Sequence
	for partition := 0; partition < MaxPartitions && resumable && err == nil; partition++ {
		var publisher Publisher
		if publisher, err = bus.Publisher(ctx, partition); err == nil {
			writer, count := publisher.Position()
			resumable = hs.Covers(partition, writer, count)
		}
	}
	if resumable || err != nil {
		return err == nil, "", err
	}
	end, err := bus.MarkAt(ctx, math.MaxInt64)
	return false, hs.SkipWarning(end.Sequence), err
}

// SkipWarning is for a halted world that is restored at a later event of its own stream.
func (hs Halts) SkipWarning(end uint64) string {
	return fmt.Sprintf("the world was halted at event %d, but the streams have moved on since, so the events from there to %d are skipped",
		hs[0].Event.Sequence, end)
}
