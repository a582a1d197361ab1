package partition

import (
	"maps"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// repeats are the ids of events that were counted and then lost from the stream, each with the
// Unix time until which it is remembered. The server has forgotten them, so it would let a
// game's retry through.
type repeats map[string]int64

func loadRepeats(store backend.Store) (repeats, error) {
	data, err := store.Get(record.RepeatsKey)
	if err != nil || data == nil {
		return repeats{}, err
	}
	return record.DecodeRepeats(data)
}

func (r repeats) has(e events.Event) bool {
	return len(r) > 0 && e.Time.UnixNano() < r[e.ID]
}

// rewind moves the cursor along a path of marks that ends where reading resumes, and drops repeats
// of the lost events until the given time.
func (r repeats) rewind(c *commits, path, lost []events.Mark, until time.Time) {
	cursor := path[len(path)-1]
	if cursor == c.head.Cursor && len(lost) == 0 {
		return
	}
	maps.DeleteFunc(r, func(_ string, expiry int64) bool { return expiry < cursor.Time })
	for _, m := range lost {
		if m.ID != "" {
			r[m.ID] = until.UnixNano()
		}
	}
	for _, m := range path {
		c.setCursor(m)
	}
	c.put(record.RepeatsKey, record.EncodeRepeats(r))
	c.wanted = true
}
