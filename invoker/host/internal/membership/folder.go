package membership

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/throughline-engine/throughline/persist"
)

// A Folder holds a process's local stores, one for each partition. They are only copies of the logs.
type Folder struct {
	// Scratch is a folder for temporary files, which is emptied at each start.
	Scratch string

	dir     string
	options persist.Options
	lock    *flock.Flock
}

// OpenFolder locks a data folder against other processes, until Close.
func OpenFolder(data string, options persist.Options) (*Folder, error) {
	if persist.Exists(data) {
		return nil, fmt.Errorf("%s holds the store of a single process: restore a backup of it with --partitions, and give another --data", data)
	}
	dir := filepath.Join(data, "partitions")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &Folder{Scratch: filepath.Join(dir, "scratch"), dir: dir, options: options, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := f.lock.TryLock(); !locked {
		return nil, fmt.Errorf("open %s: %w", data, cmp.Or(err, persist.ErrLocked))
	}
	if err := errors.Join(os.RemoveAll(f.Scratch), os.Mkdir(f.Scratch, 0o700)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close releases the lock.
func (f *Folder) Close() error { return f.lock.Close() }

func (f *Folder) path(partition int) string { return filepath.Join(f.dir, strconv.Itoa(partition)) }

func (f *Folder) remove(partition int) error { return os.RemoveAll(f.path(partition)) }

// open returns a partition's store, or an empty one in place of one that is damaged.
func (f *Folder) open(partition int) (*persist.Store, error) {
	store, err := persist.Open(f.path(partition), f.options)
	if errors.Is(err, persist.ErrDamaged) {
		return f.openEmpty(partition)
	}
	return store, err
}

func (f *Folder) openEmpty(partition int) (*persist.Store, error) {
	if err := f.remove(partition); err != nil {
		return nil, err
	}
	return persist.Open(f.path(partition), f.options)
}
