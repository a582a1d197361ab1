package api

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
)

const (
	maxZones = 10_000
	// zoneIdle is how long a zone is watched after its last request.
	zoneIdle = 30 * time.Second
	// These bound the intents that wait to be fetched, for one zone and for all. Past either, the game gets a gap.
	maxZoneBytes, maxIntentBytes = 8 << 20, 64 << 20
	// noteOverhead is about what a note takes besides its text.
	noteOverhead = 128
)

// zones keeps what zones have said since their games last asked, because intents are not stored anywhere.
type zones struct {
	conn  *nats.Conn
	world events.World

	// mu guards every zone too.
	mu      sync.Mutex
	watched map[events.Owner]*zone
	bytes   int
}

func newZones(conn *nats.Conn, world events.World) *zones {
	return &zones{conn: conn, world: world, watched: map[events.Owner]*zone{}}
}

// A zone numbers its notes in order of arrival. A cursor is its id and the number of the next note to read.
type zone struct {
	all   *zones
	owner events.Owner
	// id is random, so a cursor from another process or an earlier watch is unknown.
	id string
	// reconnects is the connection's count of them when the watch began. Notes may be lost at each.
	reconnects uint64
	subs       []*nats.Subscription
	idle       *time.Timer

	// first is the number of notes[0].
	first uint64
	notes []note
	// seq is that of the zone's last batch, or zero.
	seq   int64
	bytes int
	// grown, if not nil, is closed when the next note comes.
	grown chan struct{}
}

// A note is a batch of intents, or the zone's request for a full update.
type note struct {
	// intents are JSON objects between commas.
	intents        []byte
	rejected, echo string
	wantsUpdate    bool
	// afterGap says that this batch does not follow the last. If reloaded is set, the zone has started its numbers again.
	afterGap, reloaded bool
}

func (n note) size() int { return len(n.intents) + len(n.rejected) + len(n.echo) + noteOverhead }

// watch returns the zone, which it starts to watch if need be.
func (zs *zones) watch(owner events.Owner) (*zone, error) {
	reconnects := zs.conn.Stats().Reconnects
	zs.mu.Lock()
	defer zs.mu.Unlock()
	if z := zs.watched[owner]; z != nil && z.reconnects == reconnects {
		z.idle.Reset(zoneIdle)
		return z, nil
	} else if z != nil {
		z.stop()
	}
	if len(zs.watched) == maxZones {
		return nil, unavailable("this process serves %d zones, which is its limit", maxZones)
	}
	z := &zone{all: zs, owner: owner, id: rand.Text(), reconnects: reconnects}
	intents, err := zs.conn.Subscribe(zs.world.IntentSubject(owner.ID()), z.keepBatch)
	// A plain subscription sees a command on its way to the stream. If it misses this one, the zone asks again.
	asks, askErr := zs.conn.Subscribe(zs.world.CommandSubject(owner, "zone.resync"), z.keepRequest)
	z.subs = []*nats.Subscription{intents, asks}
	z.idle = time.AfterFunc(zoneIdle, func() { zs.forget(z) })
	zs.watched[owner] = z
	if err := errors.Join(err, askErr); err != nil {
		z.stop()
		return nil, err
	}
	return z, nil
}

func (zs *zones) send(owner events.Owner, sense []byte) error {
	if !zs.conn.IsConnected() { // The connection would keep the message, and send it when it is out of date.
		return nats.ErrDisconnected
	}
	return zs.conn.Publish(zs.world.SenseSubject(owner.ID()), sense)
}

func (zs *zones) forget(z *zone) {
	zs.mu.Lock()
	defer zs.mu.Unlock()
	z.stop()
}

// stop needs the lock held.
func (z *zone) stop() {
	if z.all.watched[z.owner] != z {
		return
	}
	delete(z.all.watched, z.owner)
	z.idle.Stop()
	for _, sub := range z.subs {
		_ = sub.Unsubscribe() // It fails only if there is nothing to end.
	}
	z.dropBefore(z.end())
}

func (z *zone) end() uint64 { return z.first + uint64(len(z.notes)) }

func (z *zone) dropBefore(number uint64) {
	for ; z.first < number; z.first++ {
		size := z.notes[0].size()
		z.bytes, z.all.bytes = z.bytes-size, z.all.bytes-size
		z.notes[0] = note{} // or the array would keep its text
		z.notes = z.notes[1:]
	}
}

func (z *zone) keepBatch(msg *nats.Msg) {
	batch := gjson.ParseBytes(msg.Data)
	n := note{rejected: batch.Get("rejected").Str, echo: batch.Get("echo").Str}
	if list := batch.Get("intents"); list.IsArray() {
		n.intents = []byte(strings.TrimSpace(strings.TrimSuffix(list.Raw[1:], "]")))
	}
	seq := batch.Get("seq").Int()
	z.all.mu.Lock()
	defer z.all.mu.Unlock()
	// The first batch follows no other, but then every cursor has come from an answer that had a gap.
	n.afterGap = z.seq != 0 && seq != z.seq+1
	n.reloaded, z.seq = n.afterGap && seq == 1, seq
	z.keep(n)
}

func (z *zone) keepRequest(*nats.Msg) {
	z.all.mu.Lock()
	defer z.all.mu.Unlock()
	z.keep(note{wantsUpdate: true})
}

// keep needs the lock held.
func (z *zone) keep(n note) {
	if z.all.watched[z.owner] != z {
		return
	}
	z.notes, z.bytes, z.all.bytes = append(z.notes, n), z.bytes+n.size(), z.all.bytes+n.size()
	if z.bytes > maxZoneBytes || z.all.bytes > maxIntentBytes {
		z.dropBefore(z.end())
	}
	if z.grown != nil {
		close(z.grown)
		z.grown = nil
	}
}
