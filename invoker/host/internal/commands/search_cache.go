package commands

import (
	"maps"
	"sync"
	"time"
)

const (
	// maxCachedSearches bounds a cache, which needs an entry or two for each open page.
	maxCachedSearches = 128
	// An answer that nobody has asked for in this long is searched for afresh, since trimming changes no version.
	cachedSearchIdle = 30 * time.Second
)

// A searchCache keeps the answers of searches in the streams, each with the version of its owner's
// history. Publishing waits for every search, so a page that refreshes must not repeat one.
// The zero value is ready, and callers must not change an answer.
type searchCache[Q comparable, A any] struct {
	mu      sync.Mutex
	answers map[Q]*cachedSearch[A]
}

type cachedSearch[A any] struct {
	answer A
	// version is empty for an answer that holds for every version.
	version string
	used    time.Time
}

func (s *cachedSearch[A]) idle() bool { return time.Since(s.used) > cachedSearchIdle }

// get returns the answer for a version, from search if it has none. search also reports whether
// its answer is final.
func (c *searchCache[Q, A]) get(q Q, version string, search func() (_ A, final bool, _ error)) (A, error) {
	if answer, found := c.find(q, version); found {
		return answer, nil
	}
	answer, final, err := search()
	if final {
		version = ""
	}
	if err == nil {
		c.put(q, &cachedSearch[A]{answer, version, time.Now()})
	}
	return answer, err
}

func (c *searchCache[Q, A]) find(q Q, version string) (none A, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.answers[q]
	if cached == nil || cached.version != "" && cached.version != version || cached.idle() {
		return none, false
	}
	cached.used = time.Now()
	return cached.answer, true
}

// put drops the idle answers, and then if need be the one that was used longest ago.
func (c *searchCache[Q, A]) put(q Q, fresh *cachedSearch[A]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[Q]*cachedSearch[A]{}
	}
	maps.DeleteFunc(c.answers, func(_ Q, cached *cachedSearch[A]) bool { return cached.idle() })
	if c.answers[q] = fresh; len(c.answers) <= maxCachedSearches {
		return
	}
	oldest := q
	for other, cached := range c.answers {
		if cached.used.Before(c.answers[oldest].used) {
			oldest = other
		}
	}
	delete(c.answers, oldest)
}
