package sim

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// syncInterval is how often a single server writes its streams to disk.
const syncInterval = 3 * time.Second

var errFull = errors.New("the stream is full")

// A stream is a list of messages with rising sequences, whose oldest can be trimmed.
type stream[T any] struct {
	// trimmed is the sequence just before the first message.
	trimmed  uint64
	messages []stored[T]
	// limit, unless it is zero, is how many messages it can hold. refused says that it has turned one away.
	limit   int
	refused bool
}

type stored[T any] struct {
	value T
	// stamp is the server's calendar time, and at the true time.
	stamp time.Time
	at    time.Duration
	// routedAmong is the count of partitions among which an event was routed, or zero if it was not.
	routedAmong int
}

func (s *stream[T]) last() uint64 { return s.trimmed + uint64(len(s.messages)) }

// after returns the messages that come after a sequence.
func (s *stream[T]) after(sequence uint64) []stored[T] {
	return s.messages[min(max(sequence, s.trimmed), s.last())-s.trimmed:]
}

// admit fails unless there is room for n more messages.
func (s *stream[T]) admit(n int) error {
	if s.limit > 0 && len(s.messages)+n > s.limit {
		s.refused = true
		return errFull
	}
	return nil
}

// trim removes the leading messages that are both stamped before a time and below a sequence.
func (s *stream[T]) trim(before time.Time, needed uint64) {
	for len(s.messages) > 0 && s.trimmed+1 < needed && s.messages[0].stamp.Before(before) {
		s.trimmed, s.messages = s.trimmed+1, s.messages[1:]
	}
}

// unsynced counts the messages that have come since the last sync.
func (s *stream[T]) unsynced(now time.Duration) (n int) {
	for n < len(s.messages) && s.messages[len(s.messages)-1-n].at > now.Truncate(syncInterval) {
		n++
	}
	return n
}

// dropTail removes the last n messages and returns them.
func (s *stream[T]) dropTail(n int) (dropped []T) {
	kept := len(s.messages) - n
	for _, m := range s.messages[kept:] {
		dropped = append(dropped, m.value)
	}
	s.messages = s.messages[:kept]
	return dropped
}

// A position is a message of the command stream: how far a partition has got, with the command
// that took it there. A renewal has no command.
type position struct {
	partition int
	writer    string
	count     uint64
	command   *events.Command
}

// A server is a fake NATS, with one world's event and command streams.
type server struct {
	*environment
	// partitioned has commands published in atomic batches, and positions renewed.
	partitioned                bool
	dedupeWindow, keepCommands time.Duration
	// routeAmong is the count of partitions among which new events are routed, or zero.
	routeAmong int
	// eventStored and commandStored are told of each message as it lands.
	eventStored   func(events.Event)
	commandStored func(events.Command)

	events   stream[events.Event]
	commands stream[position]
	// eventIDs holds the stamp of each event that has an id.
	eventIDs map[string]time.Time
	// positions holds the sequence of each partition's last message in the command stream.
	positions [backend.MaxPartitions]uint64
	// restarts counts the breaks, each of which ends every connection. upAt is the end of the last.
	restarts int
	upAt     time.Duration
}

func (s *server) reachable() error {
	if s.now < s.upAt {
		return backend.ErrBroken
	}
	return nil
}

// restart takes the server down for a time. It comes back knowing only what its streams hold.
func (s *server) restart(downtime time.Duration) {
	s.restarts, s.upAt = s.restarts+1, max(s.upAt, s.now+downtime)
	clear(s.eventIDs)
	for _, m := range s.events.messages {
		if m.value.ID != "" {
			s.eventIDs[m.value.ID] = m.stamp
		}
	}
	for partition, sequence := range s.positions {
		if sequence > s.commands.last() {
			s.positions[partition] = 0
			for i, m := range s.commands.messages {
				if m.value.partition == partition {
					s.positions[partition] = s.commands.trimmed + uint64(i) + 1
				}
			}
		}
	}
}

// addEvent stores an event, unless it repeats an id within the window.
func (s *server) addEvent(e events.Event) (duplicate bool, _ error) {
	if stamp, known := s.eventIDs[e.ID]; known && s.wall().Sub(stamp) < s.dedupeWindow {
		return true, nil
	}
	if err := s.events.admit(1); err != nil {
		return false, err
	}
	e.Sequence, e.Time = s.events.last()+1, s.wall()
	m := stored[events.Event]{value: e, stamp: e.Time, at: s.now}
	if !e.Broadcast && !strings.HasPrefix(e.Name, backend.ReservedPrefix) {
		m.routedAmong = s.routeAmong
	}
	s.events.messages = append(s.events.messages, m)
	if e.ID != "" {
		s.eventIDs[e.ID] = e.Time
	}
	s.eventStored(e)
	return false, nil
}

func (s *server) addPosition(p position) {
	s.commands.messages = append(s.commands.messages, stored[position]{value: p, stamp: s.wall(), at: s.now})
	s.positions[p.partition] = s.commands.last()
	if p.command != nil {
		s.commandStored(*p.command)
	}
}

// trim keeps the event at cursor, and each partition's position. A single server also keeps a
// position that is too old to be lost.
func (s *server) trim(now time.Time, cursor uint64) {
	s.events.trim(now.Add(-s.dedupeWindow), cursor)
	needed := s.commands.last() + 1
	for _, sequence := range s.positions {
		if sequence != 0 {
			needed = min(needed, sequence)
		}
	}
	recent := slices.IndexFunc(s.commands.messages, func(m stored[position]) bool { return m.stamp.After(now.Add(-s.keepCommands / 2)) })
	if !s.partitioned && recent >= 0 {
		needed = min(needed, s.commands.trimmed+uint64(recent))
	}
	s.commands.trim(now.Add(-s.keepCommands), needed)
}
