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
	e = masterOrSelf(n, e)
	ours := n.Body().Faction
	return Hostile(n, e) || ours != "" && e.Faction != "" && e.Faction != ours && NotFriendly(n, e)
}

// EnemyPlayerOrPet is [Enemy] for players and their pets only.
func EnemyPlayerOrPet(n *npcai.NPC, e *npcai.Entity) bool {
	return masterOrSelf(n, e).IsPlayer() && Enemy(n, e)
}

// masterOrSelf returns an entity's master if it has a known one, and else the entity.
func masterOrSelf(n *npcai.NPC, e *npcai.Entity) *npcai.Entity { return cmp.Or(n.Entity(e.Master), e) }

// lord returns the id of the entity that the NPC serves, or "".
func (r *rules) lord(n *npcai.NPC) string {
	switch r.Service.Lord {
	case Master:
		return cmp.Or(n.Spawn().Master, n.Body().Master)
	case Caster:
		return cmp.Or(n.Caster(), n.Body().Master)
	default:
		return ""
	}
}

// mayFight reports whether an entity may be on the NPC's threat list. One that has not been sensed yet may.
func (r *rules) mayFight(n *npcai.NPC, id string) bool {
	lordID, e := r.lord(n), n.Entity(id)
	switch {
	case id == "" || id == n.Name() || id == lordID:
		return false
	case e == nil:
		return true
	case r.Hooks.MayAttack != nil && e.Alive() && e.Attackable:
		return r.Hooks.MayAttack(n, e, r.zoneAllows(n, e))
	default:
		return r.zoneAllows(n, e)
	}
}

// zoneAllows applies the zone's rules to the NPC and to its lord.
func (r *rules) zoneAllows(n *npcai.NPC, e *npcai.Entity) bool {
	switch lord := n.Entity(r.lord(n)); {
	case lord == nil:
		return n.MayAttack(e)
	case r.Service.Lord == Caster:
		// It has changed sides, so its own faction protects nobody.
		return n.Settings().Allows(lord, e)
	default:
		return n.Settings().Allows(lord, e) && n.MayAttack(e)
	}
}

// One scan stops at the nearest maxNoticed, or once it has tried maxSighted lines of
// sight, so that a crowd costs no more threats, saves and checks than a party does.
const maxNoticed, maxSighted = 8, 32

// scan adds the nearest prey in reach to the threat list, and reports whether a fight has begun.
func (m *mind) scan(n *npcai.NPC) bool {
	aggro := &m.rules.Aggro
	if aggro.Level == 0 || m.inGrace(n) || m.rules.Service.Lord == Caster && n.Entity(m.rules.lord(n)) == nil {
		return false
	}
	tried := 0
	for _, e := range n.Near(m.rules.reach, aggro.Among) {
		if !m.rules.greyTo(n, e) && aggro.Prey(n, e) && m.notice(n, e) {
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
	return m.inFight()
}

func (m *mind) inGrace(n *npcai.NPC) bool { return m.Notes != nil && n.Now() < m.Notes.Grace }

// greyTo reports whether the NPC's level is so far below a player's that it leaves the player alone.
func (r *rules) greyTo(n *npcai.NPC, e *npcai.Entity) bool {
	grey, level := r.Aggro.Grey, n.Body().Level
	return grey != nil && level > 0 && e.IsPlayer() && level <= grey(e.Level)
}

// notice adds an entity as a threat if the NPC may fight it and can see it. Sight is tested last, since that
// costs the game a check, and the result says whether it was tested.
func (m *mind) notice(n *npcai.NPC, e *npcai.Entity) bool {
	if e.Stealthed || e.Mounted || e.Shade || m.beyondLeash(n, e.Pos) || !m.rules.mayFight(n, e.ID) {
		return false
	}
	if m.rules.sees(n, e) {
		m.addThreat(n, e.ID, 1)
	}
	return true
}

func (r *rules) sees(n *npcai.NPC, e *npcai.Entity) bool {
	return !r.Aggro.NeedsSight || n.Sees(e)
}
