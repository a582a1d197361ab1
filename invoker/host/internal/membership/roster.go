package membership

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

const (
	// heartbeat is how often a process announces itself.
	heartbeat = 250 * time.Millisecond
	// deadAfter is how long a process may be silent. It is shorter than a lease, so that the
	// successors are ready when that expires.
	deadAfter = 3 * time.Second
	// settleTime is how long a process listens before it believes that it has heard everyone.
	settleTime = 3 * heartbeat
)

// A Member is a process, as it last announced itself.
type Member struct {
	ID       string   `json:"id"`
	Revision Revision `json:"edition"`
	// Leaving says that it is waiting for others to take its partitions, and wants none.
	Leaving bool `json:"leaving,omitzero"`
	// Gone says that it has stopped.
	Gone bool `json:"gone,omitzero"`
	// StandsIn says that it refuses the requests for partitions that have no holder.
	StandsIn bool `json:"stands_in,omitzero"`
	// Holds are the partitions that it writes.
	Holds map[int]Hold `json:"holds,omitzero"`
	// Copies has the partitions that it is preparing to take. Each is true once it has caught up.
	Copies map[int]bool `json:"copies,omitzero"`
	// Uptime is when it sent the announcement, by its own clock. Only the sender reads it.
	Uptime time.Duration `json:"uptime"`
}

// A Hold is a member's claim that it writes a partition.
type Hold struct {
	// Since is the lease's. It tells a holder that has woken from a pause from its successor.
	Since uint64 `json:"since"`
	// Cursor is the last event that the partition has committed.
	Cursor uint64 `json:"cursor"`
	// Silent says that it is not answering requests.
	Silent bool `json:"silent,omitzero"`
}

// A roster is one process's view of who is alive. It goes over core NATS, so it is prompt and
// costs no disk, and it may be wrong.
type roster struct {
	// changed holds a token if someone has announced itself since it was last read.
	changed chan struct{}

	conn        *nats.Conn
	subject, id string
	started     time.Time

	mu    sync.Mutex
	heard map[string]sighting
	spans spans
	// echoed is when this process sent the last of its announcements that it has heard itself.
	// The others' silence is measured up to then, so that a process which was paused or cut off
	// does not take them all for dead.
	echoed time.Time
	// steadySince is when its announcements began to come back with no long break.
	steadySince time.Time
}

type sighting struct {
	Member
	at time.Time
}

// newRoster listens for the member with an id, for as long as the connection lasts.
func newRoster(conn *nats.Conn, world events.World, id string) (*roster, error) {
	r := &roster{
		changed: make(chan struct{}, 1), conn: conn, subject: string(world) + ".internal.member",
		id: id, started: time.Now(), heard: map[string]sighting{},
	}
	if _, err := conn.Subscribe(r.subject, r.hear); err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", r.subject, err)
	}
	return r, nil
}

// announce sends this process's state to every process.
func (r *roster) announce(m Member) {
	m.Uptime = time.Since(r.started)
	data, _ := json.Marshal(m)          // A Member can always be encoded.
	_ = r.conn.Publish(r.subject, data) // A process that is cut off should fall silent.
}

func (r *roster) hear(msg *nats.Msg) {
	var m Member
	// Anyone can point a push consumer at this subject, but its messages keep their own subjects.
	if msg.Subject != r.subject || json.Unmarshal(msg.Data, &m) != nil || m.ID == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spans.note(m, time.Now())
	switch sent := r.started.Add(m.Uptime); {
	case m.ID == r.id:
		if sent.Sub(r.echoed) > deadAfter/2 {
			r.steadySince = sent
		}
		r.echoed = sent
	case m.Gone:
		delete(r.heard, m.ID)
	default:
		r.heard[m.ID] = sighting{m, time.Now()}
	}
	signal(r.changed)
}

// view returns the live members by id, including self. It returns nil while it cannot tell.
func (r *roster) view(self Member) []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.echoed) > deadAfter/2 || r.echoed.Sub(r.steadySince) < settleTime {
		return nil
	}
	members := []Member{self}
	for id, s := range r.heard {
		if r.echoed.Sub(s.at) > deadAfter {
			delete(r.heard, id)
		} else {
			members = append(members, s.Member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}
