package keyspace

import (
	"bytes"
	"errors"

	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/persist/record"
)

// A Source is a saved world that an Invoker reads on demand. It must reflect each flushed
// batch before the Invoker is next called. The Invoker may keep the values that it is given,
// so the Source must not reuse their memory.
type Source interface {
	// Get returns a key's value, or nil if there is none.
	Get(key string) ([]byte, error)
	// Scan returns up to limit keys, in order, from from to just before to.
	Scan(from, to string, limit int) ([]record.Change, error)
}

// A Keyspace is the saved world as it stands now.
type Keyspace struct {
	// Source is nil for a world that lives in memory. Its changes are then the whole world.
	Source  Source
	changes btree.Map[string, record.Change]
	// changedBytes is the size of all that has been set since the changes were last forgotten.
	changedBytes int
}

// FromArchive returns the keyspace, with no Source, that [Keyspace.Archive] wrote.
func FromArchive(archive []byte) (*Keyspace, error) {
	k := &Keyspace{}
	return k, record.ReadArchiveKeys(bytes.NewReader(archive), func(key string, value []byte) error {
		k.Set(key, value)
		return nil
	})
}

// Archive returns a keyspace that has no Source as checksummed bytes.
func (k *Keyspace) Archive() ([]byte, error) {
	var out bytes.Buffer
	var err error
	archive := record.NewArchiveWriter(&out)
	k.changes.Scan(func(key string, c record.Change) bool {
		err = archive.Add(key, c.Value)
		return err == nil
	})
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}

// Changed reports whether any change is held in memory.
func (k *Keyspace) Changed() bool { return k.changes.Len() > 0 }

// Discard forgets the changes.
func (k *Keyspace) Discard() {
	k.changes.Clear()
	k.changedBytes = 0
}

// ChangedBytes returns the size of the changes, or more if some have replaced others.
func (k *Keyspace) ChangedBytes() int { return k.changedBytes }

// Flush returns the changes in key order, with room to append some more. With a Source it
// also forgets them, because the caller is about to write them there.
func (k *Keyspace) Flush(room int) []record.Change {
	changes := make([]record.Change, 0, k.changes.Len()+room)
	k.changes.Scan(func(_ string, c record.Change) bool {
		changes = append(changes, c)
		return true
	})
	if k.Source != nil {
		k.Discard()
	}
	return changes
}

func (k *Keyspace) Set(key string, value []byte) {
	k.changedBytes += len(key) + len(value)
	k.changes.Set(key, record.Change{Key: key, Value: value})
}

func (k *Keyspace) Delete(key string) {
	if k.Source == nil {
		k.changes.Delete(key)
		return
	}
	k.changes.Set(key, record.Change{Key: key, Delete: true})
}

// Apply sets or deletes a key.
func (k *Keyspace) Apply(c record.Change) {
	if c.Delete {
		k.Delete(c.Key)
	} else {
		k.Set(c.Key, c.Value)
	}
}

func (k *Keyspace) Get(key string) ([]byte, error) {
	if change, ok := k.changes.Get(key); ok || k.Source == nil {
		return change.Value, nil
	}
	return k.Source.Get(key)
}

// Scan is Source.Scan over the source and the changes together.
func (k *Keyspace) Scan(from, to string, limit int) ([]record.Change, error) {
	var found []record.Change
	for from < to && len(found) < limit {
		var saved []record.Change
		if k.Source != nil {
			var err error
			if saved, err = k.Source.Scan(from, to, limit); err != nil {
				return nil, err
			}
		}
		// Past a full page the source is unknown, so merge only that far.
		end := to
		if len(saved) == limit {
			end = After(saved[limit-1].Key)
		}
		k.changes.Ascend(from, func(key string, change record.Change) bool {
			if key >= end {
				return false
			}
			for ; len(saved) > 0 && saved[0].Key <= key; saved = saved[1:] {
				if saved[0].Key < key {
					found = append(found, saved[0])
				}
			}
			if !change.Delete {
				found = append(found, change)
			}
			return len(found) < limit
		})
		found, from = append(found, saved...), end
	}
	return found[:min(limit, len(found))], nil
}

// Each visits the keys that have a prefix, a page at a time.
func (k *Keyspace) Each(prefix string, visit func(key string, value []byte) error) error {
	const page = 128 // small, since each value may be large
	for from := prefix; ; {
		found, err := k.Scan(from, record.End(prefix), page)
		for i := 0; err == nil && i < len(found); i++ {
			err = visit(found[i].Key, found[i].Value)
		}
		if err != nil || len(found) < page {
			return err
		}
		from = After(found[page-1].Key)
	}
}

// ReadAll decodes the value of every key that has a prefix.
func ReadAll[T any](k *Keyspace, prefix string, decode func([]byte) (T, error)) (all []T, err error) {
	err = k.Each(prefix, func(_ string, value []byte) error {
		decoded, err := decode(value)
		all = append(all, decoded)
		return err
	})
	return all, err
}

// After returns the first key greater than key.
func After(key string) string { return key + "\x00" }
