package npctest

import (
	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/persist/record"
)

// A store is what a host would have on disk.
type store struct {
	keys    btree.Map[string, []byte]
	commits int
}

func (s *store) Get(key string) ([]byte, error) {
	value, _ := s.keys.Get(key)
	return value, nil
}

func (s *store) Scan(from, to string, limit int) (found []record.Change, _ error) {
	s.keys.Ascend(from, func(key string, value []byte) bool {
		if key < to {
			found = append(found, record.Change{Key: key, Value: value})
		}
		return key < to && len(found) < limit
	})
	return found, nil
}

func (s *store) apply(changes []record.Change) {
	s.commits++
	for _, c := range changes {
		if c.Delete {
			s.keys.Delete(c.Key)
		} else {
			s.keys.Set(c.Key, c.Value)
		}
	}
}
