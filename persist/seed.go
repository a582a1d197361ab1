package persist

import (
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

// Seed makes a new store a copy of another: of all its keys, and of the head and unpublished
// commands in last. The head is written last, so a store that has none is not yet a copy.
func (s *Store) Seed(all record.Walk, last record.Entry) error {
	if s.journal.newest().Index != 0 {
		return fmt.Errorf("seed %s: it is not new", s.dir)
	}
	d, err := s.draft(all)
	if err == nil {
		err = s.Replace(d)
	}
	if err != nil {
		return err
	}
	before := &record.Entry{Head: record.Head{Cursor: last.Head.Cursor, Issued: last.Head.Issued - uint64(len(last.Outbox))}}
	err = s.journal.update(func(tx *bolt.Tx) error {
		encoded := record.EncodeEntry(before)
		return errors.Join(putMeta(tx, newestKey, encoded), putMeta(tx, forgottenKey, encoded))
	})
	if err == nil {
		err = s.journal.view(s.journal.load)
	}
	if err != nil {
		return s.fail(err)
	}
	s.Stage(&last)
	return s.Commit(&last)
}
