package commands

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// A Source is the part of an owner's history that a timeline is read from. The streams are indexed
// by these, so a narrow one reaches further back for the same work.
type Source string

// The sources. The empty one is everything.
const (
	OnlyEvents   Source = "events"
	OnlyCommands Source = "commands"
	OnlyRepairs  Source = "repairs"
	OnlyRewards  Source = "rewards"
)

// A TimelineRequest asks for the newest entries of an owner's history.
type TimelineRequest struct {
	Owner  events.Owner
	Source Source
	// Limit is from 1 to 200.
	Limit int
	// Before is as in [admin.WhyRequest].
	Before string
	// From, unless it is zero, takes the place of Before. It is an earlier entry's Rest.
	From Position
}

// A Position is a sequence in each stream, before which a timeline goes on.
type Position struct{ Event, Command uint64 }

// A Timeline is an owner's events and commands in order of time, newest first.
type Timeline struct {
	Entries []Entry
	// More says that there are earlier ones.
	More bool
	// Final says that the entries lie in the past, so that no later event changes them.
	Final bool

	Events, Commands streams.Reach
}

// An Entry is either an event or a command.
type Entry struct {
	Event   *admin.Explanation `json:",omitempty"`
	Command *SentCommand       `json:",omitempty"`
	// Rest is where the entries after this one are.
	Rest Position
}

// A SentCommand is an [events.Command] whose data is cut short as an event's is, and so is only text.
type SentCommand struct {
	ID, Name, Tree, Key, Data string
	// Text is the field "text" of the data, which holds a dialog's line and may lie beyond the cut.
	Text    string
	At      time.Time
	Request bool
}

// settleTime is how old a bound must be for the commands before it to be taken as all published.
const settleTime = time.Minute

func timeline(ctx context.Context, run *runner.Runner, q TimelineRequest, _ rpc.Progress) (t Timeline, _ error) {
	bus, err := busFor(run, q.Owner)
	if err != nil {
		return t, err
	}
	if q.Limit < 1 || q.Limit > maxLimit {
		return t, rpc.BadRequest("the limit is %d: want 1 to %d", q.Limit, maxLimit)
	}
	from, past, err := q.start(ctx, bus)
	if err != nil {
		return t, err
	}
	// One more than the limit shows whether there are more.
	recent, err := q.readEvents(ctx, bus.History(), q.Limit+1, from.Event)
	if err != nil {
		return t, err
	}
	explained, err := explainEach(ctx, run, bus, recent, from.Event)
	if err != nil {
		return t, err
	}
	sent, err := q.readCommands(ctx, bus.History(), q.Limit+1, from.Command)
	if err != nil {
		return t, err
	}
	t.Entries, t.More = merge(explained, sent, q.Limit), len(explained)+len(sent) > q.Limit
	t.Final = past && allTaken(explained)
	t.Events, t.Commands, err = bus.History().Reach(ctx)
	return t, err
}

// start returns where the request begins, and whether nothing can still be added before there.
func (q TimelineRequest) start(ctx context.Context, bus *streams.Bus) (from Position, past bool, _ error) {
	if q.From != (Position{}) {
		return q.From, q.From.Event != 0 && q.From.Command != 0, nil
	}
	before, err := parseBefore(q.Before)
	if err != nil {
		return from, false, err
	}
	if from.Event, err = before.inEvents(ctx, bus); err != nil {
		return from, false, err
	}
	at, err := before.timeOf(ctx, bus)
	if err != nil || at.IsZero() {
		return from, false, err
	}
	from.Command, err = bus.History().CommandSequenceAt(ctx, q.Owner, at)
	return from, time.Since(at) > settleTime, err
}

func (q TimelineRequest) readEvents(ctx context.Context, h streams.History, n int, before uint64) ([]events.Event, error) {
	switch q.Source {
	case OnlyCommands, OnlyRewards:
		return nil, nil
	case OnlyRepairs:
		return h.RecentRepairs(ctx, q.Owner, n, before)
	default:
		return h.RecentEvents(ctx, q.Owner, n, before)
	}
}

func (q TimelineRequest) readCommands(ctx context.Context, h streams.History, n int, before uint64) ([]streams.StoredCommand, error) {
	if q.Source == OnlyEvents {
		return nil, nil
	}
	name := map[Source]string{OnlyRepairs: invoker.RepairApplied, OnlyRewards: events.RewardGrant}[q.Source]
	return h.CommandsBefore(ctx, q.Owner, name, n, before)
}

func allTaken(explained []admin.Explanation) bool {
	for _, x := range explained {
		if len(x.Reasons) > 0 && (x.Reasons[0].Gist == "unread" || x.Reasons[0].Gist == "held") {
			return false
		}
	}
	return true
}

// merge takes up to limit entries from the ends of two lists that are oldest first. A command has
// the time of the event that caused it, so of two with one time the command is the newer.
func merge(explained []admin.Explanation, sent []streams.StoredCommand, limit int) (entries []Entry) {
	for e, c := len(explained)-1, len(sent)-1; len(entries) < limit && (e >= 0 || c >= 0); {
		var entry Entry
		if c < 0 || e >= 0 && explained[e].At.After(sent[c].At) {
			entry.Event = &explained[e]
			e--
		} else {
			entry.Command = sentCommand(sent[c].Command)
			c--
		}
		entry.Rest = Position{1, 1}
		if e >= 0 {
			entry.Rest.Event = explained[e].Sequence + 1
		}
		if c >= 0 {
			entry.Rest.Command = sent[c].Sequence + 1
		}
		entries = append(entries, entry)
	}
	return entries
}

func sentCommand(c events.Command) *SentCommand {
	return &SentCommand{
		ID: c.ID, Name: c.Name, Tree: c.Tree, Key: shorten(c.Key, maxShownBytes), At: c.At, Request: c.Request,
		Data: shorten(rpc.AsTyped(string(c.Data)), maxShownBytes), Text: shorten(c.Data.Get("text").Text(), maxShownBytes),
	}
}
