package admin

import (
	"fmt"
	"time"
)

// An Explanation is an event, with what became of it.
type Explanation struct {
	Sequence uint64    `json:"sequence"`
	At       time.Time `json:"at"`
	Name     string    `json:"name"`
	// Data is text, since it need not be valid JSON, and is cut short if it is long.
	Data string `json:"data"`
	// Reasons has an entry for each node that the event reached, or else one for the whole event.
	Reasons []Reason `json:"reasons"`
	// ID is the event's Nats-Msg-Id, if it had one. It is cut short as Data is.
	ID string `json:"id,omitempty"`
	// SameIDAs is the sequence of an earlier event in the answer that has this id, if any has.
	SameIDAs uint64 `json:"same_id_as,omitempty"`
	// Meant is the step that the event was most likely for, if that step was not listening.
	Meant *Meant `json:"meant,omitempty"`
}

// Meant is a step that would have taken an event, had it been active.
type Meant struct {
	// Gist says where its tree was: "early", "late", "elsewhere", "unstarted", "completed" or "stopped".
	Gist string `json:"gist"`
	Tree string `json:"tree"`
	Node string `json:"node"`
	// At is the step at which the tree was, if it was running.
	At   string `json:"at,omitempty"`
	Text string `json:"text"`
}

// Summary returns the sentences to show a person. Meant takes the place of the reasons which
// say only that nobody wanted the event.
func (e Explanation) Summary() (summary []Reason) {
	for _, r := range e.Reasons {
		if e.Meant == nil || r.Gist != "unheard" && r.Gist != "filtered" {
			summary = append(summary, r)
		}
	}
	if e.Meant != nil {
		summary = append(summary, Reason{Gist: e.Meant.Gist, Text: e.Meant.Text})
	}
	if e.SameIDAs != 0 {
		summary = append(summary, Reason{Gist: "same_id", Text: fmt.Sprintf("Event %d has the same id, so the game sent it twice.", e.SameIDAs)})
	}
	return summary
}

// A Reason is one sentence of an [Explanation].
type Reason struct {
	// Gist is one word for what the node did, or else "unheard", "repeated", "unread" or "unknown".
	Gist string `json:"gist"`
	Text string `json:"text"`
}
