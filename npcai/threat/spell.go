package threat

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A Spell is something that a brain asks the game to cast. The game applies it, and
// takes the power.
type Spell struct {
	// Name is sent as the cast intent's "spell".
	Name string
	// Range is how far its target may be. A defensive spell with none is for itself.
	Range float64
	// Cooldown runs from the start of a cast, even one that is interrupted.
	Cooldown time.Duration
	// CastTime is how long it keeps other spells waiting, unless it is interrupted.
	CastTime time.Duration
	// Cost is the power that the body must have.
	Cost float64
	// When says whether to cast it on a target. Nil means always. It must depend only
	// on its arguments.
	When func(n *npcai.NPC, target *npcai.Entity) bool
}

// HealthBelow is a [Spell.When] for a target with less than a fraction of its health.
func HealthBelow(fraction float64) func(*npcai.NPC, *npcai.Entity) bool {
	return func(_ *npcai.NPC, target *npcai.Entity) bool { return target.Health < fraction }
}

func (s *Spell) suits(n *npcai.NPC, target *npcai.Entity) bool {
	return target.Alive() && n.Distance(target) <= s.Range && (s.When == nil || s.When(n, target))
}

func (m *mind) canCast(n *npcai.NPC, s *Spell) bool {
	return n.Now() >= max(m.Casting, m.Ready[s.Name]) && n.Body().Power >= s.Cost
}

func (m *mind) castDefensive(n *npcai.NPC) bool {
	for i := range m.rules.Defensive {
		if s := &m.rules.Defensive[i]; m.canCast(n, s) {
			if ally := m.inNeed(n, s); ally != nil {
				m.cast(n, s, ally)
				return true
			}
		}
	}
	return false
}

// inNeed looks to itself, then its lord, then the nearest of its group.
func (m *mind) inNeed(n *npcai.NPC, s *Spell) *npcai.Entity {
	body := n.Body()
	if s.suits(n, body) {
		return body
	}
	if s.Range == 0 {
		return nil
	}
	if lord := n.Entity(m.lord(n)); s.suits(n, lord) {
		return lord
	}
	if body.Group != "" {
		for _, e := range n.Near(s.Range, npcai.Others) {
			if e.Group == body.Group && !listed(n, e.ID) && s.suits(n, e) {
				return e
			}
		}
	}
	return nil
}

func (m *mind) castOffensive(n *npcai.NPC, target *npcai.Entity) {
	for i := range m.rules.Offensive {
		if s := &m.rules.Offensive[i]; m.canCast(n, s) && s.suits(n, target) && m.sees(n, target) {
			m.cast(n, s, target)
			return
		}
	}
}

func (m *mind) cast(n *npcai.NPC, s *Spell, target *npcai.Entity) {
	if m.Ready == nil {
		m.Ready = map[string]time.Duration{}
	}
	m.Ready[s.Name], m.Casting = n.Now()+s.Cooldown, n.Now()+s.CastTime
	n.Touch()
	n.Do(npcai.Intent{Do: "cast", Target: target.ID, With: events.Body(`{"spell":` + events.String(s.Name).String() + `}`)})
}

func (m *mind) interrupted(n *npcai.NPC) {
	if m.Casting > n.Now() {
		m.Casting = 0
		n.Touch()
		n.Wake()
	}
}
