package census

import (
	"context"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// The rest between two counts is restFactor times as long as the last count took, so that watching
// a large world takes a twentieth of a core. maxRest is for a count that only waited for a save.
const (
	restFactor       = 20
	minRest, maxRest = 2 * time.Second, 10 * time.Minute
)

// Recent is the last census that succeeded. Its slices are shared, and must not be changed.
type Recent struct {
	admin.Census
	// At is when it was taken, or zero if none has succeeded yet.
	At time.Time
	// Err is why the latest count failed, if it did.
	Err error
}

// Runs returns how many runs each tree has.
func (r Recent) Runs() map[string]int {
	runs := map[string]int{}
	for _, crowd := range r.Crowds {
		if crowd.Node == "" {
			runs[crowd.Tree] += crowd.Runs
		}
	}
	return runs
}

// A Cache counts in the background, and only while someone asks for the result.
type Cache struct {
	count func() (admin.Census, error)
	// first closes when the first count has ended.
	first chan struct{}

	mu       sync.Mutex
	recent   Recent
	counting bool
	next     time.Time
}

// NewCache returns a cache of what count returns.
func NewCache(count func() (admin.Census, error)) *Cache {
	return &Cache{count: count, first: make(chan struct{})}
}

// Latest returns the last count at once, and starts the next if that is due.
func (c *Cache) Latest() Recent {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.counting && time.Now().After(c.next) {
		c.counting = true
		go c.recount()
	}
	return c.recent
}

// Await is like Latest, but waits for the first count until ctx ends.
func (c *Cache) Await(ctx context.Context) Recent {
	c.Latest()
	select {
	case <-c.first:
	case <-ctx.Done():
	}
	return c.Latest()
}

func (c *Cache) recount() {
	began := time.Now()
	counted, err := c.count()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent.Err = err; err == nil {
		c.recent = Recent{Census: counted, At: began}
	}
	if c.next.IsZero() {
		close(c.first)
	}
	c.counting, c.next = false, time.Now().Add(max(minRest, min(restFactor*time.Since(began), maxRest)))
}
