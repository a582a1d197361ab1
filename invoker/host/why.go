package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

const (
	defaultExplained, maxExplained = 20, 200
	// maxShownBytes of an event's data are in its explanation.
	maxShownBytes = 512
)

var errNotReading = errors.New("the host is not connected to its streams")

// Why explains an owner's newest events and repairs, oldest first, for as long as the
// stream keeps them. The limit is at most 200, and zero means 20. Unless before is empty,
// they are the newest before that: a sequence, or a time such as "2026-03-01T18:30:00+01:00"
// or, in UTC, "2026-03-01 17:30".
func (h *Host) Why(ctx context.Context, owner events.Owner, limit int, before string) ([]Explanation, error) {
	return whyVerb.about(ctx, h, order{Owner: owner, Limit: limit, Before: before})
}

var whyVerb = newVerb("why", (*partition).why)

func (p *partition) why(ctx context.Context, o order, _ Progress) ([]Explanation, error) {
	owner, limit, before := o.Owner, o.Limit, o.Before
	if limit < 0 || limit > maxExplained {
		return nil, &invoker.QueryError{Code: "bad_request", Message: fmt.Sprintf("the limit is %d: want 1 to %d", limit, maxExplained)}
	}
	bus, err := p.busFor(owner)
	if err != nil {
		return nil, err
	}
	end, err := sequenceOf(ctx, bus, before)
	if err != nil {
		return nil, err
	}
	recent, err := bus.RecentEvents(ctx, owner, cmp.Or(limit, defaultExplained), end)
	if err != nil {
		return nil, err
	}
	cursor := p.store.Head().Cursor.Sequence
	explained := make([]Explanation, len(recent))
	var rejections map[uint64][]string
	for i, e := range recent {
		x := &explained[i]
		if e.Name == backend.Repair { // the host encoded it, with escapes that nobody typed
			e.Data = events.Body(inspector.AsTyped(string(e.Data)))
		}
		*x = Explanation{Sequence: e.Sequence, At: e.Time, Name: e.Name, Data: shorten(string(e.Data), maxShownBytes)}
		if e.Sequence > cursor {
			x.Reasons = []Reason{{Gist: "unread", Text: "It has not been read yet."}}
			continue
		}
		rulings, known, err := p.engine.verdict(e.Mark())
		if err == nil && rejections == nil && slices.ContainsFunc(rulings, isRejection) {
			// Several nodes may reject one event.
			rejections, err = recentRejections(ctx, bus, owner, 4*len(recent), end)
		}
		switch {
		case err != nil:
			return nil, err
		case !known:
			x.Reasons = []Reason{{Gist: "unknown", Text: "There is no record of it: it came before a load, or was skipped."}}
		default:
			x.Reasons = reasons(e, rulings, rejections[e.Sequence])
		}
	}
	return explained, nil
}

// sequenceOf returns the sequence that Why's before stands for, or zero for none.
func sequenceOf(ctx context.Context, bus *streams.Bus, before string) (uint64, error) {
	if before == "" {
		return 0, nil
	}
	if sequence, err := strconv.ParseUint(before, 10, 64); err == nil {
		return max(sequence, 1), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.Parse(layout, before); err == nil {
			return bus.SequenceAt(ctx, at)
		}
	}
	return 0, &invoker.QueryError{Code: "bad_request", Message: fmt.Sprintf(
		`before is %.64q: want a sequence, or a time such as "2026-03-01 17:30" (UTC) or 2026-03-01T18:30:00+01:00`, before)}
}

// busFor returns the streams, for a question about an owner whose name is sound.
func (p *partition) busFor(owner events.Owner) (*streams.Bus, error) {
	if err := owner.Validate(); err != nil {
		return nil, &invoker.QueryError{Code: "bad_owner", Message: err.Error()}
	}
	if bus := p.bus.Load(); bus != nil {
		return bus, nil
	}
	return nil, errNotReading
}

// recentRejections returns the reasons in an owner's newest n rejections, by event.
func recentRejections(ctx context.Context, bus *streams.Bus, owner events.Owner, n int, before uint64) (map[uint64][]string, error) {
	commands, err := bus.RecentRejections(ctx, owner, n, before)
	bySequence := map[uint64][]string{}
	for _, c := range commands {
		sequence := uint64(c.Data.Get("sequence").Int())
		bySequence[sequence] = append(bySequence[sequence], c.Data.Get("reason").Text())
	}
	return bySequence, err
}

func isRejection(r exec.Outcome) bool { return r.Result == exec.Rejected }

// reasons puts rulings into words. rejections are the causes of those that are Rejected, in order.
func reasons(e events.Event, rulings []exec.Outcome, rejections []string) (all []Reason) {
	if len(rulings) == 0 {
		return []Reason{{Gist: "unheard", Text: "Nobody was listening for " + e.Name + "."}}
	}
	for i, r := range rulings {
		var text string
		switch place := strings.TrimSuffix(r.Tree+"/"+r.Node, "/"); r.Result {
		case exec.Handled:
			text = "It was accepted."
		case exec.Rejected:
			text = "It was rejected. The reason is not among the recent commands."
			if len(rejections) > 0 {
				text, rejections = "It was rejected: "+rejections[0]+".", rejections[1:]
			}
		case exec.Filtered:
			text = place + " " + mismatch(e, r) + "."
		case exec.Ignored:
			if i > 0 && rulings[i-1].Result == exec.Rejected { // by this node, which says it all
				continue
			}
			text = place + " heard it, and changed nothing."
		case exec.Counted:
			text = place + " counted it."
		case exec.Finished:
			text = "It ended " + place + "."
		case exec.Kept:
			text = "A run that is set aside has kept it, and will take it when it returns."
		case exec.Dropped:
			text = "A run that is set aside had no room left to keep it."
		case exec.Faulted:
			text = "A fault at " + place + " failed the tree."
		}
		all = append(all, Reason{Gist: string(r.Result), Text: text})
	}
	return all
}

func mismatch(e events.Event, r exec.Outcome) string {
	const valueBytes = 80
	if r.Field == "" {
		return "has a condition that it did not meet"
	}
	given := "none"
	if v := e.Data.Get(r.Field); !v.IsNil() {
		given = shorten(inspector.AsTyped(v.String()), valueBytes)
	}
	return fmt.Sprintf("wants %s to be %s, and the event has %s", r.Field, shorten(inspector.AsTyped(r.Want.String()), valueBytes), given)
}

func shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
