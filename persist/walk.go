package persist

import (
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// Walk calls visit for every key of the world, in order, as of the last entry staged
// when it began. Staging and committing go on meanwhile, and wait only for it to
// freeze the active layer.
func (s *Store) Walk(visit record.Visit) error { return record.WorldOf(s.walk)(visit) }

func (s *Store) walk(visit record.Visit) error { return s.WalkAll(func() {}, visit) }

// WalkAll is [Store.Walk] with the store's own keys too. It calls begun once nothing
// that is staged later can be seen, unless it fails first.
func (s *Store) WalkAll(begun func(), visit record.Visit) error {
	if err := s.Err(); err != nil {
		return err
	}
	// visit's error is kept apart, since it is no failure of the store.
	var stopped error
	layers, unpin := s.overlay.pin()
	defer unpin()
	err := s.records.Load().walk("", func(folded source) error {
		unpin()
		begun()
		var sources []source
		for _, l := range slices.Backward(layers) {
			sources = append(sources, sliceSource(l.sortedChanges()))
		}
		return merge(append(sources, folded), "", func(c record.Change) bool {
			stopped = visit(c.Key, c.Value)
			return stopped == nil
		})
	})
	if err != nil {
		return s.fail(err)
	}
	return stopped
}
