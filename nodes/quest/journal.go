package quest

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Journal is the answer to the query "journal".
type Journal struct {
	// Quests are those taken, in order of registration. A periodic quest is listed
	// only in the period of its attempt.
	Quests []Entry `json:"quests"`
	// Available are those that may be accepted, given room under the [Limit].
	Available []string `json:"available"`
	// Pending are the rewards that the game has yet to confirm, oldest first.
	Pending []PendingReward `json:"pending,omitempty"`
}

// An Entry is the latest attempt at a quest.
type Entry struct {
	Quest      string     `json:"quest"`
	Status     Status     `json:"status"`
	Objectives []Progress `json:"objectives"`
	// Outcome is that of a completed quest, and Reason that of a failed one.
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Progress is how far an objective has come.
type Progress struct {
	ID       string `json:"id"`
	Count    int64  `json:"count"`
	Target   int64  `json:"target"`
	Optional bool   `json:"optional"`
	Done     bool   `json:"done"`
}

// A PendingReward has been earned, and is held until the game confirms it.
type PendingReward struct {
	Quest string       `json:"quest"`
	Key   string       `json:"key"`
	Data  events.Value `json:"data"`
	// Offer is the id of the command that awaits the game's reply, if one does.
	Offer string `json:"offer,omitempty"`
	// Refused says that the game turned it down, and it waits to be offered again.
	Refused bool `json:"refused,omitempty"`
}

func (reg *registry) journal(s nodes.Scope) (any, error) {
	j := Journal{Quests: []Entry{}, Available: []string{}, Pending: pending.Get(s)}
	for _, q := range reg.quests {
		if status := q.status(s); status != "" {
			j.Quests = append(j.Quests, q.entry(s, status))
		}
		if reg.obstacle(s, q) == "" {
			j.Available = append(j.Available, q.name)
		}
	}
	return j, nil
}

func (q *quest) entry(s nodes.Scope, status Status) Entry {
	r := q.record(s)
	e := Entry{Quest: q.name, Status: status, Objectives: []Progress{}, Reason: r.get(reasonField).Text()}
	if status == Failed && q.runs(s) && q.pastSeason(s) { // its alarm is due
		e.Reason = expired
	}
	if status == Completed {
		e.Outcome = r.get(outcomeField).Text()
	}
	passedOver := func(c choice) bool { return r.get(picksField).Get(c.pick).Text() != c.option }
	for _, o := range q.objectives {
		if slices.ContainsFunc(o.under, passedOver) {
			continue
		}
		m := o.base()
		saved := r.get(countsField).Get(m.id)
		s.Inspect(q.name, o.node, func(f nodes.Frame) { saved = events.Int(o.count(f)) })
		p := Progress{ID: m.id, Count: min(saved.Int(), m.target), Target: m.target, Optional: o.optional, Done: saved.Bool()}
		if p.Done {
			p.Count = p.Target
		}
		e.Objectives = append(e.Objectives, p)
	}
	return e
}
