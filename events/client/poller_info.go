package client

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// A sharedInfo lets all who ask during one request to the server share the next. None gets an answer that
// is older than their question, which could put a good position past the stream's end.
type sharedInfo struct {
	ctx context.Context
	ask infoSource
	// asking is held during a request.
	asking sync.Mutex

	mu sync.Mutex
	// next is the request that has yet to be sent, if anyone wants one.
	next *infoRequest
}

type infoRequest struct {
	done chan struct{}
	info *jetstream.StreamInfo
	err  error
}

func (s *sharedInfo) get(ctx context.Context) (*jetstream.StreamInfo, error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = &infoRequest{done: make(chan struct{})}
		go s.send(s.next)
	}
	request := s.next
	s.mu.Unlock()
	select {
	case <-request.done:
		return request.info, request.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *sharedInfo) send(request *infoRequest) {
	s.asking.Lock()
	defer s.asking.Unlock()
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, attemptTimeout)
	defer cancel()
	request.info, request.err = s.ask(ctx)
	close(request.done)
}
