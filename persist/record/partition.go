package record

import (
	"errors"
	"iter"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
)

// A Partition is one of the shares of a world's owners. The zero Partition is all of them.
type Partition struct{ Index, Count int }

// PartitionOf returns the index of an owner's partition. Stores depend on it never changing.
func PartitionOf(o events.Owner, count int) int {
	if count <= 1 {
		return 0
	}
	return int(xxhash.Sum64String(string(o)) % uint64(count))
}

// Holds reports whether an owner is in the partition.
func (p Partition) Holds(o events.Owner) bool { return PartitionOf(o, p.Count) == p.Index }

// Split returns the partition's share of a whole world, with a copy of all that belongs to
// no owner.
func (p Partition) Split(world Walk) Walk {
	return func(visit Visit) error {
		var messages uint64
		return world(func(key string, value []byte) error {
			owner, err := ownerOf(key, value)
			if err != nil || owner != "" && !p.Holds(owner) {
				return err
			}
			if strings.HasPrefix(key, MessagePrefix) {
				messages++
				key = MessageKey(messages)
			}
			return visit(key, value)
		})
	}
}

// ownerOf returns whom a key belongs to, if anyone. A message is its sender's.
func ownerOf(key string, value []byte) (owner events.Owner, err error) {
	switch key[:1] {
	case AsidePrefix, OwnerPrefix, PartPrefix, ResidentPrefix:
		name, _, _ := strings.Cut(key[1:], "\x00")
		owner = events.Owner(name)
	case ListenerPrefix:
		owner = ListenerOwner(key)
	case TimerPrefix:
		_, owner = ParseTimerKey(key)
	case MessagePrefix:
		var m Message
		m, err = DecodeMessage(value)
		owner = m.From
	}
	return owner, err
}

// Merge returns the whole world of which parts are the partitions. They must all be as of
// one event, with no broadcast under way, since each numbers those by itself.
func Merge(parts []Walk) Walk {
	return func(visit Visit) error {
		var messages uint64
		return eachKey(parts, func(key string, values [][]byte) error {
			switch key[:1] {
			case BroadcastPrefix:
				return errors.New("merge partitions: a broadcast is under way")
			case WorldKey:
				world, err := mergeWorlds(values)
				if err != nil {
					return err
				}
				return visit(key, EncodeWorld(world))
			case MessagePrefix:
				for _, value := range values {
					messages++
					if err := visit(MessageKey(messages), value); err != nil {
						return err
					}
				}
				return nil
			}
			return visit(key, values[0])
		})
	}
}

// mergeWorlds keeps the first one's seed and offset, which all partitions are given alike.
func mergeWorlds(values [][]byte) (all World, _ error) {
	for i, value := range values {
		w, err := DecodeWorld(value)
		if err != nil {
			return all, err
		}
		if i == 0 {
			all = w
		}
		if gap := w.Offset - all.Offset; max(gap, -gap) > maxOffsetGap {
			return all, ErrClocksDiffer
		}
		all.Clock, all.Broadcasts = max(all.Clock, w.Clock), max(all.Broadcasts, w.Broadcasts)
	}
	return all, nil
}

// eachKey visits, in order, every key that any walk has, with the values that they have for it.
func eachKey(walks []Walk, visit func(key string, values [][]byte) error) error {
	type cursor struct {
		next  func() (string, []byte, bool)
		key   string // empty at the end
		value []byte
	}
	var failure error
	cursors := make([]cursor, len(walks))
	for i, walk := range walks {
		next, stop := iter.Pull2(func(yield func(string, []byte) bool) {
			stopped := errors.New("stopped")
			err := walk(func(key string, value []byte) error {
				if !yield(key, value) {
					return stopped
				}
				return nil
			})
			if err != nil && !errors.Is(err, stopped) {
				failure = err
			}
		})
		defer stop()
		cursors[i].next = next
		cursors[i].key, cursors[i].value, _ = next()
	}
	var values [][]byte
	for failure == nil {
		least := ""
		for _, c := range cursors {
			if c.key != "" && (least == "" || c.key < least) {
				least = c.key
			}
		}
		if least == "" {
			return nil
		}
		values = values[:0]
		for i := range cursors {
			if c := &cursors[i]; c.key == least {
				values = append(values, c.value)
				c.key, c.value, _ = c.next()
			}
		}
		if err := visit(least, values); err != nil {
			return err
		}
	}
	return failure
}
