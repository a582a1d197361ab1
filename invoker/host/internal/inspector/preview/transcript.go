package preview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// maxEntries is how much of a transcript is kept.
const maxEntries = 300

// An entryKind also names the entry's class in the stylesheet.
type entryKind string

const (
	lineEntry    entryKind = "line"
	choiceEntry  entryKind = "choice"
	sceneEntry   entryKind = "scene"
	commandEntry entryKind = "command"
	requestEntry entryKind = "request"
	rewardEntry  entryKind = "reward"
	questEntry   entryKind = "quest"
	actionEntry  entryKind = "action"
	noteEntry    entryKind = "note"
	faultEntry   entryKind = "fault"
)

// Label returns the word that goes before an entry of the kind, if any.
func (k entryKind) Label() string {
	if k == commandEntry || k == requestEntry || k == rewardEntry || k == questEntry || k == faultEntry {
		return string(k)
	}
	return ""
}

// An entry is one thing that has happened. It has either Speech or Text, and all of it is clipped.
type entry struct {
	// Number is never used again in a sandbox.
	Number     int
	Kind       entryKind
	Speech     *speech
	Text, Data string
	// Owner is set if the entry concerns another than the player.
	Owner events.Owner
}

// A history is the part of a transcript that a step back takes back.
type history struct {
	Entries []entry
	// Dropped counts the entries for which there was no more room.
	Dropped int
}

// A transcript turns what a session reports into entries.
type transcript struct {
	history
	added int
	// open is the data of the open prompt. It stays out of the entries until it closes, since a
	// reload, a variable or another language may still change it.
	open events.Value

	player events.Owner
	lang   string
	texts  *dialog.Inventory
}

func (t *transcript) add(e entry) {
	t.added++
	e.Number = t.added
	if t.Entries = append(t.Entries, e); len(t.Entries) > maxEntries {
		t.Entries, t.Dropped = t.Entries[1:], t.Dropped+1
	}
}

// restore leaves no spare capacity, since other histories share the array.
func (t *transcript) restore(h history) { t.history = history{slices.Clip(h.Entries), h.Dropped} }

func (t *transcript) answer(prompt, choice events.Value) {
	t.open = prompt
	t.closePrompt()
	if !choice.IsNil() {
		t.add(entry{Kind: choiceEntry, Speech: t.speech(prompt, choice)})
	}
}

func (t *transcript) closePrompt() {
	if line := t.openLine(); line != nil {
		t.add(entry{Kind: lineEntry, Speech: line})
	}
	t.open = events.Value{}
}

// openLine returns nil if no prompt is open, or if it has only options.
func (t *transcript) openLine() *speech {
	if t.open.Get("text").Text() == "" {
		return nil
	}
	return t.speech(t.open, events.Value{})
}

func (t *transcript) wait(d time.Duration) {
	t.add(entry{Kind: noteEntry, Text: "A pause of " + length(d)})
}

func (t *transcript) fault(err error) { t.add(entry{Kind: faultEntry, Text: web.Clip(err)}) }

// reloaded notes a run of reloads only once, since a writer saves often.
func (t *transcript) reloaded() {
	const text = "The content was reloaded."
	if len(t.Entries) == 0 || t.Entries[len(t.Entries)-1].Text != text {
		t.add(entry{Kind: noteEntry, Text: text})
	}
}

// endings are in the words of a writer, by the reason of dialog.ended.
var endings = map[string]string{
	"finished":    "The conversation is over.",
	"left":        "The player walked away.",
	"timeout":     "The conversation timed out.",
	"failed":      "The conversation failed.",
	"interrupted": "The conversation was cut short.",
}

func (t *transcript) command(c events.Command) {
	// The player is not known until the session has begun.
	own := c.Owner == cmp.Or(t.player, c.Owner)
	if own && c.Name == "dialog.ended" {
		t.closePrompt()
	}
	e, shown := t.describe(c)
	if !own {
		e.Owner = c.Owner
	}
	if shown {
		t.add(e)
	}
}

func (t *transcript) describe(c events.Command) (e entry, shown bool) {
	data := c.Data.Value()
	field := func(name string) string { return web.Clip(data.Get(name).Text()) }
	quest := func(format string, args ...any) entry {
		return entry{Kind: questEntry, Text: field("quest") + fmt.Sprintf(format, args...)}
	}
	switch c.Name {
	case "dialog.prompt", "quest.log", invoker.RepairApplied: // The page shows these in its own way.
		return e, false
	case "dialog.bark":
		return entry{Kind: lineEntry, Speech: t.speech(data.With("dialog", events.String(c.Tree)), events.Value{})}, true
	case "dialog.ended":
		return entry{Kind: noteEntry, Text: endings[field("reason")]}, true
	case dialog.ScriptCommand:
		return entry{Kind: commandEntry, Text: field("text")}, true
	case events.RewardGrant:
		return entry{Kind: rewardEntry, Text: "Not really paid", Data: clipData(c.Data)}, true
	case events.RequestCancelled:
		return entry{Kind: noteEntry, Text: "A request was cancelled before the game answered it."}, true
	case events.EventRejected:
		return entry{Kind: faultEntry, Text: field("event") + " was rejected: " + field("reason")}, true
	case "quest.accepted":
		return quest(" is accepted"), true
	case "quest.refused":
		return quest(" is refused: %s", field("reason")), true
	case "quest.progress":
		return quest(": %s, %s of %s", field("objective"), data.Get("count"), data.Get("target")), true
	case "quest.completed":
		e = quest(" is completed")
		e.Data = field("outcome")
		return e, true
	case "quest.failed":
		return quest(" has failed: %s", field("reason")), true
	}
	if e = (entry{Kind: commandEntry, Text: c.Name, Data: clipData(c.Data)}); c.Request {
		e.Kind = requestEntry
	}
	return e, true
}

// clipData returns nothing for data that has no field.
func clipData(data events.Body) string {
	if data.Value().Len() == 0 {
		return ""
	}
	return web.Clip(data)
}

// length keeps the fractions of a second that a script's pauses have.
func length(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Millisecond).String()
	}
	return web.Length(d)
}
