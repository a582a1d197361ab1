package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

// Why handles [admin.Why].
func (s *Support) Why(ctx context.Context, q admin.WhyRequest, _ rpc.Progress) (admin.WhyAnswer, error) {
	explained, err := s.explain.For(ctx, q.Owner, q)
	return admin.WhyAnswer{Events: explained}, err
}

const (
	// defaultLimit and maxLimit are how many events are explained, by default and at most.
	defaultLimit, maxLimit = 20, 200
	// maxShownBytes of an event's data are in its explanation.
	maxShownBytes = 512
)

// explain says what became of an owner's newest events, oldest first. It reads the events from the
// stream, and their outcomes from the partition's outcome log.
func explain(ctx context.Context, run *runner.Runner, q admin.WhyRequest, _ rpc.Progress) ([]admin.Explanation, error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return nil, err
	}
	if q.Limit < 0 || q.Limit > maxLimit {
		return nil, rpc.BadRequest("the limit is %d: want 1 to %d", q.Limit, maxLimit)
	}
	before, err := parseBefore(q.Before)
	if err != nil {
		return nil, err
	}
	end, err := before.inEvents(ctx, bus)
	if err != nil {
		return nil, err
	}
	recent, err := bus.History().RecentEvents(ctx, q.Owner, cmp.Or(q.Limit, defaultLimit), end)
	if err != nil {
		return nil, err
	}
	return explainEach(ctx, run, bus, recent, end)
}

// explainEach explains some events of one owner, which are the newest before end unless that is zero.
func explainEach(ctx context.Context, run *runner.Runner, bus *streams.Bus, recent []events.Event, end uint64) ([]admin.Explanation, error) {
	cursor := run.Store().Head().Cursor.Sequence
	explained := make([]admin.Explanation, len(recent))
	byID := map[string]uint64{}
	var rejections map[uint64][]string
	for i, e := range recent {
		x := &explained[i]
		if e.Name == backend.Repair { // The host encoded it, with escapes that nobody typed.
			e.Data = events.Body(rpc.AsTyped(string(e.Data)))
		}
		*x = admin.Explanation{Sequence: e.Sequence, At: e.Time, Name: e.Name, Data: shorten(string(e.Data), maxShownBytes)}
		if e.ID != "" {
			x.ID, x.SameIDAs, byID[e.ID] = shorten(e.ID, maxShownBytes), byID[e.ID], e.Sequence
		}
		if e.Sequence > cursor {
			x.Reasons = []admin.Reason{{Gist: "unread", Text: "It has not been read yet."}}
			continue
		}
		outcomes, known, err := run.Outcomes(ctx, e.Mark())
		if err == nil && rejections == nil && slices.ContainsFunc(outcomes, isRejection) {
			// Several nodes may reject one event.
			rejections, err = recentRejections(ctx, bus, e.Owner, 4*len(recent), end)
		}
		switch {
		case err != nil:
			return nil, err
		case !known:
			x.Reasons = []admin.Reason{{Gist: "unknown", Text: "There is no record of it: it came before a load, or was skipped."}}
		default:
			outcomes, x.Meant = splitMeant(e, outcomes)
			x.Reasons = reasons(e, outcomes, rejections[e.Sequence])
		}
	}
	return explained, nil
}

// recentRejections returns the reasons in an owner's newest n rejections, by event.
func recentRejections(ctx context.Context, bus *streams.Bus, owner events.Owner, n int, before uint64) (map[uint64][]string, error) {
	commands, err := bus.History().RecentRejections(ctx, owner, n, before)
	bySequence := map[uint64][]string{}
	for _, c := range commands {
		sequence := uint64(c.Data.Get("sequence").Int())
		bySequence[sequence] = append(bySequence[sequence], c.Data.Get("reason").Text())
	}
	return bySequence, err
}

func isRejection(r exec.Outcome) bool { return r.Result == exec.Rejected }

// reasons puts outcomes into words. rejections has the cause of each rejection, in order.
func reasons(e events.Event, outcomes []exec.Outcome, rejections []string) (all []admin.Reason) {
	if len(outcomes) == 0 {
		return []admin.Reason{{Gist: "unheard", Text: "Nobody was listening for " + e.Name + "."}}
	}
	outcomes = withoutEchoes(outcomes)
	for i, r := range outcomes {
		var text string
		switch place := strings.TrimSuffix(r.Tree+"/"+r.Node, "/"); r.Result {
		case exec.Handled:
			text = "It was accepted."
			if family, _, _ := strings.Cut(e.Name, "."); !r.Checked && (e.Name == "quest.accept" || family == "dialog") {
				text = "It was read. If it was refused, the command " + family + ".refused says why."
			}
		case exec.Refused:
			text = "It was refused (" + r.Code + "): " + r.Reason + "."
		case exec.Rejected:
			text = "It was rejected. The reason is not among the recent commands."
			if len(rejections) > 0 {
				text, rejections = "It was rejected: "+rejections[0]+".", rejections[1:]
			}
		case exec.Filtered:
			text = place + " " + mismatch(e, r) + "."
		case exec.Ignored:
			if i > 0 && outcomes[i-1].Result == exec.Rejected { // This node rejected it, which has just been said.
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
		case exec.Paused:
			text = place + " is paused. It has kept the event, and will take it when it is resumed."
		case exec.Missed:
			text = place + " is paused, and had no room left to keep it."
		case exec.Held:
			text = "It is saved, and waits for messages from other partitions."
		case exec.Repeated:
			text = "It was dropped as a repeat: an event with its id had counted before the stream lost it."
		case exec.Skipped:
			text = "It was skipped: the owner had moved on, or had had this repair."
		case exec.Faulted:
			text = "A fault at " + place + " failed the tree."
		}
		all = append(all, admin.Reason{Gist: string(r.Result), Text: text})
	}
	return all
}

// withoutEchoes drops what would contradict a refusal or only repeat it: that the event was
// handled, that a node ignored it, or that the node which refused it did something.
func withoutEchoes(outcomes []exec.Outcome) []exec.Outcome {
	i := slices.IndexFunc(outcomes, func(r exec.Outcome) bool { return r.Result == exec.Refused })
	if i < 0 {
		return outcomes
	}
	by := outcomes[i]
	return slices.DeleteFunc(outcomes, func(r exec.Outcome) bool {
		return r.Result == exec.Handled || r.Result == exec.Ignored || r.Result == exec.Counted && r.Tree == by.Tree && r.Node == by.Node
	})
}

// splitMeant takes from the outcomes the step that the event was meant for, if they end in one.
func splitMeant(e events.Event, outcomes []exec.Outcome) ([]exec.Outcome, *admin.Meant) {
	if len(outcomes) == 0 {
		return outcomes, nil
	}
	last := outcomes[len(outcomes)-1]
	text := fmt.Sprintf("%s wants this %s at `%s`, ", last.Tree, e.Name, last.Node)
	switch last.Result {
	case exec.Early:
		text += "but only after `" + last.At + "`."
	case exec.Late:
		text += "but was past that step, at `" + last.At + "`."
	case exec.Elsewhere:
		text += "but was on another branch, at `" + last.At + "`."
	case exec.Unstarted:
		text += "but had not been accepted or started."
	case exec.Completed:
		text += "but had already been completed."
	case exec.Stopped:
		text += "but had failed or been given up."
	default:
		return outcomes, nil
	}
	return outcomes[:len(outcomes)-1], &admin.Meant{Gist: string(last.Result), Tree: last.Tree, Node: last.Node, At: last.At, Text: text}
}

func mismatch(e events.Event, r exec.Outcome) string {
	const valueBytes = 80
	if r.Field == "" {
		return "has a condition that it did not meet"
	}
	given := "none"
	if v := e.Data.Get(r.Field); !v.IsNil() {
		given = shorten(rpc.AsTyped(v.String()), valueBytes)
	}
	return fmt.Sprintf("wants %s to be %s, and the event has %s", r.Field, shorten(rpc.AsTyped(r.Want.String()), valueBytes), given)
}

func shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
