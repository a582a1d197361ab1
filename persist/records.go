package persist

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

var (
	recordsBucket = []byte("records")
	// foldedKey holds the newest entry that the records hold whole, and begunKey
	// the newest that they hold any part of.
	foldedKey = []byte("folded")
	begunKey  = []byte("begun")
)

// records is records.db: each key's newest folded value, sealed with its key.
type records struct{ *file }

// openRecords opens the records of the store called identity. They may be
// missing only if the store is blank: nothing was ever committed to it.
func openRecords(path string, maxSize int, identity string, blank bool) (*records, error) {
	if _, err := os.Stat(path); blank && os.IsNotExist(err) {
		if err := createRecords(path, maxSize, identity); err != nil {
			return nil, fmt.Errorf("create store: %w", err)
		}
	}
	if err := mustExist(path); err != nil {
		return nil, err
	}
	f, err := openFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	err = f.view(func(tx *bolt.Tx) error {
		found, err := checkLayout(tx, recordsBucket)
		if err == nil && found != identity {
			return damaged("it belongs to a different store than %s", journalName)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return &records{f}, nil
}

// createRecords makes the file appear whole or not at all, and only once the
// journal's name is durable.
func createRecords(path string, maxSize int, identity string) error {
	draft, err := draftRecords(path, maxSize, identity)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := errors.Join(draft.close(), syncDir(dir)); err != nil {
		return err
	}
	return errors.Join(renameDraft(draft.path, path), syncDir(filepath.Dir(dir)))
}

// draftRecords makes empty records beside path, in place of any earlier draft.
func draftRecords(path string, maxSize int, identity string) (*records, error) {
	if err := os.Remove(path + draftSuffix); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	f, err := openFile(path+draftSuffix, maxSize)
	if err != nil {
		return nil, err
	}
	err = f.update(func(tx *bolt.Tx) error {
		if err := layOut(tx, identity, recordsBucket); err != nil {
			return err
		}
		return errors.Join(putNumber(tx, foldedKey, 0), putNumber(tx, begunKey, 0))
	})
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return &records{f}, nil
}

func (r *records) progress() (folded, begun uint64, err error) {
	err = r.view(func(tx *bolt.Tx) (err error) {
		if folded, err = getNumber(tx, foldedKey); err != nil {
			return err
		}
		begun, err = getNumber(tx, begunKey)
		return err
	})
	return folded, begun, err
}

// write folds one transaction's worth of the sorted changes, which lead up to
// entry index, and returns the rest. The index is recorded with the last of them.
func (r *records) write(changes []record.Change, index uint64, fill float64) ([]record.Change, error) {
	err := r.update(func(tx *bolt.Tx) error {
		bucket := tx.Bucket(recordsBucket)
		bucket.FillPercent = fill
		for n, size := 0, 0; len(changes) > 0 && n < foldKeys && size < foldBytes; n++ {
			c := changes[0]
			if err := put(bucket, c); err != nil {
				return err
			}
			changes, size = changes[1:], size+len(c.Key)+len(c.Value)
		}
		if len(changes) == 0 {
			if err := putNumber(tx, foldedKey, index); err != nil {
				return err
			}
		}
		if err := putNumber(tx, formatKey, record.FormatVersion); err != nil { // the file may be of an earlier one
			return err
		}
		// After a restart, layers may end earlier than one that was half folded.
		begun, err := getNumber(tx, begunKey)
		if err != nil {
			return err
		}
		return putNumber(tx, begunKey, max(begun, index))
	})
	return changes, err
}

func put(bucket *bolt.Bucket, c record.Change) error {
	key := []byte(c.Key)
	if c.Delete {
		return bucket.Delete(key)
	}
	return bucket.Put(key, record.Seal(key, c.Value))
}

func (r *records) get(key string) (value []byte, err error) {
	err = r.view(func(tx *bolt.Tx) error {
		c, err := seek(tx, []byte(key))
		if err == nil && string(c.key) == key {
			value = bytes.Clone(c.value)
		}
		return err
	})
	return value, err
}

// walk gives read the records starting at from, as copies.
func (r *records) walk(from string, read func(source) error) error {
	return r.view(func(tx *bolt.Tx) error {
		c, err := seek(tx, []byte(from))
		if err != nil {
			return err
		}
		return read(func() (record.Change, bool, error) {
			if c.key == nil {
				return record.Change{}, false, nil
			}
			found := record.Change{Key: string(c.key), Value: bytes.Clone(c.value)}
			return found, true, c.next()
		})
	})
}

// verify checks about n records starting at from, and returns the key to go on
// from, which is empty after the last.
func (r *records) verify(from string, n int) (next string, err error) {
	err = r.view(func(tx *bolt.Tx) error {
		c, err := seek(tx, []byte(from))
		for ; err == nil && c.key != nil && n > 0; n-- {
			err = c.next()
		}
		next = string(c.key)
		return err
	})
	return next, err
}

// A cursor stops only at records that pass their checksum. Its key is nil past
// the last one. Key and value are valid only during the transaction.
type cursor struct {
	raw        *bolt.Cursor
	key, value []byte
}

// seek returns a cursor on the first record at or after target.
//
// A damaged key, in a record or in the branch pages above it, would make a saved
// player look new. The search then ends beside the damage, so a miss is trusted
// only between two intact records that lie on either side of target.
func seek(tx *bolt.Tx, target []byte) (cursor, error) {
	c := cursor{raw: tx.Bucket(recordsBucket).Cursor()}
	if err := c.set(c.raw.Seek(target)); err != nil || bytes.Equal(c.key, target) {
		return c, err
	}
	step := c.raw.Prev
	if c.key == nil {
		step = c.raw.Last
	}
	var before cursor
	if err := before.set(step()); err != nil {
		return c, err
	}
	if before.key != nil && bytes.Compare(before.key, target) >= 0 || c.key != nil && bytes.Compare(c.key, target) < 0 {
		return c, outOfOrder(target)
	}
	c.raw.Seek(target)
	return c, nil
}

func (c *cursor) next() error {
	previous := c.key
	if err := c.set(c.raw.Next()); err != nil {
		return err
	}
	if c.key != nil && bytes.Compare(c.key, previous) <= 0 {
		return outOfOrder(previous)
	}
	return nil
}

func (c *cursor) set(key, sealed []byte) error {
	c.key, c.value = nil, nil
	if key == nil {
		return nil
	}
	value, ok := record.Unseal(key, sealed)
	if !ok {
		return damaged("record %q fails its checksum", excerpt(key))
	}
	c.key, c.value = key, value
	return nil
}

func outOfOrder(key []byte) error {
	return damaged("records are out of order near %q", excerpt(key))
}

// excerpt shortens a key for a message. A damaged one may claim any length.
func excerpt(key []byte) string { return string(key[:min(len(key), 80)]) }
