package preview

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes/quest"
)

type quests struct {
	Taken web.Excerpt[quest.LogEntry]
	// Names are those of all quests, since a refusal is worth trying too.
	Names []string
	// Tried is the one that was last accepted or granted, even in vain.
	Tried       string
	NeedsParams bool
	Err         error
}

// quests lists the active ones first.
func (b *sandbox) quests() (q quests) {
	q.Tried = b.quest
	for _, t := range b.content.Outlines() {
		if drawing.Category(t) == "quest" {
			q.Names, q.NeedsParams = append(q.Names, t.Name), q.NeedsParams || len(t.Params) > 0
		}
	}
	if q.Names == nil {
		return q
	}
	slices.Sort(q.Names)
	var taken []quest.LogEntry
	for _, status := range []quest.Status{quest.Active, quest.Completed, quest.Failed} {
		var page quest.LogPage
		text, err := b.session.Query("quest.log", events.Body(fmt.Sprintf(`{"status":%q,"limit":500}`, status)))
		if err == nil {
			err = json.Unmarshal(text, &page)
		}
		taken, q.Err = append(taken, page.Quests...), errors.Join(q.Err, err)
	}
	q.Taken = web.Head(taken, maxListed)
	return q
}

// nextTimer returns how long the earliest timer has left, or zero for none. The reset that ends an
// active quest counts as one, although the engine keeps no timer for it.
func (b *sandbox) nextTimer(q quests) time.Duration {
	due := b.session.NextDue()
	for _, entry := range q.Taken.Items {
		if !entry.Deadline.IsZero() && (due.IsZero() || entry.Deadline.Before(due)) {
			due = entry.Deadline
		}
	}
	return max(0, due.Sub(b.session.Now()))
}
