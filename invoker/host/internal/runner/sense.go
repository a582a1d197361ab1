package runner

import (
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// senseRoom is how many bytes of sense may wait. A message counts as minSenseCost at least,
	// which bounds their number too.
	senseRoom, minSenseCost = 16 << 20, 256
	// Sense for a zone with no NPCs is dropped once this much is waiting.
	emptyZoneRoom = senseRoom / 8
	// Once half the room is taken, a zone is allowed only this much of it.
	zoneShare = senseRoom / 64
)

// A senseQueue holds sense messages in order of arrival. As it fills, it drops those of empty
// zones first and those of the busiest zones next, so that neither can crowd out the rest.
type senseQueue struct {
	waiting chan *invoker.LiveMessage
	hasNPCs func(zone events.Owner) bool

	mu sync.Mutex
	// total is the cost of the messages that wait, and byZone is each zone's part of it.
	total  int
	byZone map[events.Owner]int
}

func newSenseQueue(hasNPCs func(events.Owner) bool) *senseQueue {
	return &senseQueue{waiting: make(chan *invoker.LiveMessage, senseRoom/minSenseCost), hasNPCs: hasNPCs, byZone: map[events.Owner]int{}}
}

func senseCost(m *invoker.LiveMessage) int { return max(len(m.Owner)+len(m.Data), minSenseCost) }

// offer reports whether the message was queued. It never waits for room, and only one goroutine may call it.
func (q *senseQueue) offer(m *invoker.LiveMessage) bool {
	q.mu.Lock()
	total, own := q.total, q.byZone[m.Owner]
	q.mu.Unlock() // hasNPCs may read the disk
	if total >= senseRoom || total >= senseRoom/2 && own >= zoneShare || total >= emptyZoneRoom && !q.hasNPCs(m.Owner) {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total += senseCost(m)
	q.byZone[m.Owner] += senseCost(m)
	q.waiting <- m
	return true
}

// taken must follow each receive from waiting.
func (q *senseQueue) taken(m *invoker.LiveMessage) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total -= senseCost(m)
	if q.byZone[m.Owner] -= senseCost(m); q.byZone[m.Owner] == 0 {
		delete(q.byZone, m.Owner)
	}
}

func (r *Runner) subscribeToSense() (*senseQueue, error) {
	// The store is asked, and not the partition, because that would mean waiting for Step.
	q := newSenseQueue(func(zone events.Owner) bool {
		listed, _ := r.cfg.Store.Get(record.ResidentKey(zone)) // A store that fails stops the partition.
		return listed != nil
	})
	world, warning := r.cfg.Partition.World, rate.Sometimes{Interval: 5 * time.Second}
	prefix := world.SenseSubject("")
	return q, streams.Subscribe(r.conn, world.SenseSubject("*"), r.life.Done(), func(msg *nats.Msg) {
		zone := events.Owner(npcai.ZoneKind + "." + strings.TrimPrefix(msg.Subject, prefix))
		if r.Share().Holds(zone) && !q.offer(&invoker.LiveMessage{Owner: zone, Data: msg.Data}) {
			warning.Do(func() {
				r.cfg.Partition.Logger.Warn("dropped a sense message, since too many are waiting", "owner", string(zone))
			})
		}
	})
}
