package record

import (
	"errors"
	"hash/fnv"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
)

// A Partition is one of the shares of a world's owners. The zero Partition is all of them.
type Partition struct {
	Index, Count int
	// Routed says that owners are placed by the hash with which NATS can route their events.
	Routed bool
}

// PartitionOf returns the index of an owner's partition, among partitions that are not Routed.
// Stores depend on it never changing.
func PartitionOf(o events.Owner, count int) int {
	if count <= 1 {
		return 0
	}
	return int(xxhash.Sum64String(string(o)) % uint64(count))
}

// Home returns the index of an owner's partition, among those that p is one of.
func (p Partition) Home(o events.Owner) int {
	if !p.Routed || p.Count <= 1 {
		return PartitionOf(o, p.Count)
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(o.Kind() + o.ID())) // It never fails.
	return int(hash.Sum32() % uint32(p.Count))   //nolint:gosec // The count is small.
}

// Holds reports whether an owner is in the partition.
func (p Partition) Holds(o events.Owner) bool { return p.Home(o) == p.Index }

// Split returns the partition's share of a whole world, with a copy of all that belongs to
// no owner. Funnels are sums over all partitions, so only the first gets those.
func (p Partition) Split(world Walk) Walk {
	return func(visit Visit) error {
		var messages uint64
		return world(func(key string, value []byte) error {
			owner, err := ownerOf(key, value)
			if err != nil || owner != "" && !p.Holds(owner) {
				return err
			}
			if strings.HasPrefix(key, FunnelPrefix) && p.Index != 0 {
				return nil
			}
			if strings.HasPrefix(key, MessagePrefix) {
				if owner == "" {
					return nil // a report means nothing to other partitions than those it was made among
				}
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
	case AsidePrefix, HeldPrefix, OwnerPrefix, PartPrefix, ResidentPrefix:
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
			case FunnelPrefix:
				sum, err := sumTallies(values)
				if err != nil {
					return err
				}
				return visit(key, sum)
			case MessagePrefix:
				for _, value := range values {
					if sender, err := ownerOf(key, value); err == nil && sender == "" {
						continue // a report is no part of the world
					}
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

// ErrClocksDiffer is the error of a [Merge] whose parts need [Align] first. That happens once a
// wrong stamp has moved some partitions' clocks and not the others'.
var ErrClocksDiffer = errors.New("merge partitions: their clocks differ")

// maxOffsetGap is the most that a merge may take from a timer. Partitions that meet a step of
// the calendar at different moments end with offsets that differ a little.
const maxOffsetGap = int64(time.Second)

// Align puts all partitions on the clock of the one that is furthest ahead, and on one play
// clock for each game server, with each timer keeping the time that it had left. It walks each
// partition once, to find its clocks.
func Align(parts []Walk) ([]Walk, error) {
	all, least := make([]clocks, len(parts)), int64(math.MaxInt64)
	for i, part := range parts {
		all[i].servers = map[string]Server{}
		if err := part(all[i].read); err != nil {
			return nil, err
		}
		least = min(least, all[i].world.Offset)
	}
	// The play clock that stops first is kept. If a partition has parked a player, the next
	// heartbeat then ends a silence, and so wakes them.
	common := map[string]Server{}
	for _, c := range all {
		by := c.world.Offset - least
		for key, s := range c.servers {
			if kept, found := common[key]; !found || s.Until+by < kept.Until {
				common[key] = Server{Played: s.Played + by, Since: s.Since + by, Until: s.Until + by}
			}
		}
	}
	aligned := make([]Walk, len(parts))
	for i, part := range parts {
		aligned[i] = all[i].shifted(part, all[i].world.Offset-least, common)
	}
	return aligned, nil
}

// clocks are one partition's, with its servers under their keys.
type clocks struct {
	world   World
	servers map[string]Server
}

func (c *clocks) read(key string, value []byte) (err error) {
	switch key[:1] {
	case WorldKey:
		c.world, err = DecodeWorld(value)
	case ServerPrefix:
		c.servers[key], err = DecodeServer(value)
	}
	return err
}

func (s Server) at(clock int64) int64 { return s.Played + max(0, min(clock, s.Until)-s.Since) }

// shifted moves a world's clock on, with all the times on it, and puts its players on the given
// servers' clocks. That keeps its keys in order.
func (c clocks) shifted(world Walk, by int64, servers map[string]Server) Walk {
	return func(visit Visit) error {
		return world(func(key string, value []byte) (err error) {
			switch key[:1] {
			case WorldKey:
				var w World
				w, err = DecodeWorld(value)
				w.Clock, w.Offset, w.Stepped = w.Clock+by, w.Offset-by, w.Stepped-by
				value = EncodeWorld(w)
			case OwnerPrefix:
				value, err = editOwnerKey(key, value, func(o *Owner) {
					o.Shift(by)
					server := ServerPrefix + o.Presence.Server
					if was, known := c.servers[server]; known {
						o.Presence.Since += servers[server].at(c.world.Clock+by) - (was.at(c.world.Clock) + by)
					}
				})
			case ServerPrefix:
				value = EncodeServer(servers[key])
			case SharedPrefix:
				value, err = shiftShared(key, value, by)
			case TimerPrefix:
				due, owner := ParseTimerKey(key)
				key = TimerKey(due+by, owner)
			case HeldPrefix:
				owner, at, serial := ParseHeldKey(key)
				key = HeldKey(owner, at+by, serial)
			case MessagePrefix:
				var m Message
				if m, err = DecodeMessage(value); m.Clock != 0 {
					m.Clock += by
				}
				value = EncodeMessage(&m)
			}
			if err != nil {
				return err
			}
			return visit(key, value)
		})
	}
}

// Shift moves an owner's times to a clock that is ahead of theirs by the given amount. It cannot
// reach a time that content has put in a value.
func (o *Owner) Shift(by int64) {
	if o.Due != 0 {
		o.Due += by
	}
	if o.Presence.Online {
		o.Presence.Since += by
	}
	for i := range o.Trees {
		t := &o.Trees[i]
		t.Since += by
		if t.Attempt.Version != 0 {
			t.Attempt.Started += by
		}
		for j := range t.Kept {
			t.Kept[j].At += by
		}
		for j := range t.Nodes {
			if timer := &t.Nodes[j].Timer; timer.Due != 0 && !timer.Play {
				timer.Due, timer.Since = max(timer.Due+by, 1), timer.Since+by
			}
		}
	}
}
