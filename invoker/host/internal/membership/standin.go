package membership

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// AnswerWait is how long after a request it is known whether a holder was there to answer it.
const AnswerWait = 4 * heartbeat

// standingIn takes the place of a partition in a [span].
const standingIn = -1

// A span is a time, by this process's clock, through which a member said that it answered the
// requests for a partition, or that it stood in for missing holders.
type span struct {
	member    string
	partition int
	from, to  time.Time
	// open says that the member has not said otherwise since, and leaving that it was leaving.
	open, leaving bool
}

// spans are those of the last few seconds.
type spans []span

func (m Member) answersFor(partition int) bool {
	hold, holds := m.Holds[partition]
	return holds && !hold.Silent || partition == standingIn && m.StandsIn
}

// note takes in an announcement.
func (all *spans) note(m Member, now time.Time) {
	*all = slices.DeleteFunc(*all, func(s span) bool { return now.Sub(s.to) > deadAfter })
	for partition := standingIn; partition < backend.MaxPartitions; partition++ {
		at := slices.IndexFunc(*all, func(s span) bool { return s.open && s.partition == partition && s.member == m.ID })
		switch answers := m.answersFor(partition); {
		case at >= 0 && answers:
			(*all)[at].to, (*all)[at].leaving = now, m.Leaving
		case at >= 0:
			(*all)[at].open = false
		case answers:
			*all = append(*all, span{member: m.ID, partition: partition, from: now, to: now, open: true, leaving: m.Leaving})
		}
	}
}

// standIn returns the member that must refuse a request for a partition which arrived at a time,
// or "" if a holder was heard on both sides of that time, and so has the request. Every process
// hears the same announcements, so they all choose the same member.
func (all spans) standIn(partition int, arrived time.Time) string {
	var chosen span
	for _, s := range all {
		switch {
		case s.from.After(arrived) || s.to.Before(arrived):
		case s.partition == partition:
			return ""
		case s.partition != standingIn || !s.open:
		case chosen.member == "" || chosen.leaving && !s.leaving || chosen.leaving == s.leaving && s.member < chosen.member:
			chosen = s
		}
	}
	return chosen.member
}

// StandsIn reports whether this process must refuse a request for a partition, because no holder
// has it. [AnswerWait] must have passed since it arrived.
func (p *Process) StandsIn(partition int, arrived time.Time) bool {
	r := p.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	// A process that has been paused or cut off has not heard the holder.
	return time.Since(r.echoed) < AnswerWait && r.spans.standIn(partition, arrived) == p.ID
}
