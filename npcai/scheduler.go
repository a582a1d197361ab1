package npcai

import (
	"slices"
	"time"
)

// pollInterval is how often an NPC that has no reason to think checks for one.
const pollInterval = time.Second

// A scheduler says which NPC thinks next. An NPC with no player within the sleep radius only
// polls for one. With no player in the cells around it either, it sleeps: it leaves the
// queue until a player comes to one of those cells.
type scheduler struct {
	*step
	players  *grid
	radius   float64
	queue    queue
	sleepers sleepers
	watchers watchers
}

type sleepers map[cell][]*NPC

// watchers holds the sleepers that have assignments, under each further cell that concerns them.
type watchers map[cell]map[*NPC]struct{}

// timing is the scheduler's record of one NPC.
type timing struct {
	// due is the time of its next think. queued is that of its valid turn in the queue, or zero.
	due, queued time.Duration
	// nearPlayer is the player who last kept it awake, and is the first to be checked.
	nearPlayer *Entity
	// cell is where it sleeps, if it is asleep.
	cell   cell
	asleep bool
}

// plan sets when an NPC next thinks.
func (s *scheduler) plan(n *NPC, at time.Duration) {
	s.endSleep(n)
	if n.pushed != nil {
		at = min(at, n.pushed.until)
	}
	// If it has an earlier turn in the queue, take plans this one when that comes up.
	if n.due = max(at, 1); n.queued == 0 || n.due < n.queued {
		n.queued = n.due
		s.queue.add(turn{at: n.due, npc: n})
	}
}

// planAfter plans the think that follows one which asked for a delay.
func (s *scheduler) planAfter(n *NPC, delay time.Duration) {
	if n.due > s.now { // It was woken ahead of its turn.
		s.plan(n, s.now+delay)
		return
	}
	// Whole delays from the due time keep thinks spread, even when many were late together.
	missed := (s.now - n.due + delay/2).Truncate(delay)
	s.plan(n, n.due+missed+delay)
}

// planPoll plans an NPC's next poll, at the same point of each interval so that polls stay spread.
func (s *scheduler) planPoll(n *NPC) {
	s.plan(n, s.now+pollInterval-(s.now-n.due%pollInterval+pollInterval)%pollInterval)
}

func (s *scheduler) anyDue() bool {
	at, planned := s.queue.next()
	return planned && at <= s.now
}

// take removes the first turn and returns its NPC, or nil if the turn is out of date.
func (s *scheduler) take() *NPC {
	first := s.queue.take()
	n := first.npc
	if first.at != n.queued || n.removed {
		return nil
	}
	switch n.queued = 0; {
	case n.asleep:
	case n.due > s.now:
		s.plan(n, n.due)
	default:
		return n
	}
	return nil
}

// staysAwake reports whether an NPC has a reason to think.
func (s *scheduler) staysAwake(n *NPC) bool {
	return s.hasOwnReason(n) || n.assigned != nil && s.wanted(n)
}

func (s *scheduler) hasOwnReason(n *NPC) bool {
	if p := n.nearPlayer; p != nil && p.indexed() && p.IsPlayer() && n.Distance(p) <= s.radius {
		return true
	}
	n.nearPlayer = nil
	s.players.within(n.body.Pos, s.radius, func(e *Entity) bool { n.nearPlayer = e; return false })
	return n.nearPlayer != nil || len(n.threats) > 0 || n.claim != nil || n.pushed != nil || n.spawn.Master != "" || n.evading()
}

// cellOf returns an entity's cell. Whatever is within the sleep radius of it is in a cell around that.
func (s *scheduler) cellOf(e *Entity) cell { return s.players.level(s.radius).cellOf(e.Pos) }

// sleep puts an NPC to sleep, or has it poll if a player is in a cell around it.
func (s *scheduler) sleep(n *NPC) {
	cell := s.cellOf(&n.body)
	if n.assigned != nil && !s.watch(n) || s.players.level(s.radius).anyAround(cell) {
		s.planPoll(n)
		return
	}
	n.asleep, n.cell = true, cell
	n.releaseLog()
	s.sleepers[cell] = append(s.sleepers[cell], n)
}

// endSleep takes an NPC off the list of sleepers, and plans nothing for it.
func (s *scheduler) endSleep(n *NPC) {
	if !n.asleep {
		return
	}
	n.asleep = false
	s.unwatch(n)
	s.sleepers[n.cell] = slices.DeleteFunc(s.sleepers[n.cell], func(other *NPC) bool { return other == n })
	if len(s.sleepers[n.cell]) == 0 {
		delete(s.sleepers, n.cell)
	}
}

// sensed wakes the sleepers around a player, and a sleeper whose body has left its cell.
func (s *scheduler) sensed(e *Entity) {
	if e.IsPlayer() && len(s.sleepers) > 0 {
		for _, cell := range s.cellOf(e).around() {
			for _, n := range s.sleepers[cell] {
				n.asleep = false
				s.unwatch(n)
				s.planPoll(n)
			}
			delete(s.sleepers, cell)
			for n := range s.watchers[cell] {
				s.planPoll(n)
			}
		}
	}
	if n := e.npc; n != nil && n.asleep && s.cellOf(e) != n.cell {
		s.planPoll(n)
	}
}
