package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// Beat is how often a process must announce itself.
	Beat = 250 * time.Millisecond
	// silence is when one is taken for dead. It is short of a lease, so that its successors
	// are ready when that lapses.
	silence = 3 * time.Second
	// settling is how long a process listens before it believes that it has heard everyone.
	settling = 3 * Beat
)

// A Member is a process, as it last announced itself.
type Member struct {
	ID      string  `json:"id"`
	Edition Edition `json:"edition"`
	// Leaving says that it waits for others to take what it holds, and Gone that it is done.
	Leaving bool `json:"leaving,omitzero"`
	Gone    bool `json:"gone,omitzero"`
	// Holds are the partitions that it writes.
	Holds map[int]Hold `json:"holds,omitzero"`
	// Copies are those that it is getting ready for, and true once it has caught up.
	Copies map[int]bool `json:"copies,omitzero"`
	// Uptime is by its own clock, and means something only to itself.
	Uptime time.Duration `json:"uptime"`
}

// A Hold is a member's tenure of a partition.
type Hold struct {
	// Since is that of the lease, and tells a paused holder that has woken from its successor.
	Since uint64 `json:"since"`
	// Cursor is the last event that the partition has committed.
	Cursor uint64 `json:"cursor"`
}

// A Roster is one process's view of who is alive. It goes over core NATS, so it is prompt and
// costs no disk, and it may be wrong.
type Roster struct {
	// Changed holds a token if someone has announced itself since it was last read.
	Changed chan struct{}

	conn        *nats.Conn
	subject, id string
	born        time.Time

	mu    sync.Mutex
	heard map[string]sighting
	// echoed is when this process sent the last announcement to have come back, and since
	// when they have done so steadily. Others' silence is measured up to then and not to now,
	// so that a process which was paused or cut off does not take them all for dead.
	echoed, since time.Time
}

type sighting struct {
	Member
	at time.Time
}

// Roster listens, for as long as the connection lasts, on behalf of the member with an id.
func (c *Cluster) Roster(id string) (*Roster, error) {
	r := &Roster{
		Changed: make(chan struct{}, 1), conn: c.conn, subject: string(c.world) + ".internal.member",
		id: id, born: time.Now(), heard: map[string]sighting{},
	}
	if _, err := c.conn.Subscribe(r.subject, r.hear); err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", r.subject, err)
	}
	return r, nil
}

// Announce tells everyone how this process stands.
func (r *Roster) Announce(m Member) {
	m.Uptime = time.Since(r.born)
	data, _ := json.Marshal(m)          // it holds nothing that cannot be encoded
	_ = r.conn.Publish(r.subject, data) // a process that is cut off should fall silent
}

func (r *Roster) hear(msg *nats.Msg) {
	var m Member
	// A push consumer can deliver here, but under the subject of what it stores.
	if msg.Subject != r.subject || json.Unmarshal(msg.Data, &m) != nil || m.ID == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch sent := r.born.Add(m.Uptime); {
	case m.ID == r.id:
		if sent.Sub(r.echoed) > silence/2 {
			r.since = sent
		}
		r.echoed = sent
	case m.Gone:
		delete(r.heard, m.ID)
	default:
		r.heard[m.ID] = sighting{m, time.Now()}
	}
	select {
	case r.Changed <- struct{}{}:
	default:
	}
}

// View returns the live members by id, with self as given, or nil while it cannot tell.
func (r *Roster) View(self Member) []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.echoed) > silence/2 || r.echoed.Sub(r.since) < settling {
		return nil
	}
	members := []Member{self}
	for id, s := range r.heard {
		if r.echoed.Sub(s.at) > silence {
			delete(r.heard, id)
		} else {
			members = append(members, s.Member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}
