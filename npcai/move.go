package npcai

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	// retryPause is how long a move is held back after one that led nowhere.
	retryPause = time.Second
	// maxIdleArrivals is how many moves in a row may arrive where the body already was, before a pause follows each.
	maxIdleArrivals = 3
	// senseGrace is how long sense has to bear out an arrived that names no move.
	senseGrace = time.Second
	// arrivalShare is the part of a move's length that may be left when the body counts as there.
	arrivalShare = 0.1
)

// A moveState is what a zone knows of an NPC's latest move. It changes without a Touch, as the
// standing intents do. An NPC that has never moved has none.
type moveState struct {
	ID   uint32 `json:"id"`
	From Vec    `json:"from"`
	To   Vec    `json:"to"`
	// Began is when the move could first be sent.
	Began time.Duration `json:"began,omitempty"`
	// Sensed says that the game had sent sense by the start of some move. It is saved,
	// so that after a restart the zone knows whether sense will come to bear out an arrival.
	Sensed bool `json:"sensed,omitempty"`
	// Ended says that the game has ended the move, or that another intent has replaced it.
	Ended bool `json:"ended,omitempty"`

	// Failed says that the game's last answer was move.failed, and LastGoal is the goal of the move that it answered.
	Failed   bool `json:"failed,omitempty"`
	LastGoal Vec  `json:"last_goal,omitzero"`
	// Reached is the goal of the last arrival, and IdleArrivals counts those in a row that took the body nowhere.
	Reached      *Vec `json:"reached,omitempty"`
	IdleArrivals int  `json:"idle_arrivals,omitempty"`
	// RetryAt is when the pause after the last answer ends, or zero. It holds back a move to LastGoal, or with HoldAll any move.
	RetryAt time.Duration `json:"retry_at,omitempty"`
	HoldAll bool          `json:"hold_all,omitempty"`

	// DoubtUntil is when an arrived that sense has not borne out is dropped, or zero.
	// RestatedAt is where the body was when that last happened, and the game was sent the move again.
	DoubtUntil time.Duration `json:"doubt_until,omitempty"`
	RestatedAt *Vec          `json:"restated_at,omitempty"`
}

// nextMoveID is a hash and not a count, because a crash can take an NPC back to an earlier move. A count
// would then give an id that the game still holds to a move with another goal. The id fits an int32.
func nextMoveID(last uint32, to Vec) uint32 {
	key := binary.LittleEndian.AppendUint32(make([]byte, 0, 28), last)
	for _, coordinate := range [...]float64{to.X, to.Y, to.Z} {
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(coordinate+0)) // Adding 0 turns -0 into 0.
	}
	id := crc32.ChecksumIEEE(key)%math.MaxInt32 + 1
	if id == last {
		return id%math.MaxInt32 + 1
	}
	return id
}

// currentMove returns the move that the body's intent stands for, or nil. It is not called while a mind runs,
// so an intent that a step sets and takes back uses no id. A change of speed alone is the same move.
func (n *NPC) currentMove() *moveState {
	body, m := &n.intents.body, n.move
	switch {
	case body.Do != "move":
		if m != nil {
			m.Ended, m.DoubtUntil = true, 0
		}
		return nil
	case m == nil:
		m = &moveState{}
		n.move = m
	case !m.Ended && m.To == body.To:
		return m
	}
	m.ID, m.From, m.To = nextMoveID(m.ID, body.To), n.body.Pos, body.To
	m.Sensed, m.Ended, m.DoubtUntil, m.RestatedAt = m.Sensed || n.zone.sync.Heard, false, 0, nil
	if m.Began = n.zone.now; m.held() {
		m.Began = max(m.Began, m.RetryAt)
	}
	return m
}

// held reports whether the move waits for the end of a pause.
func (m *moveState) held() bool { return m.RetryAt != 0 && (m.HoldAll || m.To == m.LastGoal) }

// noteFailure begins a pause. After a first failure another goal may be tried at once, so that a brain's
// second choice is not delayed.
func (m *moveState) noteFailure(now time.Duration) {
	m.RetryAt, m.HoldAll = now+retryPause, m.Failed
	m.Failed, m.LastGoal = true, m.To
}

// noteArrival begins a pause if the brain keeps asking for where the body already is, which it would
// otherwise do as fast as the game can answer. One that repeats a single goal may leave for another at once.
func (m *moveState) noteArrival(now time.Duration, unmoved bool) {
	if m.IdleArrivals++; !unmoved && (m.Reached == nil || *m.Reached != m.To) {
		m.IdleArrivals = 0
	}
	m.RetryAt, m.HoldAll = 0, false
	if until := m.Began + retryPause; m.IdleArrivals >= maxIdleArrivals && until > now {
		m.RetryAt, m.HoldAll = until, m.To != m.LastGoal
	}
	m.Failed, m.LastGoal, m.Reached = false, m.To, new(m.To)
}

// due returns when the move next needs [moves.review], or zero.
func (m *moveState) due() time.Duration {
	switch {
	case m == nil || m.Ended:
		return 0
	case m.held():
		return m.RetryAt
	}
	return m.DoubtUntil
}

// moves decides which of the game's arrived and move.failed events end a move.
type moves struct{ zone *zone }

func (ms moves) ended(f *fieldReader) error {
	z := ms.zone
	n, id := z.npcs.named(f), optional[int64](f, "move")
	if id < 0 || id > math.MaxInt32 {
		f.check(fmt.Errorf(`field "move" is %d: want the id of a move, from 1 to %d`, id, math.MaxInt32))
	}
	if f.err != nil {
		return f.err
	}
	e := Event{Name: f.Name, Target: n.body.ID, Data: f.Data}
	switch m := n.currentMove(); {
	case id != 0:
		if m != nil && id == int64(m.ID) {
			ms.end(n, e)
		}
	case m == nil:
		if e.Name == MoveFailed { // The game may mean the way to a target.
			z.minds.tell(n, e)
		}
	case e.Name == MoveFailed:
		if !m.held() { // The game has not been sent a held move, so this is a repeat.
			ms.end(n, e)
		}
	case z.sync.Paused && m.Sensed || !ms.mayHaveArrived(n):
		if m.DoubtUntil == 0 {
			m.DoubtUntil, n.moveWaits = z.now+senseGrace, true
			ms.planReview(n)
		}
	default:
		ms.end(n, e)
	}
	return nil
}

// mayHaveArrived reports whether an arrived that names no move fits what is known of the body. A game that is
// sent the move again, and answers without moving the body, has come as near as it will.
func (ms moves) mayHaveArrived(n *NPC) bool {
	was := n.move.RestatedAt
	return ms.nearGoal(n) || was != nil && groundDistance(*was, n.body.Pos) <= ms.zone.settings.ArrivalRadius
}

// groundDistance leaves out height, since a game puts a body on its own ground.
func groundDistance(a, b Vec) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// nearGoal is true of a body that was never sensed.
func (ms moves) nearGoal(n *NPC) bool {
	m := n.move
	return !n.located || groundDistance(n.body.Pos, m.To) <= max(ms.zone.settings.ArrivalRadius, arrivalShare*groundDistance(m.From, m.To))
}

// confirm believes an arrived that was in doubt, if the body is now known to be there.
func (ms moves) confirm(n *NPC) {
	if !n.moveWaits || n.move.DoubtUntil == 0 {
		return
	}
	if m := n.currentMove(); m != nil && m.DoubtUntil != 0 && ms.nearGoal(n) {
		data, _ := events.Data{"npc": n.body.ID}.Body() // A string always encodes.
		ms.end(n, Event{Name: Arrived, Target: n.body.ID, Data: data})
	}
}

func (ms moves) end(n *NPC, e Event) {
	z, m := ms.zone, n.move
	m.Ended, m.DoubtUntil, n.moveWaits = true, 0, true
	if e.Name == Arrived {
		m.noteArrival(z.now, n.located && n.body.Pos == m.From)
	} else {
		m.noteFailure(z.now)
	}
	n.intents.body, n.intents.sentBody = Intent{}, Intent{}
	n.endSkip()
	if arrived := e.Name == Arrived; !z.claims.endWalk(n, m.To, arrived) && !n.assigned.endWalk(n, m.To, arrived) {
		z.minds.tell(n, e)
	}
}

// review ends a pause or a doubt whose time is up. It comes before each think.
func (ms moves) review(n *NPC) {
	if !n.moveWaits {
		return
	}
	z, m := ms.zone, n.move
	if m.RetryAt != 0 && m.RetryAt <= z.now {
		m.RetryAt = 0
		z.outbox.noteChange(n)
	}
	if m.DoubtUntil != 0 && m.DoubtUntil <= z.now {
		// If the arrival was real, the game has no move any more, and would leave the body standing for good.
		m.DoubtUntil, m.RestatedAt = 0, new(n.body.Pos)
		n.intents.sentBody = unknownIntent
		z.outbox.noteChange(n)
	}
	n.moveWaits = m.RetryAt != 0 || m.DoubtUntil != 0
}

// planReview brings an NPC's next think forward, if its move cannot wait for that.
func (ms moves) planReview(n *NPC) {
	if !n.moveWaits {
		return
	}
	if at := n.move.due(); at != 0 && (at < n.due || n.asleep) {
		ms.zone.schedule.plan(n, at)
	}
}
