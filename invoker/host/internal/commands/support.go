package commands

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

// Support shows what has happened to an owner, from the streams, and repairs it.
type Support struct {
	router   *route.Router
	explain  route.Call[admin.WhyRequest, []admin.Explanation]
	commands route.Call[admin.OwnerRequest, []events.Command]
	repair   route.Call[admin.RepairRequest, uint64]
}

func newSupport(r *route.Router) *Support {
	return &Support{r, route.Register(r, "why", explain), route.Register(r, "commands", recentCommands), route.Register(r, "repair", repair)}
}

func (s *Support) Why(ctx context.Context, q admin.WhyRequest, _ rpc.Progress) (admin.WhyAnswer, error) {
	explained, err := s.explain.For(ctx, q.Owner, q)
	return admin.WhyAnswer{Events: explained}, err
}

// Commands returns the newest commands that were sent for an owner, oldest first.
func (s *Support) Commands(ctx context.Context, owner events.Owner) ([]events.Command, error) {
	return s.commands.For(ctx, owner, admin.OwnerRequest{Owner: owner})
}

func recentCommands(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) ([]events.Command, error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return nil, err
	}
	return bus.History().RecentCommands(ctx, q.Owner, "", defaultLimit)
}

// Repair handles [admin.Repair]. Once the repair is in the stream, its sequence is returned even
// with an error. The partition reports it as progress, in case ctx ends before the answer comes.
func (s *Support) Repair(ctx context.Context, q admin.RepairRequest, _ rpc.Progress) (admin.RepairAnswer, error) {
	var queued uint64
	sequence, err := s.repair.On(ctx, s.router.Home(q.Owner), q, func(_ string, done int) { queued = uint64(done) })
	return admin.RepairAnswer{Sequence: max(sequence, queued)}, err
}

func repair(ctx context.Context, run *runner.Runner, q admin.RepairRequest, p rpc.Progress) (sequence uint64, err error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return 0, err
	}
	if err := run.CheckNotHalted(ctx); err != nil {
		return 0, err
	}
	data, err := json.Marshal(q.Repair)
	if err == nil {
		err = events.Body(data).Validate()
	}
	if err != nil {
		return 0, rpc.BadRequest("%v", err)
	}
	if sequence, err = bus.PublishReserved(ctx, backend.Repair, q.Owner, data); err != nil {
		return 0, err
	}
	p.Report("queued", int(sequence))
	refusal, err := awaitRepair(ctx, run, bus, q.Owner, sequence)
	switch {
	case err != nil:
		return sequence, fmt.Errorf("await the repair, which is event %d: %w", sequence, err)
	case refusal != "":
		return sequence, &invoker.QueryError{Code: "refused", Message: refusal}
	}
	return sequence, nil
}

// awaitRepair returns why a repair was refused, or "" if it was made.
func awaitRepair(ctx context.Context, run *runner.Runner, bus *streams.Bus, owner events.Owner, sequence uint64) (refusal string, err error) {
	if err := run.AwaitAnswered(ctx, sequence); err != nil {
		return "", err
	}
	taken, err := run.AwaitTaken(ctx, owner)
	if err == nil {
		err = run.AwaitAnswered(ctx, sequence) // A repair that was held has its answer in a later commit.
	}
	if err != nil {
		return "", err
	}
	// The answer is nearly always the newest of its kind.
	for _, n := range []int{1, maxLimit} {
		for _, name := range []string{invoker.RepairApplied, events.EventRejected} {
			answers, err := bus.History().RecentCommands(ctx, owner, name, n)
			if err != nil {
				return "", err
			}
			for _, c := range answers {
				if c.Data.Is("sequence", events.Int(int64(sequence))) {
					return c.Data.Get("reason").Text(), nil
				}
			}
		}
	}
	if !taken {
		return "", fmt.Errorf("%s waits for messages from other partitions, and the repair will be made or refused in its turn: do not send it again", owner)
	}
	return "", fmt.Errorf("%s has no answer to it: a load may have skipped it", owner)
}

// busFor returns the streams, once it has checked the name of the owner to look for in them.
func busFor(run *runner.Runner, owner events.Owner) (*streams.Bus, error) {
	if err := owner.Validate(); err != nil {
		return nil, &invoker.QueryError{Code: "bad_owner", Message: err.Error()}
	}
	if bus := run.Bus(); bus != nil {
		return bus, nil
	}
	return nil, errors.New("the host is not connected to its streams")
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
	end, err := sequenceOf(ctx, bus, q.Before)
	if err != nil {
		return nil, err
	}
	recent, err := bus.History().RecentEvents(ctx, q.Owner, cmp.Or(q.Limit, defaultLimit), end)
	if err != nil {
		return nil, err
	}
	cursor := run.Store().Head().Cursor.Sequence
	explained := make([]admin.Explanation, len(recent))
	var rejections map[uint64][]string
	for i, e := range recent {
		x := &explained[i]
		if e.Name == backend.Repair { // The host encoded it, with escapes that nobody typed.
			e.Data = events.Body(rpc.AsTyped(string(e.Data)))
		}
		*x = admin.Explanation{Sequence: e.Sequence, At: e.Time, Name: e.Name, Data: shorten(string(e.Data), maxShownBytes)}
		if e.Sequence > cursor {
			x.Reasons = []admin.Reason{{Gist: "unread", Text: "It has not been read yet."}}
			continue
		}
		outcomes, known, err := run.Outcomes(ctx, e.Mark())
		if err == nil && rejections == nil && slices.ContainsFunc(outcomes, isRejection) {
			// Several nodes may reject one event.
			rejections, err = recentRejections(ctx, bus, q.Owner, 4*len(recent), end)
		}
		switch {
		case err != nil:
			return nil, err
		case !known:
			x.Reasons = []admin.Reason{{Gist: "unknown", Text: "There is no record of it: it came before a load, or was skipped."}}
		default:
			x.Reasons = reasons(e, outcomes, rejections[e.Sequence])
		}
	}
	return explained, nil
}

// sequenceOf returns the sequence that a request's Before stands for, or zero for none.
func sequenceOf(ctx context.Context, bus *streams.Bus, before string) (uint64, error) {
	if before == "" {
		return 0, nil
	}
	if sequence, err := strconv.ParseUint(before, 10, 64); err == nil {
		return max(sequence, 1), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.Parse(layout, before); err == nil {
			return bus.History().SequenceAt(ctx, at)
		}
	}
	return 0, rpc.BadRequest(`before is %.64q: want a sequence, or a time such as "2026-03-01 17:30" (UTC) or 2026-03-01T18:30:00+01:00`, before)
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
	for i, r := range outcomes {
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
		case exec.Held:
			text = "It is saved, and waits for messages from other partitions."
		case exec.Faulted:
			text = "A fault at " + place + " failed the tree."
		}
		all = append(all, admin.Reason{Gist: string(r.Result), Text: text})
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
