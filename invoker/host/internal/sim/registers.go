package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

// A logStorage is what a cluster keeps in NATS besides its two streams. It is replicated, so it loses nothing.
type logStorage struct {
	server     *server
	maxPayload int

	sequence uint64
	messages map[string][]eventlog.Message
	objects  map[string]object
}

type object struct {
	keys    table
	written time.Time
}

func newLogStorage(s *server, maxPayload int) *logStorage {
	return &logStorage{server: s, maxPayload: maxPayload, messages: map[string][]eventlog.Message{}, objects: map[string]object{}}
}

// createUnrouted begins a world as a release that knew no routing did.
func (l *logStorage) createUnrouted(partitions int) {
	l.sequence++
	l.messages["world"] = []eventlog.Message{{Sequence: l.sequence, Data: fmt.Appendf(nil, `{"name":"first","partitions":%d}`, partitions)}}
}

func (l *logStorage) ifReachable(op func() error) func() error {
	return func() error {
		if err := l.server.reachable(); err != nil {
			return err
		}
		return op()
	}
}

func (l *logStorage) last(key string) (m eventlog.Message) {
	if all := l.messages[key]; len(all) > 0 {
		m = all[len(all)-1]
	}
	return m
}

// from returns a key's messages from a sequence on.
func (l *logStorage) from(key string, sequence uint64) []eventlog.Message {
	all := l.messages[key]
	return all[sort.Search(len(all), func(i int) bool { return all[i].Sequence >= sequence }):]
}

// cluster returns one process's access to the storage.
func (l *logStorage) cluster(p *process) *eventlog.Cluster {
	return &eventlog.Cluster{
		World: worldName, Registers: registers{l, p}, Objects: objects{l, p}, Clock: p, NewID: p.newID, Logger: p.logger(),
		HasCommands: func(ctx context.Context) (played bool, err error) {
			err = p.read(ctx, "look for commands", l.ifReachable(func() error { played = l.server.commands.last() > 0; return nil }))
			return played, err
		},
	}
}

// registers are fake [eventlog.Registers].
type registers struct {
	*logStorage
	process *process
}

func (r registers) MaxPayload() int { return r.maxPayload }

func (r registers) Last(ctx context.Context, key string) (m eventlog.Message, err error) {
	if err = r.process.read(ctx, "read "+key, r.ifReachable(func() error { m = r.last(key); return nil })); err != nil {
		return eventlog.Message{}, err
	}
	return m, nil
}

func (r registers) Append(ctx context.Context, key string, last uint64, m eventlog.Message) (uint64, error) {
	m.Data = slices.Clone(m.Data)
	err := r.process.write(ctx, "append to "+key, r.ifReachable(func() error {
		if r.last(key).Sequence != last {
			return eventlog.ErrConflict
		}
		r.sequence++
		m.Sequence, m.Time = r.sequence, r.process.wall()
		r.messages[key] = append(r.messages[key], m)
		return nil
	}))
	if err != nil {
		return 0, err
	}
	return m.Sequence, nil
}

func (r registers) Purge(ctx context.Context, key string, before uint64) error {
	return r.process.write(ctx, "purge "+key, r.ifReachable(func() error {
		if r.messages[key] = r.from(key, before); before == 0 || len(r.messages[key]) == 0 {
			delete(r.messages, key)
		}
		return nil
	}))
}

func (r registers) Keys(ctx context.Context, kind string) (keys []string, err error) {
	err = r.process.read(ctx, "list keys", r.ifReachable(func() error {
		keys = slices.DeleteFunc(slices.Sorted(maps.Keys(r.messages)), func(key string) bool { return !strings.HasPrefix(key, kind+".") })
		return nil
	}))
	return keys, err
}

func (r registers) Read(key string, after uint64) eventlog.Messages {
	return &messages{registers: r, key: key, after: after}
}

// messages are fake [eventlog.Messages]. Like a consumer, they fetch several at once.
type messages struct {
	registers
	key     string
	after   uint64
	fetched []eventlog.Message
}

func (m *messages) Close() {}

func (m *messages) Next(ctx context.Context) (next eventlog.Message, _ error) {
	if len(m.fetched) == 0 {
		var found []eventlog.Message
		err := m.process.read(ctx, "follow "+m.key, m.ifReachable(func() error {
			if found = m.from(m.key, m.after+1); len(found) == 0 {
				return errTimeout
			}
			return nil
		}))
		if err != nil {
			return next, err
		}
		m.fetched = found[:min(len(found), 1+m.process.random.IntN(64))]
	}
	next, m.fetched = m.fetched[0], m.fetched[1:]
	m.after = next.Sequence
	return next, nil
}

// objects are fake [eventlog.Objects].
type objects struct {
	*logStorage
	process *process
}

func (s objects) Put(ctx context.Context, walk record.Walk) (eventlog.Object, error) {
	keys, err := collect(walk)
	if err != nil {
		return eventlog.Object{}, err
	}
	o := eventlog.Object{Name: s.process.newID()}
	for _, c := range keys {
		o.Bytes += int64(len(c.Key) + len(c.Value))
	}
	return o, s.process.write(ctx, "store object "+o.Name, s.ifReachable(func() error {
		s.objects[o.Name] = object{keys, s.process.wall()}
		return nil
	}))
}

func (s objects) Walk(ctx context.Context, o eventlog.Object) record.Walk {
	return func(visit record.Visit) error {
		var found object
		err := s.process.read(ctx, "fetch object "+o.Name, s.ifReachable(func() error {
			var exists bool
			if found, exists = s.objects[o.Name]; !exists {
				return fmt.Errorf("there is no object %s", o.Name)
			}
			return nil
		}))
		if err != nil {
			return err
		}
		return found.keys.walk(visit)
	}
}

func (s objects) Remove(ctx context.Context, o eventlog.Object) {
	if o.Name != "" {
		_ = s.process.write(ctx, "remove object "+o.Name, s.ifReachable(func() error { delete(s.objects, o.Name); return nil }))
	}
}

func (s objects) RemoveOthers(ctx context.Context, keep []eventlog.Object, before time.Time) error {
	return s.process.write(ctx, "sweep objects", s.ifReachable(func() error {
		maps.DeleteFunc(s.objects, func(name string, o object) bool {
			return o.written.Before(before) && !slices.ContainsFunc(keep, func(kept eventlog.Object) bool { return kept.Name == name })
		})
		return nil
	}))
}
