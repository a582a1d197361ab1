package preview

import (
	"context"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

const (
	// maxStep is how long one sandbox may keep the others waiting.
	maxStep = 10 * time.Second
	// maxStuck bounds the steps that never end, since each may keep a core from the real world.
	maxStuck = 3
)

var errStuck = fmt.Errorf("a sandbox was closed, because its step had not ended after %v: look for a Go function of the content that does not return", maxStep)

// use calls do with the sandbox in the address.
func (s *section) use(r *web.Request, do func(*sandbox) error) error {
	id := r.Query("id")
	if s.sandboxes.get(id) == nil {
		return web.NotFound(errGone)
	}
	return s.inTurn(r.Context(), func(*content) error {
		b := s.sandboxes.get(id) // It may have been closed during the wait.
		if b == nil {
			return web.NotFound(errGone)
		}
		return s.run(b, func() error { return do(b) })
	})
}

// inTurn calls do with the newest content, while nothing else uses that or any sandbox.
func (s *section) inTurn(ctx context.Context, do func(*content) error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("the sandboxes are still busy with an earlier step: %w", err)
	}
	defer s.turn.Release(1)
	for {
		if s.running.Load() >= maxStuck {
			return fmt.Errorf("%d steps of sandboxes have never ended: mend the Go function that does not return, and restart", maxStuck)
		}
		if s.content != nil && !s.content.abandoned && s.content.Content == s.world.Content() {
			return do(s.content)
		}
		if err := s.renew(); err != nil {
			return err
		}
	}
}

// renew registers the world's content, and takes it to all sandboxes, so that idle ones keep no
// earlier content in memory.
func (s *section) renew() error {
	latest, err := register(s.world.Content())
	if err != nil {
		return fmt.Errorf("register the content: %w", err)
	}
	s.content = latest
	for _, b := range s.sandboxes.all() {
		if err := s.run(b, func() error { b.follow(latest); return nil }); latest.abandoned {
			return nil // The rest follow the next registration.
		} else if err != nil || b.content.abandoned {
			s.sandboxes.discard(b)
		}
	}
	return nil
}

// run calls do, which uses one sandbox, and gives it up after maxStep. Go cannot stop a function, so
// the step keeps the sandbox and the content that it was using, and nothing else plays on them again.
func (s *section) run(b *sandbox, do func() error) error {
	played, done := b.content, make(chan error, 1)
	s.running.Add(1)
	go func() {
		var err error
		defer func() {
			if p := recover(); p != nil { // The server recovers only its own goroutines.
				err = fmt.Errorf("the sandbox panicked: %v", p)
			}
			s.running.Add(-1)
			done <- err
		}()
		err = do()
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(maxStep):
	}
	s.sandboxes.discard(b)
	if s.content.abandoned = true; played != nil {
		played.abandoned = true
	}
	return web.Refused(errStuck)
}
