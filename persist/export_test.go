package persist

import "context"

// Fold does at once what Maintain does from time to time.
func (s *Store) Fold() error {
	s.overlay.freeze()
	return s.fold(context.Background(), 0)
}

// FoldInterrupted stops a fold after its first transaction.
func (s *Store) FoldInterrupted() error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	s.overlay.freeze()
	return s.foldOldest(ctx, 0)
}

// Backlog counts the layers that await a fold.
func (s *Store) Backlog() int { return len(s.backlog()) }

// Unfolded returns the size of the keys and values that await a fold.
func (s *Store) Unfolded() (size int) {
	for _, l := range s.overlay.layers {
		for key, value := range l.values {
			size += len(key) + len(value)
		}
	}
	return size
}

const (
	FoldKeys   = foldKeys
	LayerKeys  = layerKeys
	MaxBacklog = maxBacklog
)

var ErrNewerFormat = errNewerFormat
