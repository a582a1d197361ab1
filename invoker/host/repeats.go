package host

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// repeats are the ids of events that were counted and then lost from the stream,
// each with the Unix time until which it is remembered. The server has forgotten
// them, so it would let a game's retry through.
type repeats map[string]int64

func loadRepeats(store *persist.Store) (repeats, error) {
	data, err := store.Get(record.RepeatsKey)
	if err != nil || data == nil {
		return repeats{}, err
	}
	return record.DecodeRepeats(data)
}

func (r repeats) has(e events.Event) bool {
	return len(r) > 0 && e.Time.UnixNano() < r[e.ID]
}

// rewind moves the cursor to where the stream still matches, and drops repeats
// of the lost events until the given time.
func (e *engine) rewind(cursor events.Mark, lost []events.Mark, until time.Time) {
	if cursor == e.head.Cursor && len(lost) == 0 {
		return
	}
	for id, expiry := range e.repeats {
		if expiry < cursor.Time {
			delete(e.repeats, id)
		}
	}
	for _, m := range lost {
		if m.ID != "" {
			e.repeats[m.ID] = until.UnixNano()
		}
	}
	e.setCursor(cursor)
	e.open.Changes = append(e.open.Changes, record.Change{Key: record.RepeatsKey, Value: record.EncodeRepeats(e.repeats)})
	e.changed(nil)
}
