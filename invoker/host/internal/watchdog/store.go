package watchdog

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// Bulk is the size to assume of an operation whose own is unknown and may be large, such as
// opening a store.
const Bulk = 50 << 20

// Store returns one whose calls are timed, if play depends on them. A wait for NATS is no part
// of any.
func (w *Watchdog) Store(s backend.Store) backend.Store { return &store{Store: s, watchdog: w} }

type store struct {
	backend.Store
	watchdog *Watchdog
	// largest is the size of the largest entry so far. Any commit may have to fold an earlier one.
	largest int
}

func (s *store) Get(key string) ([]byte, error) {
	defer s.watchdog.Begin(0).End()
	return s.Store.Get(key)
}

func (s *store) Scan(from, to string, limit int) ([]record.Change, error) {
	defer s.watchdog.Begin(0).End()
	return s.Store.Scan(from, to, limit)
}

func (s *store) Commit(e *record.Entry) error {
	size := 0
	for _, c := range e.Changes {
		size += len(c.Key) + len(c.Value)
	}
	for i := range e.Outbox {
		size += len(e.Outbox[i].Data)
	}
	s.largest = max(s.largest, size)
	defer s.watchdog.Begin(s.largest).End()
	return s.Store.Commit(e)
}

func (s *store) Outbox(after uint64) ([]events.Command, error) {
	defer s.watchdog.Begin(Bulk).End()
	return s.Store.Outbox(after)
}

func (s *store) Marks() ([]events.Mark, error) {
	defer s.watchdog.Begin(Bulk).End()
	return s.Store.Marks()
}

// Seed times each write, and not the download that comes between them.
func (s *store) Seed(all record.Walk, last record.Entry) error {
	writing := s.watchdog.Begin(0)
	defer func() { writing.End() }()
	return s.Store.Seed(func(visit record.Visit) error {
		writing.End()
		defer func() { writing = s.watchdog.Begin(Bulk) }()
		return all(func(key string, value []byte) error {
			defer s.watchdog.Begin(Bulk).End()
			return visit(key, value)
		})
	}, last)
}
