package npcai

import (
	"fmt"
	"slices"
	"time"
)

// This file keeps the sleep of NPCs with schedules and squads from showing: a player wakes them wherever
// they might be wanted, and they are then placed there.

const (
	// A teleport is sent up to maxTeleports times, teleportRetry apart, until sense bears it out.
	maxTeleports  = 4
	teleportRetry = 500 * time.Millisecond
)

// Teleport is the one-off intent to put the body at a point at once.
func Teleport(to Vec) Intent { return Intent{Do: "teleport", To: to, HasTo: true} }

// A teleport is one that the zone has yet to see carried out.
type teleport struct {
	From    Vec           `json:"from"`
	To      Vec           `json:"to"`
	Sent    int           `json:"sent,omitempty"`
	RetryAt time.Duration `json:"retry_at,omitempty"`
}

func (n *NPC) beginTeleport(to Vec) {
	n.assigned.Teleport = &teleport{From: n.body.Pos, To: to}
	n.Touch()
}

// place comes before each think. It reports whether the think must wait for a teleport, since the mind
// would act from the wrong place. a may be nil.
func (a *assignment) place(n *NPC) (waiting bool) {
	if a == nil || !n.body.indexed() {
		return false
	}
	if a.Slept {
		a.wake(n)
	}
	t, now := a.Teleport, n.zone.now
	switch {
	case t == nil:
		return false
	case n.body.Pos.Distance(t.To) <= n.body.Pos.Distance(t.From): // A game may put it on the nearest free ground.
		a.Post, a.Teleport = &post{At: t.To, Goal: t.To, Within: MaxCoordinate}, nil
		n.zone.minds.handle(n, Event{Name: Resumed, Target: n.body.ID})
	case now < t.RetryAt:
		return !n.occupied()
	case t.Sent == maxTeleports || n.occupied(): // It will walk instead.
		a.Teleport = nil
	default:
		if d := n.Acted("schedule", "teleport"); d != nil {
			d.Reason = fmt.Sprintf("it was left %.0f from where it is wanted", t.To.Distance(t.From))
		}
		n.Stop()
		n.Do(Teleport(t.To))
		t.Sent, t.RetryAt = t.Sent+1, now+teleportRetry
	}
	n.Touch()
	return a.Teleport != nil
}

// wake begins a teleport if the NPC has slept through a change of place. A follower is placed by its leader.
func (a *assignment) wake(n *NPC) {
	polledFor := a.PolledFor
	a.setSlept(n, false, nil)
	e := n.entry()
	if _, _, follows := a.squad.slotOf(n); e == nil || follows || n.occupied() {
		return
	}
	switch to := n.placeOf(e); {
	case a.Post == nil && e.Patrol, a.Post != nil && a.Post.At == to && !a.Post.Walking:
	case polledFor != nil && *polledFor != to: // A player was there first, and should see it walk in.
	default:
		n.beginTeleport(to)
		a.squad.placeFollowers(n, to)
	}
}

// setSlept saves a change, or a player who came during an outage would find the NPC where it fell asleep.
func (a *assignment) setSlept(n *NPC, slept bool, polledFor *Vec) {
	was := a.PolledFor
	samePlace := was == polledFor || was != nil && polledFor != nil && *was == *polledFor
	if a.Schedule != "" && (slept != a.Slept || !samePlace) {
		n.Touch()
	}
	a.Slept, a.PolledFor = slept, polledFor
}

// companions returns the living NPCs that sleep and wake with n, and n among them.
func (a *assignment) companions(n *NPC) []*NPC {
	if a.squad == nil {
		return []*NPC{n}
	}
	return a.squad.living()
}

// wanted reports whether an NPC with an assignment has a reason to think that another would not have.
func (s *scheduler) wanted(n *NPC) bool {
	return slices.ContainsFunc(n.assigned.companions(n), func(m *NPC) bool {
		if m != n && s.hasOwnReason(m) || m.assigned.Teleport != nil {
			return true
		}
		e, found := m.entry(), false
		if e != nil {
			s.players.within(m.placeOf(e), s.radius, func(*Entity) bool { found = true; return false })
		}
		return found
	})
}

// watch files an NPC that has no reason to think under every cell in which it or a companion is or may be
// wanted, so that the clock need not wake it. It does not, and reports false, if a player is around one.
func (s *scheduler) watch(n *NPC) bool {
	a, level := n.assigned, s.players.level(s.radius)
	a.cells = nil
	add := func(p Vec) {
		if c := level.cellOf(p); !slices.Contains(a.cells, c) {
			a.cells = append(a.cells, c)
		}
	}
	for _, m := range a.companions(n) {
		if add(m.body.Pos); m.assigned.schedule != nil {
			for i := range m.assigned.schedule.Entries {
				add(m.placeOf(&m.assigned.schedule.Entries[i]))
			}
		}
	}
	if slices.ContainsFunc(a.cells, level.anyAround) {
		var place *Vec
		if e := n.entry(); e != nil {
			place = new(n.placeOf(e))
		}
		a.setSlept(n, true, place)
		return false
	}
	a.setSlept(n, true, nil)
	for _, c := range a.cells {
		if s.watchers[c] == nil {
			s.watchers[c] = map[*NPC]struct{}{}
		}
		s.watchers[c][n] = struct{}{}
	}
	return true
}

// unwatch undoes watch.
func (s *scheduler) unwatch(n *NPC) {
	if n.assigned == nil {
		return
	}
	for _, c := range n.assigned.cells {
		if delete(s.watchers[c], n); len(s.watchers[c]) == 0 {
			delete(s.watchers, c)
		}
	}
}

// rouse has the sleepers among an NPC's companions poll, which also files them afresh.
func (s *scheduler) rouse(n *NPC) {
	for _, m := range n.assigned.companions(n) {
		if m.asleep && m.living() {
			s.planPoll(m)
		}
	}
}
