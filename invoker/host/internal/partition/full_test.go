package partition

import (
	"testing"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func TestAnEventStreamThatStaysFullIsNotReady(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	trim := func(err error, cause string) {
		t.Helper()
		w.pass(trimInterval)
		w.commitAll()
		w.finish("trim", err)
		w.wants(cause)
	}
	trim(backend.ErrFull, "")
	trim(nil, "")
	trim(backend.ErrFull, "")
	trim(backend.ErrFull, "--max-event-bytes")
	trim(backend.ErrFull, "--max-event-bytes")
	trim(nil, "")

	// A stream whose backlog is being read is only busy.
	for range 4 {
		w.sequence++
		w.read(0, events.Event{Owner: "player.1", Name: "walk", Sequence: w.sequence})
		trim(backend.ErrFull, "")
	}
}
