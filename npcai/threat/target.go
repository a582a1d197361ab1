package threat

import (
	"fmt"
	"maps"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// Margins keep a mob on its target until another has clearly more threat.
type Margins struct {
	// Another must have more than Near percent of the target's threat if it is Within that
	// distance of the mob, and else more than Far percent. The default, zero, is no margin.
	Near, Far int
	Within    float64
}

// pruneThreats drops the entries that the NPC can no longer fight, and what it has noted of them.
func (m *mind) pruneThreats(n *npcai.NPC) {
	for i := len(n.Threats()) - 1; i >= 0; i-- {
		id := n.Threats()[i].ID
		if e := n.Entity(id); !m.rules.mayFight(n, id) || e != nil && (n.Distance(e) > m.rules.List.Range || m.lostToStealth(n, e)) {
			n.DropThreat(id)
		}
	}
	if m.Pet.Target != "" && !listed(n, m.Pet.Target) {
		m.Pet.Target = ""
		n.Touch()
	}
	if m.Notes != nil {
		dropped := func(id string, _ time.Duration) bool { return !listed(n, id) }
		maps.DeleteFunc(m.Notes.Blocked, dropped)
		maps.DeleteFunc(m.Notes.Hidden, dropped)
	}
}

// lostToStealth starts and stops an entry's clock of List.LoseStealthed, and reports whether it has run out.
func (m *mind) lostToStealth(n *npcai.NPC, e *npcai.Entity) bool {
	until, wasHidden := m.notes().Hidden[e.ID]
	switch hidden := m.rules.hides(e); {
	case hidden && wasHidden:
		return n.Now() >= until
	case hidden:
		setDeadline(&m.note(n).Hidden, e.ID, n.Now()+m.rules.List.LoseStealthed)
	case wasHidden:
		delete(m.note(n).Hidden, e.ID)
	}
	return false
}

func (r *rules) hides(e *npcai.Entity) bool { return e.Stealthed && r.List.LoseStealthed > 0 }

// canTarget reports whether an entry of the list can be attacked now.
func (r *rules) canTarget(n *npcai.NPC, id string) bool {
	e := n.Entity(id)
	return e == nil || !e.Shade && !r.hides(e)
}

// chooseTarget returns whom to attack, or "", and the reason.
func (m *mind) chooseTarget(n *npcai.NPC) (id, reason string) {
	id, reason = m.usualTarget(n)
	hook := m.rules.Hooks.ChooseTarget
	if hook == nil {
		return id, reason
	}
	switch chosen := hook(n, id); {
	case chosen == id:
	case chosen == "" || listed(n, chosen):
		return chosen, "a hook chose"
	default:
		n.Scope().Abort(fmt.Errorf("ChooseTarget returned %.64q, which is not on the threat list", chosen))
	}
	return id, reason
}

func (m *mind) usualTarget(n *npcai.NPC) (id, reason string) {
	r, notes := m.rules, m.notes()
	switch {
	case n.Now() < notes.TauntUntil && listed(n, notes.Taunter) && r.canTarget(n, notes.Taunter):
		return notes.Taunter, "it was taunted"
	case m.Pet.Target != "" && r.canTarget(n, m.Pet.Target):
		return m.Pet.Target, "it was ordered"
	}
	blocked := func(id string) bool { return n.Now() < notes.Blocked[id] }
	if id = r.greatestThreat(n, func(id string) bool { return r.canTarget(n, id) && !blocked(id) }); id == "" {
		id = r.greatestThreat(n, func(id string) bool { return r.canTarget(n, id) })
	}
	switch {
	case id == "":
		return "", "nobody on the list can be attacked"
	case blocked(n.Target()):
		return id, "its target cannot be reached"
	default:
		return id, "the greatest threat"
	}
}

// greatestThreat returns the heaviest of the eligible entries that beat the target by their margin, or else the
// target. The lowest id wins a tie between others.
func (r *rules) greatestThreat(n *npcai.NPC, eligible func(id string) bool) (id string) {
	held := int64(-1)
	for _, t := range n.Threats() {
		if t.ID == n.Target() && eligible(t.ID) {
			id, held = t.ID, r.weigh(n, t)
		}
	}
	most := held
	for _, t := range n.Threats() {
		if weight := r.weigh(n, t); weight > most && eligible(t.ID) && weight*100 > held*r.margin(n, t.ID) {
			id, most = t.ID, weight
		}
	}
	return id
}

// margin returns the percentage of the target's threat that an entry must pass.
func (r *rules) margin(n *npcai.NPC, id string) int64 {
	percent := r.Margins.Near
	if e := n.Entity(id); e != nil && n.Distance(e) > r.Margins.Within {
		percent = r.Margins.Far
	}
	return int64(max(percent, 100))
}

func (m *mind) taunt(n *npcai.NPC, id string, d time.Duration) {
	var own, highest int64
	for _, t := range n.Threats() {
		if highest = max(highest, t.Base); t.ID == id {
			own = t.Base
		}
	}
	if m.addThreat(n, id, max(highest, 1)-own) {
		notes := m.note(n)
		notes.Taunter, notes.TauntUntil = id, n.Now()+d
	}
}

// wipe takes one entity off the list or, given "", sets all threat to zero.
func (m *mind) wipe(n *npcai.NPC, id string) {
	if !m.inFight() {
		return
	}
	if id != "" {
		n.DropThreat(id)
	} else {
		for _, t := range n.Threats() {
			n.AddThreat(t.ID, -t.Base)
		}
	}
	if taunter := m.notes().Taunter; taunter != "" && (id == "" || id == taunter) {
		notes := m.note(n)
		notes.Taunter, notes.TauntUntil = "", 0
	}
	n.Wake()
}
