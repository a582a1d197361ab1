package npcai

import (
	"cmp"
	"slices"
)

const (
	// maxThreats bounds the length of a list. When that is full, a new entry replaces the lowest.
	maxThreats = 1000
	maxThreat  = 1 << 50
)

// A Threat is an entry of an NPC's threat list.
type Threat struct {
	ID   string `json:"id"`
	Base int64  `json:"base"`
}

// A Weigher is a [Mind] for which a threat's effect differs from its base.
type Weigher interface {
	Effective(n *NPC, t Threat) int64
}

// Threats returns the NPC's threat list, sorted by id and valid until it changes. The zone takes out entities
// that die or are gone.
func (n *NPC) Threats() []Threat { return n.threats }

func (n *NPC) findThreat(id string) (int, bool) {
	return slices.BinarySearchFunc(n.threats, id, func(t Threat, id string) int { return cmp.Compare(t.ID, id) })
}

// AddThreat puts an entity on the list and adds amount to its base, which never goes under zero.
func (n *NPC) AddThreat(id string, amount int64) {
	if id == "" || id == n.body.ID {
		return
	}
	i, listed := n.findThreat(id)
	if !listed {
		if len(n.threats) == maxThreats {
			n.DropThreat(slices.MinFunc(n.threats, func(a, b Threat) int { return cmp.Compare(a.Base, b.Base) }).ID)
			i, _ = n.findThreat(id)
		}
		n.threats = slices.Insert(n.threats, i, Threat{ID: id})
		n.zone.npcs.relink(n, id)
		if n.asleep {
			n.zone.schedule.planPoll(n)
		}
	}
	n.threats[i].Base = min(max(n.threats[i].Base+min(amount, maxThreat), 0), maxThreat)
	n.Touch()
}

// DropThreat takes an entity off the list.
func (n *NPC) DropThreat(id string) {
	if i, listed := n.findThreat(id); listed {
		n.threats = slices.Delete(n.threats, i, i+1)
		n.zone.npcs.relink(n, id)
		n.Touch()
	}
}

// Calm empties the NPC's threat list and drops its target.
func (n *NPC) Calm() {
	for len(n.threats) > 0 {
		n.DropThreat(n.threats[len(n.threats)-1].ID)
	}
	n.SetTarget("")
}

// Target returns the id of the NPC's target, or "".
func (n *NPC) Target() string { return n.target }

// SetTarget makes an entity the NPC's target, until it dies or is gone.
func (n *NPC) SetTarget(id string) {
	if was := n.target; id != was {
		n.target = id
		n.zone.npcs.retarget(n, was)
		n.Touch()
	}
}

// Attackers returns how many NPCs have an entity as their target.
func (n *NPC) Attackers(id string) int { return n.zone.npcs.attackers[id] }
