package host

import (
	"sync"
	"time"
)

// Between two counts comes a rest of at least minCensusRest, and of censusRestFactor times
// the last one's length, so that watching a large world takes a twentieth of a core.
const (
	minCensusRest    = 2 * time.Second
	censusRestFactor = 20
	// maxCensusRest is for a count that was long only because it waited for a save.
	maxCensusRest = 10 * time.Minute
)

// A censusCache holds the last count for pages and metrics, which must not wait for one.
type censusCache struct {
	mu     sync.Mutex
	census Census
	at     time.Time
	// err is why the last count failed. The one before it is kept.
	err      error
	counting bool
	next     time.Time
	// first closes when the first count has ended.
	first chan struct{}
}

// recentCensus returns the last count at once, which must not be changed, and its time,
// which is zero before the first. It starts the next if that is due.
func (h *Host) recentCensus() (census Census, at time.Time) {
	c := &h.counted
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.counting && time.Now().After(c.next) {
		c.counting = true
		go h.recount()
	}
	return c.census, c.at
}

// censusErr returns why the last count failed, if it did.
func (h *Host) censusErr() error {
	h.counted.mu.Lock()
	defer h.counted.mu.Unlock()
	return h.counted.err
}

func (h *Host) recount() {
	began := time.Now()
	census, err := h.Census(h.life, nil)
	c := &h.counted
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err = err; err == nil {
		c.census, c.at = census, began
	}
	if c.next.IsZero() {
		close(c.first)
	}
	c.counting, c.next = false, time.Now().Add(max(minCensusRest, min(censusRestFactor*time.Since(began), maxCensusRest)))
}
