package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A table is keys with their values, in order.
type table []record.Change

// collect returns all that a walk visits.
func collect(walk record.Walk) (t table, _ error) {
	err := walk(func(key string, value []byte) error {
		t = append(t, record.Change{Key: key, Value: value})
		return nil
	})
	return t, err
}

func (t table) walk(visit record.Visit) error {
	for _, c := range t {
		if err := visit(c.Key, c.Value); err != nil {
			return err
		}
	}
	return nil
}

func (t table) find(key string) (int, bool) {
	return slices.BinarySearchFunc(t, key, func(c record.Change, key string) int { return strings.Compare(c.Key, key) })
}

func (t table) get(key string) []byte {
	if at, found := t.find(key); found {
		return t[at].Value
	}
	return nil
}

func (t *table) apply(changes ...record.Change) {
	for _, c := range changes {
		if c.Value == nil {
			c.Value = []byte{}
		}
		switch at, found := t.find(c.Key); {
		case found && c.Delete:
			*t = slices.Delete(*t, at, at+1)
		case found:
			(*t)[at] = c
		case !c.Delete:
			*t = slices.Insert(*t, at, c)
		}
	}
}

// A disk is the part of a store that outlasts its process.
type disk struct {
	keys table
	// entries lack their changes. The first is the newest that has been forgotten, of which only
	// the head counts.
	entries []record.Entry
	// user is the last process to have opened it, and holds the lock while it lives.
	user *process
}

func newDisk() *disk { return &disk{entries: []record.Entry{{}}} }

func (d *disk) locked() bool { return d.user != nil && !d.user.dead }

func (d *disk) newest() *record.Entry { return &d.entries[len(d.entries)-1] }

// lastWithin returns the place of the newest entry with no command numbered above n, or -1.
func (d *disk) lastWithin(n uint64) int {
	at := len(d.entries) - 1
	for at >= 0 && d.entries[at].Head.Issued > n {
		at--
	}
	return at
}

// A store is a fake [backend.Store]. The methods that Step calls take no time.
type store struct {
	disk *disk
	// staged is the disk's keys with the changes of every staged entry, and index counts those entries.
	staged table
	index  uint64
}

func (d *disk) open(p *process) *store {
	d.user = p
	return &store{disk: d, staged: slices.Clone(d.keys), index: d.newest().Index}
}

func (s *store) Head() record.Head { return s.disk.newest().Head }

func (s *store) Get(key string) ([]byte, error) { return s.staged.get(key), nil }

func (s *store) Scan(from, to string, limit int) (found []record.Change, _ error) {
	at, _ := s.staged.find(from)
	for _, c := range s.staged[at:] {
		if len(found) == limit || to != "" && c.Key >= to {
			break
		}
		found = append(found, c)
	}
	return found, nil
}

func (s *store) WalkAll(begun func(), visit record.Visit) error {
	var keys table
	err := s.disk.user.onDisk("walk the store", func() error {
		keys = slices.Clone(s.staged)
		begun()
		return nil
	})
	if err != nil {
		return err
	}
	return keys.walk(visit)
}

func (s *store) Stage(e *record.Entry) {
	s.index++
	e.Index = s.index
	s.staged.apply(e.Changes...)
}

func (s *store) Commit(e *record.Entry) error {
	d := s.disk
	return d.user.onDisk("commit", func() error {
		switch last := d.newest(); {
		case e.Index != last.Index+1:
			return fmt.Errorf("entry %d does not follow entry %d", e.Index, last.Index)
		case e.Head.Issued != last.Head.Issued+uint64(len(e.Outbox)):
			return fmt.Errorf("%d commands cannot take the count from %d to %d", len(e.Outbox), last.Head.Issued, e.Head.Issued)
		case e.Head.Published > e.Head.Issued:
			return fmt.Errorf("%d commands of %d cannot have been published", e.Head.Published, e.Head.Issued)
		case d.user.strikes(failedCommit):
			return errDisk
		}
		d.keys.apply(e.Changes...)
		d.entries = append(d.entries, record.Entry{Index: e.Index, At: e.At, Head: e.Head, Outbox: slices.Clone(e.Outbox), Read: slices.Clone(e.Read)})
		if d.user.trace != nil {
			d.user.tracef("the store is at event %d, with %d of %d commands published", e.Head.Cursor.Sequence, e.Head.Published, e.Head.Issued)
		}
		return nil
	})
}

func (s *store) Seed(all record.Walk, last record.Entry) error {
	if s.disk.newest().Index != 0 {
		return errors.New("the store is not new")
	}
	keys, err := collect(all)
	if err != nil {
		return err
	}
	s.replace(keys)
	s.disk.entries[0].Head = record.Head{Cursor: last.Head.Cursor, Issued: last.Head.Issued - uint64(len(last.Outbox))}
	s.Stage(&last)
	return s.Commit(&last)
}

// replace makes other keys durable in one step. The entries stay, and so do the ids of lost events.
func (s *store) replace(keys table) {
	s.disk.keys = slices.DeleteFunc(s.disk.keys, func(c record.Change) bool { return c.Key != record.RepeatsKey })
	s.disk.keys.apply(keys...)
	s.staged = slices.Clone(s.disk.keys)
}

// load is replace for a save, whose name it leaves for the partition to find.
func (s *store) load(name string, keys table) {
	s.replace(append(slices.Clip(keys), record.Change{Key: record.LoadedKey, Value: []byte(name)}))
}

func (s *store) Outbox(after uint64) (commands []events.Command, _ error) {
	if after >= s.Head().Issued {
		return nil, nil
	}
	at := s.disk.lastWithin(after)
	if at < 0 {
		return nil, backend.ErrForgotten
	}
	for _, e := range s.disk.entries[at+1:] {
		commands = append(commands, e.Outbox...)
	}
	return commands[after-s.disk.entries[at].Head.Issued:], nil
}

func (s *store) Marks() (marks []events.Mark, _ error) {
	err := s.disk.user.onDisk("read the marks", func() error {
		marks = []events.Mark{s.disk.entries[0].Head.Cursor}
		for i := range s.disk.entries[1:] {
			marks = append(marks, s.disk.entries[1+i].Read...)
		}
		return nil
	})
	return marks, err
}

func (s *store) Forget(before time.Time) error {
	d := s.disk
	return d.user.onDisk("forget old entries", func() error {
		for at := len(d.entries) - 1; at > 0; at-- {
			if e := &d.entries[at]; e.At < before.UnixNano() {
				d.entries = d.entries[max(0, min(at, d.lastWithin(e.Head.Published))):]
				break
			}
		}
		return nil
	})
}
