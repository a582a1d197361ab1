package persist

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// draftFill is how full the pages of new records are made: they are written in order,
// and their values will grow a little.
const draftFill = 0.85

// A Draft is a whole new world, ready to replace a store's. There is one at a time.
type Draft struct {
	records *records
	// source names the save or the file that it was read from.
	source string
}

// Draft writes a saved world to disk beside the live one, which it does not touch.
// name is left under record.LoadedKey, so that a kill just after [Store.Replace]
// cannot hide that there was a load.
func (s *Store) Draft(name string, world record.Walk) (*Draft, error) {
	d, err := s.draft(func(visit record.Visit) error {
		if err := Checked(world)(visit); err != nil {
			return err
		}
		return visit(record.LoadedKey, []byte(name))
	})
	if err == nil {
		d.source = name
	}
	return d, err
}

// Checked returns a walk that fails, as a draft would, unless it is of a whole world
// whose every record can be read.
func Checked(world record.Walk) record.Walk {
	return func(visit record.Visit) error {
		whole := false
		err := record.Owners(world, readableOwner)(func(key string, value []byte) error {
			if err := readable(key, value); err != nil {
				return fmt.Errorf("%w: key %q: %w", record.ErrBadArchive, excerpt([]byte(key)), err)
			}
			whole = whole || key == record.WorldKey
			return visit(key, value)
		})
		if err == nil && !whole {
			return fmt.Errorf("%w: it holds no world", record.ErrBadArchive)
		}
		return err
	}
}

func readableOwner(name events.Owner, o *record.StoredOwner) error {
	if _, err := o.Whole(); err != nil {
		return fmt.Errorf("%w: owner %.80q: %w", record.ErrBadArchive, name, err)
	}
	return nil
}

// readable finds what a checksum cannot: a record that was wrong when it was written,
// and would stop the host only once the old world was gone.
func readable(key string, value []byte) (err error) {
	switch key[:min(len(key), 1)] {
	case record.WorldKey:
		_, err = record.DecodeWorld(value)
	case record.PartPrefix:
		_, err = record.DecodePart(value)
	case record.ShapePrefix:
		_, err = record.DecodeShape(value)
	case record.VersionsPrefix:
		_, err = record.DecodeVersions(value)
	case record.BroadcastPrefix:
		_, err = record.DecodeBroadcast(value)
	case record.ServerPrefix:
		_, err = record.DecodeServer(value)
	case record.FunnelPrefix:
		if _, err = record.ParseFunnelKey(key); err == nil {
			_, err = record.DecodeTally(value)
		}
	case record.HaltPrefix:
		_, err = record.DecodeHalt(value)
	case record.MessagePrefix:
		if _, err = record.DecodeMessage(value); len(key) != len(record.MessageKey(0)) {
			err = errors.New("it has no number")
		}
	case record.TimerPrefix:
		if len(key) <= len(record.TimerKey(0, "")) {
			err = errors.New("it names no owner")
		}
	case record.LocalPrefix:
		err = errors.New("it is no part of a world")
	}
	return err
}

func (s *Store) draft(world record.Walk) (*Draft, error) {
	r, err := draftRecords(filepath.Join(s.dir, recordsName), s.options.MaxSize, s.journal.identity)
	if err != nil {
		return nil, err
	}
	var page []record.Change
	size := 0
	write := func() (err error) {
		for size = 0; len(page) > 0 && err == nil; {
			page, err = r.write(page, 0, draftFill)
		}
		return err
	}
	err = world(func(key string, value []byte) error {
		page = append(page, record.Change{Key: key, Value: value})
		if size += len(value); len(page) < foldKeys && size < foldBytes {
			return nil
		}
		return write()
	})
	if err == nil {
		err = write()
	}
	d := &Draft{records: r}
	if err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// Discard deletes a draft that will not be used. The next Open would, too.
func (d *Draft) Discard() {
	_ = d.records.close()
	_ = os.Remove(d.records.path)
}

// Replace makes a draft the world, by one rename. The head, the outbox, the marks and the repeats
// stay. Every staged entry must be durable, and no Get, Scan or Walk may be running.
func (s *Store) Replace(d *Draft) error {
	s.folding.Lock()
	defer s.folding.Unlock()
	// The ids of lost events belong with the marks, since a retry of one must not count in the new world either.
	repeats, err := s.Get(record.RepeatsKey)
	if err != nil {
		d.Discard()
		return err
	}
	var kept []record.Change
	if repeats != nil {
		kept = append(kept, record.Change{Key: record.RepeatsKey, Value: repeats})
	}
	// The new records claim every entry so far, so none is replayed over them.
	_, err = d.records.write(kept, s.journal.newest().Index, draftFill)
	if err := errors.Join(err, d.records.close(), s.records.Load().close()); err != nil {
		return s.fail(err)
	}
	path := filepath.Join(s.dir, recordsName)
	if err := renameDraft(d.records.path, path); err != nil {
		return s.fail(fmt.Errorf("replace %s: %w", path, err))
	}
	r, err := openRecords(path, s.options.MaxSize, s.journal.identity, false)
	if err != nil {
		return s.fail(err)
	}
	s.records.Store(r)
	s.overlay.clear()
	return nil
}

// Abandon moves the files of a damaged store aside, so that Open makes a new one.
func Abandon(dir string) error {
	// The records go first, since Open takes records with no journal for damage.
	for _, name := range []string{recordsName, journalName} {
		path := filepath.Join(dir, name)
		if err := os.Rename(path, path+".damaged"); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return syncDir(dir)
}

// Compact rewrites a store that is not in use without its free space, and so without
// the bytes of anything deleted. It returns the sizes before and after.
func Compact(dir string) (before, after int64, err error) {
	journalPath, recordsPath := filepath.Join(dir, journalName), filepath.Join(dir, recordsName)
	size := func() int64 {
		journal, _, _ := sizeOf(journalPath) // only for the report
		records, _, _ := sizeOf(recordsPath)
		return journal + records
	}
	if err := mustExist(journalPath); err != nil {
		return 0, 0, err
	}
	before = size()
	s, err := Open(dir, Options{})
	if err != nil {
		return 0, 0, err
	}
	err = errors.Join(s.compact(), s.Close())
	return before, size(), err
}

func (s *Store) compact() error {
	d, err := s.draft(s.walk)
	if err == nil {
		err = s.Replace(d)
	}
	if err == nil {
		err = s.journal.dropChanges(s.journal.newest().Index)
	}
	if err != nil {
		return err
	}
	fresh, err := openFile(s.journal.path+draftSuffix, 0)
	if err != nil {
		return err
	}
	err = fresh.guard("write", func() error { return bolt.Compact(fresh.db, s.journal.db, foldBytes) })
	// The records stay locked, so nobody opens the store while the journal is closed.
	if err := errors.Join(err, fresh.close(), s.journal.close()); err != nil {
		return err
	}
	return renameDraft(fresh.path, s.journal.path)
}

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
