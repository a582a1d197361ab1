package persist

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// lockWait gives a process that was just killed time to release the lock.
	lockWait = 250 * time.Millisecond
	// smallestFile is the four pages that bbolt starts with.
	smallestFile = 4 * 4096
)

// initialMapSize is address space, not memory. Growing the map waits for the longest read, such
// as a save, and stalls every other meanwhile. So it starts larger than most stores become.
func initialMapSize() int {
	if runtime.GOOS == "windows" { // where a file is as large as its map
		return 0
	}
	// A process may hold 32 partitions of two files, and bbolt may double the size that it is
	// given. Half of a limited address space is then still left for Go.
	const share = 32 * 2 * 2 * 2
	return int(min(16<<30, math.MaxInt/8, addressSpace()/share))
}

// A file is a bbolt database whose every failure is an error that names it.
type file struct {
	path string
	db   *bolt.DB
	// handle is bbolt's own, for closing when bbolt has panicked and cannot.
	handle *os.File
	// deadlocked is set when bbolt panicked while holding its own locks.
	deadlocked atomic.Bool
}

// openFile locks the database at path, and makes it if it is missing or empty.
func openFile(path string, maxSize int) (*file, error) {
	f := &file{path: path}
	err := f.guard("open", func() (err error) {
		if err := checkLength(path); err != nil {
			return err
		}
		options := &bolt.Options{
			Timeout:         lockWait,
			MaxSize:         maxSize,
			FreelistType:    bolt.FreelistMapType,
			NoStatistics:    true,
			InitialMmapSize: initialMapSize(),
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				f.handle, err = os.OpenFile(name, flag, mode) //nolint:gosec // the operator chooses the folder
				return f.handle, err
			},
		}
		f.db, err = bolt.Open(path, 0o600, options)
		return err
	})
	if err != nil {
		_ = f.handle.Close() // Unless it panicked, bbolt has closed it or never opened it.
		return nil, err
	}
	if maxSize > 0 {
		// bbolt counts its next step of growth against the limit.
		f.db.AllocSize = min(f.db.AllocSize, maxSize/16)
	}
	if strings.HasSuffix(path, draftSuffix) {
		// A draft is written in a few large steps, and should end with no room to spare.
		f.db.AllocSize = 0
	}
	return f, nil
}

// checkLength refuses a file that ends before its last page. Opening for
// writing would follow pointers past the end; opening to read does not.
func checkLength(path string) error {
	size, _, err := sizeOf(path)
	if err != nil || size == 0 {
		return err
	}
	if size < smallestFile {
		return damaged("truncated to %d bytes", size)
	}
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockWait})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // nothing was written
	return db.View(func(tx *bolt.Tx) error {
		// The last holder of the lock may have grown the file while we waited.
		size, _, err := sizeOf(path)
		if err == nil && size < tx.Size() {
			return damaged("truncated to %d of %d bytes", size, tx.Size())
		}
		return err
	})
}

func sizeOf(path string) (size int64, exists bool, err error) {
	info, err := os.Stat(path)
	if os.IsNotExist(err) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	return info.Size(), true, nil
}

// guard runs everything that touches mapped pages. bbolt trusts them, so a
// damaged one causes a panic or a memory fault.
func (f *file) guard(action string, do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("unreadable page: %.200q", fmt.Sprint(cause))
		}
		if err != nil {
			err = fmt.Errorf("%s %s: %w", action, f.path, classify(err))
		}
	}()
	return do()
}

func (f *file) view(read func(*bolt.Tx) error) error {
	return f.guard("read", func() error { return f.transact(false, read) })
}

func (f *file) update(write func(*bolt.Tx) error) error {
	return f.guard("write", func() error { return f.transact(true, write) })
}

// transact stands in for bbolt's Update, which after a panic reads more pages
// before it unlocks, and so may never unlock.
func (f *file) transact(writable bool, do func(*bolt.Tx) error) error {
	returned := false
	defer func() {
		if !returned {
			f.deadlocked.Store(true)
		}
	}()
	tx, err := f.db.Begin(writable)
	returned = true
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails only once committed
	if err := do(tx); err != nil || !writable {
		return err
	}
	return tx.Commit()
}

func (f *file) close() error {
	if f.deadlocked.Load() {
		_ = f.handle.Close() // The damage is the error to report.
		return fmt.Errorf("close %s: %w", f.path, damaged("lost its first pages while open"))
	}
	return f.guard("close", f.db.Close)
}

// syncDir makes the names in dir survive a power loss.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	d, err := os.Open(dir) //nolint:gosec // the operator chooses the folder
	if err != nil {
		return err
	}
	defer func() { _ = d.Close() }() // nothing was written
	return d.Sync()
}

// draftSuffix ends the name of a file that is not yet whole.
const draftSuffix = ".new"

// renameDraft gives a whole, synced draft its name, durably. Windows refuses if either file is open.
func renameDraft(draft, path string) error {
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// Both files have a meta bucket of small checksummed values. The format's place
// and encoding must never change, or an older release could not name a newer one.
var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	// identityKey holds a random name that the two files of a store share.
	identityKey = []byte("identity")
)

// layOut lays out a new file.
func layOut(tx *bolt.Tx, identity string, buckets ...[]byte) error {
	for _, name := range append(buckets, metaBucket) {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	if err := putNumber(tx, formatKey, record.FormatVersion); err != nil {
		return err
	}
	return putMeta(tx, identityKey, []byte(identity))
}

// checkLayout checks a file's format and layout, and returns its identity.
func checkLayout(tx *bolt.Tx, buckets ...[]byte) (string, error) {
	if tx.Bucket(metaBucket) == nil {
		return "", damaged("not a Throughline file")
	}
	format, err := getNumber(tx, formatKey)
	if err != nil {
		return "", err
	}
	if format > record.FormatVersion {
		return "", fmt.Errorf("%w: version %d, and this release reads up to %d", errNewerFormat, format, record.FormatVersion)
	}
	for _, name := range buckets {
		if tx.Bucket(name) == nil {
			return "", damaged("no %s bucket", name)
		}
	}
	identity, err := getMeta(tx, identityKey)
	return string(identity), err
}

func putMeta(tx *bolt.Tx, key, value []byte) error {
	return tx.Bucket(metaBucket).Put(key, record.Seal(key, value))
}

func getMeta(tx *bolt.Tx, key []byte) ([]byte, error) {
	value, ok := record.Unseal(key, tx.Bucket(metaBucket).Get(key))
	if !ok {
		return nil, damaged("its %s is missing or altered", key)
	}
	return value, nil
}

func putNumber(tx *bolt.Tx, key []byte, n uint64) error {
	return putMeta(tx, key, bigEndian(n))
}

func getNumber(tx *bolt.Tx, key []byte) (uint64, error) {
	value, err := getMeta(tx, key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// bigEndian encodes n so that byte order is numeric order.
func bigEndian(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
