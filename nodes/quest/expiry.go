package quest

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	expired = "expired"
	// expireEvent is raised by a reward that is reached after its period.
	expireEvent = "quest.expire"
)

// lapsed reports whether a periodic quest has had no attempt in the present period.
// One that was running when a patch gave it periods is in the present one.
func (q *quest) lapsed(c nodes.Context) bool {
	if q.period == nil {
		return false
	}
	r := q.record(c)
	return q.period.over(r) || r.get(resetsField).IsNil() && !q.runs(c)
}

// joinPeriod puts an attempt at a periodic quest in the present period, unless it has one.
func (q *quest) joinPeriod(c nodes.Context) {
	if r := q.record(c); q.period != nil && r.get(resetsField).IsNil() {
		reset := q.period.Next(c.Now()).Unix()
		r.update(fields{resetsField: events.Int(reset)})
		expireBy(c, reset)
	}
}

// expire fails the quests of earlier periods, and catches up with patches that have
// given a running quest periods or taken them away.
func (reg *registry) expire(s nodes.Scope) {
	if first := s.Load(nodes.OwnerState, expiresVar); first.IsNil() || s.Now().Unix() < first.Int() {
		return
	}
	s.Store(nodes.OwnerState, expiresVar, events.Value{})
	for _, q := range reg.quests {
		switch r := q.record(s); {
		case !q.runs(s) || r.get(resetsField).IsNil():
		case q.period == nil:
			r.update(fields{resetsField: {}, roundField: {}, playedField: {}})
		case r.overdue():
			stop(s, q, expired)
		default:
			expireBy(s, r.get(resetsField).Int())
		}
	}
}

func (reg *registry) expireNamed(s nodes.Scope, e events.Event) error {
	q, err := reg.named(e)
	if err == nil && q.record(s).overdue() {
		stop(s, q, expired)
	}
	return err
}

func expireBy(c nodes.Context, reset int64) {
	if first := c.Load(nodes.OwnerState, expiresVar); first.IsNil() || reset < first.Int() {
		c.Store(nodes.OwnerState, expiresVar, events.Int(reset))
	}
}
