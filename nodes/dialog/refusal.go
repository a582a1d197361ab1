package dialog

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// The reasons of dialog.refused.
const (
	refusedBusy        = "busy"
	refusedUnavailable = "unavailable"
	refusedClosed      = "closed"
	refusedWaiting     = "waiting"
	refusedStale       = "stale"
	refusedUnknown     = "unknown"
	refusedDisabled    = "disabled"
)

// refusalTexts put each reason into words, for whoever asks what became of the event.
var refusalTexts = map[string]string{
	refusedBusy:        "a conversation is already open",
	refusedUnavailable: "the save of this dialog is set aside",
	refusedClosed:      "no conversation is open",
	refusedWaiting:     "the conversation is between prompts",
	refusedStale:       "it answers a prompt that is not the open one",
	refusedUnknown:     "the prompt offers no such choice",
	refusedDisabled:    "that choice is not enabled",
}

// refuse tells the game, and has the Invoker log the refusal with the event.
func refuse(c nodes.Context, reason string) {
	c.Emit(refusedCommand, events.Data{"reason": reason})
	if log, ok := c.(interface{ NoteRefusal(code, reason string) }); ok {
		log.NoteRefusal(reason, refusalTexts[reason])
	}
}
