package watchdog

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A slowStore takes a set time over each read and write.
type slowStore struct {
	backend.Store
	takes time.Duration
}

func (s slowStore) wait() error {
	<-time.After(s.takes)
	return nil
}

func (s slowStore) Get(string) ([]byte, error)                        { return nil, s.wait() }
func (s slowStore) Scan(string, string, int) ([]record.Change, error) { return nil, s.wait() }
func (s slowStore) Commit(*record.Entry) error                        { return s.wait() }
func (s slowStore) Seed(all record.Walk, _ record.Entry) error {
	return all(func(string, []byte) error { return s.wait() })
}

func TestOnlyAnOperationThatIsOverdueForItsSizeIsAHang(t *testing.T) {
	get := func(s backend.Store) error { _, err := s.Get("k"); return err }
	commit := func(bytes int) func(backend.Store) error {
		return func(s backend.Store) error {
			return s.Commit(&record.Entry{Changes: []record.Change{{Value: make([]byte, bytes)}}})
		}
	}
	seed := func(s backend.Store) error {
		return s.Seed(func(visit record.Visit) error {
			<-time.After(10 * time.Minute) // NATS is down.
			return visit("k", nil)
		}, record.Entry{})
	}
	for name, c := range map[string]struct {
		takes time.Duration
		use   func(backend.Store) error
		hung  bool
	}{
		"slow reads, one after another": {Limit / 2, func(s backend.Store) error { return errors.Join(get(s), get(s), get(s)) }, false},
		"a blocked read":                {2 * Limit, get, true},
		"a blocked scan":                {2 * Limit, func(s backend.Store) error { _, err := s.Scan("", "", 1); return err }, true},
		"a blocked commit":              {2 * Limit, commit(1), true},
		"a large commit":                {2 * Limit, commit(16 << 20), false},
		"a large commit that blocks":    {time.Minute, commit(16 << 20), true},
		"a slow download":               {time.Second, seed, false},
		"a blocked write of a download": {2 * time.Minute, seed, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var w Watchdog
				using, done := context.WithCancel(t.Context())
				go func() {
					defer done()
					assert.NoError(t, c.use(w.Store(slowStore{takes: c.takes})))
				}()
				require.Equal(t, c.hung, w.AwaitHang(using))
				<-using.Done()
				require.True(t, w.AwaitRecovery(t.Context()))
			})
		})
	}
}
