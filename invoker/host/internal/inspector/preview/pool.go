package preview

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

const (
	maxSandboxes = 16
	// keptFor is how long a sandbox lives after its page was last open. If the pool is full, one that
	// has been left for safeFor gives way to a new one.
	keptFor, safeFor = 2 * time.Hour, 10 * time.Minute
)

var errGone = errors.New("this sandbox is gone: it was closed, left for too long, stuck in a step, or lost in a restart, or it is in another process. Open another under Preview")

// A pool holds the sandboxes of one process. An id cannot be guessed, so only those who are given
// a sandbox's address can disturb it.
type pool struct {
	mu   sync.Mutex
	held map[string]*slot
}

type slot struct {
	sandbox *sandbox
	used    time.Time
	expiry  *time.Timer
}

func newPool() *pool { return &pool{held: map[string]*slot{}} }

func (p *pool) add(b *sandbox) (id string, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.held) >= maxSandboxes {
		oldest := p.leastRecent()
		if wait := safeFor - time.Since(p.held[oldest].used); wait > 0 {
			return "", web.Refused(fmt.Errorf("all %d sandboxes are in use: close one, or try again in %s", maxSandboxes, web.Length(wait)))
		}
		p.drop(oldest)
	}
	id = rand.Text()
	p.held[id] = &slot{b, time.Now(), time.AfterFunc(keptFor, func() { p.remove(id) })}
	return id, nil
}

// all returns every sandbox, and does not count as their use.
func (p *pool) all() (all []*sandbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.held {
		all = append(all, s.sandbox)
	}
	return all
}

func (p *pool) leastRecent() (oldest string) {
	for id, s := range p.held {
		if oldest == "" || s.used.Before(p.held[oldest].used) {
			oldest = id
		}
	}
	return oldest
}

// get returns nil if there is no such sandbox, and otherwise counts as a use.
func (p *pool) get(id string) *sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.held[id]
	if s == nil {
		return nil
	}
	s.used = time.Now()
	s.expiry.Reset(keptFor)
	return s.sandbox
}

// leave lets a sandbox give way at once, unless it is used again. Otherwise a writer who opens one
// scene after another would fill the pool.
func (p *pool) leave(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.held[id]; s != nil {
		s.used = time.Now().Add(-safeFor)
	}
}

func (p *pool) remove(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(id)
}

// discard is remove for a sandbox whose id is not at hand.
func (p *pool) discard(b *sandbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, s := range p.held {
		if s.sandbox == b {
			p.drop(id)
		}
	}
}

func (p *pool) drop(id string) {
	if s := p.held[id]; s != nil {
		s.expiry.Stop()
		delete(p.held, id)
	}
}
