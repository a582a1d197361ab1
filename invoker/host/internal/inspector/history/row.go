package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
)

// A kind is the word that heads a row.
type kind string

const (
	eventKind   kind = "event"
	repairKind  kind = "repair"
	stepKind    kind = "step"
	rewardKind  kind = "reward"
	commandKind kind = "command"
)

// A row is an event or a command in words.
type row struct {
	// Key tells it from every other row.
	Key  string
	Kind kind
	At   time.Time
	// Day is set on the first row of a day.
	Day string
	// Sequence is zero for a command.
	Sequence uint64
	// Title is its name, or a sentence which says all that the data does.
	Title string
	// Detail is shown after the title.
	Detail string
	// Reasons say what came of an event.
	Reasons []admin.Reason
	// Name, ID and Data are as they were sent.
	Name, ID, Data string

	rest commands.Position
}

// rowsOf puts entries into words. A command that only answers an event among them gets no row.
func rowsOf(entries []commands.Entry) (rows []row) {
	listed := map[uint64]bool{}
	for _, e := range entries {
		if e.Event != nil {
			listed[e.Event.Sequence] = true
		}
	}
	// replaced has the old value of each variable that a repair set, by the repair's sequence.
	replaced := map[uint64]gjson.Result{}
	for i, e := range entries {
		switch c := e.Command; {
		case c == nil:
			rows = append(rows, eventRow(e.Event, replaced[e.Event.Sequence]))
		case (c.Name == events.EventRejected || c.Name == invoker.RepairApplied) && listed[gjson.Get(c.Data, "sequence").Uint()]:
			replaced[gjson.Get(c.Data, "sequence").Uint()] = gjson.Get(c.Data, "was")
		case strings.HasSuffix(c.Name, ".refused") && i+1 < len(entries) && entries[i+1].Event != nil && commands.Refusal(*entries[i+1].Event) != "":
		default:
			rows = append(rows, commandRow(c))
		}
		if len(rows) > 0 {
			rows[len(rows)-1].rest = e.Rest
		}
	}
	return rows
}

func eventRow(x *admin.Explanation, was gjson.Result) row {
	r := row{
		Key: fmt.Sprint("event-", x.Sequence), Kind: eventKind, At: x.At, Sequence: x.Sequence,
		Title: x.Name, Reasons: x.Summary(), Name: x.Name, ID: x.ID, Data: x.Data,
	}
	if x.Name == backend.Repair {
		r.Kind = repairKind
		r.Title, r.Detail = repairText(gjson.Parse(x.Data), was)
	} else if x.Data != "{}" {
		r.Detail = x.Data
	}
	return r
}

func commandRow(c *commands.SentCommand) row {
	r := row{Key: "command-" + c.ID, Kind: commandKind, At: c.At, Name: c.Name, ID: c.ID, Data: c.Data}
	data := gjson.Parse(c.Data)
	switch step := stepText(c.Name, data); {
	case c.Name == events.RewardGrant:
		r.Kind, r.Title, r.Detail = rewardKind, "Paid "+rewardText(c.Data), c.Key
		if c.Request {
			r.Title = "Offered " + rewardText(c.Data)
		}
	case c.Name == invoker.RepairApplied:
		r.Kind = repairKind
		r.Title, r.Detail = repairText(data.Get("repair"), data.Get("was"))
	case step != "":
		r.Kind, r.Title = stepKind, step
	case c.Text != "":
		r.Title, r.Detail = c.Name, "“"+c.Text+"”"
	case c.Data == "{}":
		r.Title = c.Name
	default:
		r.Title, r.Detail = c.Name, c.Data
	}
	return r
}

func (r row) hasGist(gists ...string) bool {
	return slices.ContainsFunc(r.Reasons, func(reason admin.Reason) bool { return slices.Contains(gists, reason.Gist) })
}

func (r row) repeat() bool { return r.hasGist("repeated", "same_id") }
func (r row) step() bool   { return r.Kind == stepKind || r.hasGist("finished") }

// uncounted reports whether an event has been taken and moved nothing on, or came too early for some tree.
func (r row) uncounted() bool {
	return r.hasGist("early") || !r.hasGist("counted", "finished", "handled", "kept", "paused", "held", "unread", "unknown")
}

// mentions reports whether the row holds each word of a text, in any case.
func (r row) mentions(text string) bool {
	parts := []string{r.Title, r.Detail, r.Name, r.ID, r.Data}
	for _, reason := range r.Reasons {
		parts = append(parts, reason.Gist, reason.Text)
	}
	all := strings.ToLower(strings.Join(parts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(text)), func(word string) bool { return !strings.Contains(all, word) })
}
