package threat

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// callEvent asks a friend to attack its Source.
const callEvent = "threat.call"

// fighting is what a mind remembers of the fight that it is in.
type fighting struct {
	// Fought is when the fight last saw an attack or new threat.
	Fought time.Duration `json:"fought,omitempty"`
	// Called says that the NPC has called its friends to this fight, or was called to it.
	Called bool `json:"called,omitempty"`
}

func listed(n *npcai.NPC, id string) bool {
	return slices.ContainsFunc(n.Threats(), func(t npcai.Threat) bool { return t.ID == id })
}

// addThreat is the only way onto the threat list. It reports whether the threat was accepted.
func (m *mind) addThreat(n *npcai.NPC, id string, amount int64) bool {
	if m.Phase == Passive || m.rules.flees() || m.rules.isPet() && m.rules.Service.OneTarget && id != m.Pet.Target || !m.rules.mayFight(n, id) {
		return false
	}
	m.enter(n, Fighting)
	m.Fought = n.Now()
	n.AddThreat(id, amount)
	n.Wake()
	return true
}

func (m *mind) attacked(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Source == n.Name():
		if m.Phase == Fighting {
			m.Fought = n.Now()
			n.Touch()
		}
	case e.Target == n.Name(), m.rules.isPet() && e.Target == m.rules.lord(n):
		damage := max(1, e.Amount)
		if attacker := n.Entity(e.Source); attacker != nil && attacker.Master != "" {
			var share int64
			share, damage = m.rules.List.split(damage)
			m.addThreat(n, attacker.Master, share)
		}
		m.addThreat(n, e.Source, damage)
	}
}

func (m *mind) Effective(n *npcai.NPC, t npcai.Threat) int64 { return m.rules.weigh(n, t) }

// weigh counts an entity that has not been sensed yet as near.
func (r *rules) weigh(n *npcai.NPC, t npcai.Threat) int64 {
	if e := n.Entity(t.ID); e != nil {
		return r.List.effective(t.Base, n.Distance(e))
	}
	return t.Base
}

func (m *mind) fight(n *npcai.NPC) {
	m.rules.pruneThreats(n)
	if m.Pet.Target != "" && !listed(n, m.Pet.Target) {
		m.Pet.Target = ""
		n.Touch()
	}
	// An order stands however long the chase, if there is something to chase.
	bored := n.Now()-m.Fought >= m.rules.List.Patience && n.Entity(m.Pet.Target) == nil
	if bored || len(n.Threats()) == 0 {
		m.standDown(n)
		if n.Stop(); m.rules.isPet() {
			m.walkAsOrdered(n)
		}
		return
	}
	target := m.rules.chooseTarget(n, m.Pet.Target)
	if n.SetTarget(target); target == "" {
		n.Stop()
		return
	}
	m.callFriends(n, m.rules, target)
	n.SetBody(m.rules.Crowd.attack(target, n.Attackers(target)))
	if !m.castDefensive(n, m.rules) {
		m.castOffensive(n, m.rules, n.Entity(target))
	}
}

func (r *rules) pruneThreats(n *npcai.NPC) {
	for i := len(n.Threats()) - 1; i >= 0; i-- {
		id := n.Threats()[i].ID
		if e := n.Entity(id); !r.mayFight(n, id) || e != nil && n.Distance(e) > r.List.Range {
			n.DropThreat(id)
		}
	}
}

// chooseTarget returns the target that a pet was ordered to attack, or else the greatest threat, or "" if only
// shades are listed. The current target wins a tie, and otherwise the lowest id does.
func (r *rules) chooseTarget(n *npcai.NPC, ordered string) (id string) {
	most := int64(-1)
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e != nil && e.Shade {
			continue
		}
		if t.ID == ordered {
			return t.ID
		}
		if weight := r.weigh(n, t); weight > most || weight == most && t.ID == n.Target() {
			id, most = t.ID, weight
		}
	}
	return id
}

func (f *fighting) callFriends(n *npcai.NPC, r *rules, target string) {
	body := n.Body()
	if f.Called || r.Friends.CallRange == 0 || body.Group == "" || body.Master != "" {
		return
	}
	f.Called = true
	n.Touch()
	for _, e := range n.Near(r.Friends.CallRange, npcai.Others) {
		if friend := e.NPC(); friend != nil && e.Group == body.Group && e.Master == "" {
			if _, ours := friend.Mind().(*mind); ours {
				n.Tell(friend, npcai.Event{Name: callEvent, Source: target, Target: e.ID})
			}
		}
	}
}

func (m *mind) answerCall(n *npcai.NPC, target string) {
	if m.rules.Friends.Comes && m.Phase != Fighting && m.addThreat(n, target, 1) {
		m.Called = true
	}
}
