package persist

import (
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

// Walk calls visit for every key of the world, in order, as of the last entry staged
// when it began. Staging and committing go on meanwhile, and wait only for it to
// freeze the active layer.
func (s *Store) Walk(visit record.Visit) error {
	return s.walk(func(key string, value []byte) error {
		if strings.HasPrefix(key, record.LocalPrefix) {
			return nil
		}
		return visit(key, value)
	})
}

func (s *Store) walk(visit record.Visit) error {
	if err := s.err(); err != nil {
		return err
	}
	// visit's error is kept apart, since it is no failure of the store.
	var stopped error
	layers, thaw := s.overlay.hold()
	defer thaw()
	err := s.records.Load().view(func(tx *bolt.Tx) error {
		thaw()
		folded, err := recordsFrom(tx, "")
		if err != nil {
			return err
		}
		var sources []source
		for _, l := range slices.Backward(layers) {
			sources = append(sources, sliceSource(l.sortedChanges()))
		}
		return mergeEach(append(sources, folded), "", func(c record.Change) bool {
			stopped = visit(c.Key, c.Value)
			return stopped == nil
		})
	})
	if err != nil {
		return s.fail(err)
	}
	return stopped
}

func sliceSource(changes []record.Change) source {
	return func() (c record.Change, ok bool, _ error) {
		if ok = len(changes) > 0; ok {
			c, changes = changes[0], changes[1:]
		}
		return c, ok, nil
	}
}
