package commands

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// A bound is where a look back begins: before an event, before a time, or at the newest if it is zero.
type bound struct {
	sequence uint64
	at       time.Time
}

// printedSequence matches a sequence as it is typed, and as pages print it.
var printedSequence = regexp.MustCompile(`^#?\s*(\d+|\d{1,3}(?:,\d{3})+)$`)

func parseBefore(text string) (bound, error) {
	if text = strings.TrimSpace(text); text == "" {
		return bound{}, nil
	}
	if digits := printedSequence.FindStringSubmatch(text); digits != nil {
		if sequence, err := strconv.ParseUint(strings.ReplaceAll(digits[1], ",", ""), 10, 64); err == nil {
			return bound{sequence: max(sequence, 1)}, nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.TrimSuffix(text, " UTC")); err == nil {
			return bound{at: at}, nil
		}
	}
	return bound{}, rpc.BadRequest(`before is %.64q: want a sequence, or a time such as "2026-03-01 17:30" (UTC) or 2026-03-01T18:30:00+01:00`, text)
}

// inEvents returns the bound as a sequence of the event stream, or zero for the newest.
func (b bound) inEvents(ctx context.Context, bus *streams.Bus) (uint64, error) {
	if b.at.IsZero() {
		return b.sequence, nil
	}
	return bus.History().SequenceAt(ctx, b.at)
}

// timeOf returns the bound as a time, or zero if no event has reached its sequence.
func (b bound) timeOf(ctx context.Context, bus *streams.Bus) (time.Time, error) {
	if b.sequence == 0 {
		return b.at, nil
	}
	mark, err := bus.MarkFrom(ctx, b.sequence)
	if err != nil || mark == (events.Mark{}) {
		return time.Time{}, err
	}
	return time.Unix(0, mark.Time), nil
}
