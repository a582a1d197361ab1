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

// casting is what a mind remembers of its spells.
type casting struct {
	// Ready is when each spell's cooldown ends, and Casting is when the last cast does.
	Ready   map[string]time.Duration `json:"ready,omitempty"`
	Casting time.Duration            `json:"casting,omitempty"`
}

func (c *casting) canCast(n *npcai.NPC, s *Spell) bool {
	return n.Now() >= max(c.Casting, c.Ready[s.Name]) && n.Body().Power >= s.Cost
}

func (c *casting) castDefensive(n *npcai.NPC, r *rules) bool {
	for i := range r.Defensive {
		if s := &r.Defensive[i]; c.canCast(n, s) {
			if ally := r.chooseAlly(n, s); ally != nil {
				c.cast(n, s, ally)
				return true
			}
		}
	}
	return false
}

// chooseAlly returns the first that a defensive spell suits: the NPC itself, its lord, or the nearest of its
// group.
func (r *rules) chooseAlly(n *npcai.NPC, s *Spell) *npcai.Entity {
	body := n.Body()
	if s.suits(n, body) {
		return body
	}
	if s.Range == 0 {
		return nil
	}
	if lord := n.Entity(r.lord(n)); s.suits(n, lord) {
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

func (c *casting) castOffensive(n *npcai.NPC, r *rules, target *npcai.Entity) {
	for i := range r.Offensive {
		if s := &r.Offensive[i]; c.canCast(n, s) && s.suits(n, target) && r.sees(n, target) {
			c.cast(n, s, target)
			return
		}
	}
}

func (c *casting) cast(n *npcai.NPC, s *Spell, target *npcai.Entity) {
	if c.Ready == nil {
		c.Ready = map[string]time.Duration{}
	}
	c.Ready[s.Name], c.Casting = n.Now()+s.Cooldown, n.Now()+s.CastTime
	n.Touch()
	record(n, "cast", s.Name, "on "+target.ID)
	n.Do(npcai.Intent{Do: "cast", Target: target.ID, With: events.Body(`{"spell":` + events.String(s.Name).String() + `}`)})
}

func (c *casting) interrupted(n *npcai.NPC) {
	if c.Casting > n.Now() {
		c.Casting = 0
		n.Touch()
		n.Wake()
	}
}
