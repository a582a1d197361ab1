package threat

import (
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// Retreat makes a mob flee once in each fight, when its health is low. It keeps its threat list, calls the
// friends that it passes, and then fights again.
type Retreat struct {
	// Below is the fraction of its health under which it flees. The default, zero, is never.
	Below float64
	// It flees for Time, in runs of Distance at Speed: 8 s, 300 and 1.
	Time            time.Duration
	Distance, Speed float64
}

func (m *mind) shouldRetreat(n *npcai.NPC) bool {
	return n.Body().Health < m.rules.Retreat.Below && !m.notes().Retreated
}

func (m *mind) beginRetreat(n *npcai.NPC) {
	notes := m.note(n)
	notes.Retreated, notes.Until = true, n.Now()+m.rules.Retreat.Time
	n.SetTarget("")
}

func (m *mind) retreat(n *npcai.NPC) {
	if n.Now() >= m.notes().Until {
		m.enter(n, Fighting, "it has fled for long enough")
		return
	}
	pursuer := nearestThreat(n)
	if pursuer == nil {
		n.Stop()
		return
	}
	if m.notes().Goal == nil {
		goal := geometry.InWorld(n.Body().Pos.Away(pursuer.Pos, m.rules.Retreat.Distance))
		// A mob that fled past its leash would evade, and be healed when it was all but beaten.
		if m.beyondLeash(n, goal) {
			goal = m.nearestHome(n)
		}
		m.note(n).Goal = &goal
	}
	n.SetBody(npcai.Move(*m.notes().Goal, m.rules.Retreat.Speed))
	m.rules.callFriends(n, pursuer.ID)
}

// nearestThreat returns nil if no entry has been sensed.
func nearestThreat(n *npcai.NPC) (nearest *npcai.Entity) {
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e != nil && (nearest == nil || n.Distance(e) < n.Distance(nearest)) {
			nearest = e
		}
	}
	return nearest
}
