package persist

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	journalName = "journal.db"
	recordsName = "records.db"

	defaultFoldBytes     = 128 << 20
	defaultUnfoldedBytes = 128 << 20
)

// Options tune a store. The zero value is ready to use.
type Options struct {
	// MaxSize limits each of the two files, in bytes. Zero means no limit.
	MaxSize int
	// FoldBytes is how many bytes of unfolded journal start a fold; zero means
	// 128 MiB.
	FoldBytes int
	// MaxUnfoldedBytes is about how much memory the changes that await a fold may take; zero means
	// 128 MiB. A quarter of it starts a fold too, and commits wait for folds rather than pass it.
	MaxUnfoldedBytes int
}

// Open locks the store in dir, making it if there is none. Its time depends on
// the length of the journal, and not on the number of records.
func Open(dir string, o Options) (*Store, error) {
	if o.MaxSize < 0 || o.FoldBytes < 0 || o.MaxUnfoldedBytes < 0 {
		return nil, fmt.Errorf("open store: negative size in %+v", o)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open store: %w", err)
	}
	journalPath, recordsPath := filepath.Join(dir, journalName), filepath.Join(dir, recordsName)

	// The journal is made first and holds the lock, so records without one are
	// never the remains of an interrupted first start.
	_, hasRecords, err := sizeOf(recordsPath)
	if err != nil {
		return nil, fmt.Errorf("open store: %w", err)
	}
	if hasRecords {
		if err := mustExist(journalPath); err != nil {
			return nil, err
		}
	}
	before, _ := os.Stat(journalPath) // A new store has none.
	j, err := openJournal(journalPath, o.MaxSize, !hasRecords)
	if err != nil {
		return nil, err
	}
	r, err := openRecords(recordsPath, o.MaxSize, j.identity, j.newest().Index == 0)
	if err != nil {
		return nil, errors.Join(err, j.close())
	}
	// Compact replaces the journal while it holds only the lock of the records.
	if after, _ := os.Stat(journalPath); before != nil && !os.SameFile(before, after) {
		return nil, errors.Join(fmt.Errorf("open %s: %w", journalPath, ErrLocked), r.close(), j.close())
	}
	s := &Store{
		saveChecks: &saveChecks{},
		journal:    j,
		dir:        dir,
		options:    o,
		overlay:    newOverlay(cmp.Or(o.FoldBytes, defaultFoldBytes), cmp.Or(o.MaxUnfoldedBytes, defaultUnfoldedBytes)),
		foldable:   make(chan struct{}, 1),
		failed:     make(chan struct{}),
	}
	s.records.Store(r)
	if err := errors.Join(s.replay(), s.removeDrafts()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Exists reports whether a folder holds a store.
func Exists(dir string) bool {
	_, exists, _ := sizeOf(filepath.Join(dir, journalName)) // a folder that cannot be read fails later
	return exists
}

// mustExist keeps bbolt from taking a lost file for a new one.
func mustExist(path string) error {
	size, exists, err := sizeOf(path)
	switch {
	case err != nil:
	case !exists:
		err = damaged("the file is missing")
	case size == 0:
		err = damaged("the file is empty")
	default:
		return nil
	}
	return fmt.Errorf("open %s: %w", path, err)
}

// replay stages the unfolded entries again. bbolt opens a file with a damaged
// meta page one commit back, with no error, so this checks that no entry is missing between the two files.
func (s *Store) replay() error {
	folded, begun, err := s.records.Load().progress()
	if err != nil {
		return err
	}
	if last := s.journal.newest().Index; last < begun {
		return fmt.Errorf("open %s: %w", s.journal.path,
			damaged("it ends at entry %d, but %s holds entry %d", last, recordsName, begun))
	}
	s.overlay.staged = folded
	return s.journal.replay(folded, s.overlay.stage)
}

// removeDrafts clears away what a kill left unfinished.
func (s *Store) removeDrafts() (err error) {
	for _, dir := range []string{s.dir, s.savesDir()} {
		entries, _ := os.ReadDir(dir) // there may be no saves
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".db"+draftSuffix) || strings.HasSuffix(entry.Name(), saveSuffix+draftSuffix) {
				err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}
