package threat

import (
	"cmp"

	"github.com/throughline-engine/throughline/npcai"
)

// NotFriendly is an [Aggro.Prey] that takes the hostile and the neutral.
func NotFriendly(n *npcai.NPC, e *npcai.Entity) bool {
	attitude := n.Attitude(e)
	return attitude == npcai.Hostile || attitude == npcai.Neutral
}

// Hostile is an [Aggro.Prey] that takes only the hostile.
func Hostile(n *npcai.NPC, e *npcai.Entity) bool { return n.Attitude(e) == npcai.Hostile }

// Unwelcome is [Hostile] for an NPC with a faction, and [NotFriendly] for one without.
func Unwelcome(n *npcai.NPC, e *npcai.Entity) bool {
	if n.Body().Faction != "" {
		return Hostile(n, e)
	}
	return NotFriendly(n, e)
}

// Enemy is an [Aggro.Prey] that takes the hostile and, for an NPC with a faction, the
// neutral of other factions. A pet is judged by its master.
func Enemy(n *npcai.NPC, e *npcai.Entity) bool {
	e = answerable(n, e)
	ours := n.Body().Faction
	return Hostile(n, e) || ours != "" && e.Faction != "" && e.Faction != ours && NotFriendly(n, e)
}

// EnemyPlayerOrPet is [Enemy] for players and their pets only.
func EnemyPlayerOrPet(n *npcai.NPC, e *npcai.Entity) bool {
	return answerable(n, e).IsPlayer() && Enemy(n, e)
}

// answerable returns an entity's master if it has a known one, and else the entity.
func answerable(n *npcai.NPC, e *npcai.Entity) *npcai.Entity { return cmp.Or(n.Entity(e.Master), e) }

// lord returns the id of the one that it serves, or "".
func (m *mind) lord(n *npcai.NPC) string {
	switch m.rules.Service.Lord {
	case Master:
		return cmp.Or(n.Spawn().Master, n.Body().Master)
	case Caster:
		return cmp.Or(n.Caster(), n.Body().Master)
	default:
		return ""
	}
}

// mayFight reports whether an entity belongs on its list. One that has not been
// sensed yet has the benefit of the doubt.
func (m *mind) mayFight(n *npcai.NPC, id string) bool {
	lordID := m.lord(n)
	e, lord := n.Entity(id), n.Entity(lordID)
	switch {
	case id == "" || id == n.Name() || id == lordID:
		return false
	case e == nil:
		return true
	case lord == nil:
		return n.MayAttack(e)
	case m.rules.Service.Lord == Caster:
		// It has changed sides, so its own faction protects nobody.
		return n.Settings().Allows(lord, e)
	default:
		return n.Settings().Allows(lord, e) && n.MayAttack(e)
	}
}

// One scan stops at the nearest maxNoticed, or once it has tried maxSighted lines of
// sight, so that a crowd costs no more threats, saves and checks than a party does.
const maxNoticed, maxSighted = 8, 32

// scan lists the nearest prey in reach, and reports whether there was any.
func (m *mind) scan(n *npcai.NPC) bool {
	aggro := &m.rules.Aggro
	if aggro.Level == 0 || m.rules.Service.Lord == Caster && n.Entity(m.lord(n)) == nil {
		return false
	}
	tried := 0
	for _, e := range n.Near(m.rules.reach, aggro.Among) {
		if !m.greyTo(n, e) && aggro.Prey(n, e) && m.notice(n, e) {
			if tried++; tried == maxSighted || len(n.Threats()) >= maxNoticed {
				break
			}
		}
	}
	if id := n.Spawn().Target; id != "" && m.rules.Service.Lord == Nobody && !listed(n, id) {
		if e := n.Entity(id); e != nil && n.Distance(e) <= m.rules.reach {
			m.notice(n, e)
		}
	}
	return m.Phase == Fighting
}

func (m *mind) greyTo(n *npcai.NPC, e *npcai.Entity) bool {
	grey, level := m.rules.Aggro.Grey, n.Body().Level
	return grey != nil && level > 0 && e.IsPlayer() && level <= grey(e.Level)
}

// notice asks about sight last, since that costs the game a check. It reports whether
// it came that far.
func (m *mind) notice(n *npcai.NPC, e *npcai.Entity) bool {
	if e.Stealthed || e.Mounted || e.Shade || !m.mayFight(n, e.ID) {
		return false
	}
	if m.sees(n, e) {
		m.anger(n, e.ID, 1)
	}
	return true
}

func (m *mind) sees(n *npcai.NPC, e *npcai.Entity) bool {
	return !m.rules.Aggro.NeedsSight || n.Sees(e)
}
