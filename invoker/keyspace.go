package invoker

import (
	"fmt"
	"math"

	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/persist/record"
)

// A Source is a saved world that an Invoker reads on demand. It must reflect
// each [Batch] before the Invoker is next called.
type Source interface {
	// Get returns a key's value, or nil if there is none.
	Get(key string) ([]byte, error)
	// Scan returns up to limit keys, in order, from from to just before to.
	Scan(from, to string, limit int) ([]record.Change, error)
}

// A keyspace is the saved world as of now: a source under the changes not yet
// flushed to it. With no source nothing is ever flushed, and the changes are
// the whole world.
type keyspace struct {
	source  Source
	changes btree.Map[string, record.Change]
}

func (k *keyspace) set(key string, value []byte) {
	k.changes.Set(key, record.Change{Key: key, Value: value})
}

func (k *keyspace) delete(key string) {
	if k.source == nil {
		k.changes.Delete(key)
		return
	}
	k.changes.Set(key, record.Change{Key: key, Delete: true})
}

func (k *keyspace) get(key string) ([]byte, error) {
	if change, ok := k.changes.Get(key); ok || k.source == nil {
		return change.Value, nil
	}
	return k.source.Get(key)
}

// scan is Source.Scan over the source and the changes together.
func (k *keyspace) scan(from, to string, limit int) ([]record.Change, error) {
	var found []record.Change
	for from < to && len(found) < limit {
		var saved []record.Change
		if k.source != nil {
			var err error
			if saved, err = k.source.Scan(from, to, limit); err != nil {
				return nil, err
			}
		}
		// Past a full page the source is unknown, so merge only that far.
		end := to
		if len(saved) == limit {
			end = after(saved[limit-1].Key)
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

// after returns the first key greater than key.
func after(key string) string { return key + "\x00" }

func (k *keyspace) world(fresh record.World) (record.World, error) {
	data, err := k.get(record.WorldKey)
	if err != nil || data == nil {
		return fresh, err
	}
	return record.DecodeWorld(data)
}

func (k *keyspace) broadcasts() ([]record.Broadcast, error) {
	saved, err := k.scan(record.BroadcastPrefix, record.End(record.BroadcastPrefix), math.MaxInt32)
	if err != nil {
		return nil, fmt.Errorf("read broadcasts: %w", err)
	}
	broadcasts := make([]record.Broadcast, len(saved))
	for i, s := range saved {
		if broadcasts[i], err = record.DecodeBroadcast(s.Value); err != nil {
			return nil, err
		}
	}
	return broadcasts, nil
}
