package world

import (
	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/events"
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

// each visits the keys that have a prefix, a page at a time.
func (k *keyspace) each(prefix string, visit func(key string, value []byte) error) error {
	const page = 4096
	for from := prefix; ; {
		found, err := k.scan(from, record.End(prefix), page)
		for i := 0; err == nil && i < len(found); i++ {
			err = visit(found[i].Key, found[i].Value)
		}
		if err != nil || len(found) < page {
			return err
		}
		from = after(found[page-1].Key)
	}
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

func (k *keyspace) broadcasts() (broadcasts []record.Broadcast, err error) {
	err = k.each(record.BroadcastPrefix, func(_ string, value []byte) error {
		b, err := record.DecodeBroadcast(value)
		broadcasts = append(broadcasts, b)
		return err
	})
	return broadcasts, err
}

// listed returns the owners in an index whose keys are its prefix and an owner.
func (k *keyspace) listed(prefix string) (owners []events.Owner, err error) {
	err = k.each(prefix, func(key string, _ []byte) error {
		owners = append(owners, events.Owner(key[len(prefix):]))
		return nil
	})
	return owners, err
}
