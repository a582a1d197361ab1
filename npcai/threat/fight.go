package threat

import (
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// callEvent asks a friend to attack its Source.
const callEvent = "threat.call"

func listed(n *npcai.NPC, id string) bool {
	return slices.ContainsFunc(n.Threats(), func(t npcai.Threat) bool { return t.ID == id })
}

// anger is the only way onto the list. It reports whether the threat was taken.
func (m *mind) anger(n *npcai.NPC, id string, amount int64) bool {
	if m.Phase == Passive || m.flees() || m.isPet() && m.rules.Service.OneTarget && id != m.Pet.Target || !m.mayFight(n, id) {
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
	case e.Target == n.Name(), m.isPet() && e.Target == m.lord(n):
		damage := max(1, e.Amount)
		if attacker := n.Entity(e.Source); attacker != nil && attacker.Master != "" {
			var share int64
			share, damage = m.rules.List.split(damage)
			m.anger(n, attacker.Master, share)
		}
		m.anger(n, e.Source, damage)
	}
}

// Effective counts an entity that has not been sensed yet as near.
func (m *mind) Effective(n *npcai.NPC, t npcai.Threat) int64 {
	if e := n.Entity(t.ID); e != nil {
		return m.rules.List.effective(t.Base, n.Distance(e))
	}
	return t.Base
}

func (m *mind) fight(n *npcai.NPC) {
	m.prune(n)
	// An order stands however long the chase, if there is something to chase.
	bored := n.Now()-m.Fought >= m.rules.List.Patience && n.Entity(m.Pet.Target) == nil
	if bored || len(n.Threats()) == 0 {
		m.standDown(n)
		if n.Stop(); m.isPet() {
			m.heel(n)
		}
		return
	}
	target := m.mostWanted(n)
	if n.SetTarget(target); target == "" {
		n.Stop()
		return
	}
	m.callFriends(n, target)
	n.SetBody(m.rules.Crowd.attack(target, n.Attackers(target)))
	if !m.castDefensive(n) {
		m.castOffensive(n, n.Entity(target))
	}
}

func (m *mind) prune(n *npcai.NPC) {
	for i := len(n.Threats()) - 1; i >= 0; i-- {
		id := n.Threats()[i].ID
		if e := n.Entity(id); !m.mayFight(n, id) || e != nil && n.Distance(e) > m.rules.List.Range {
			n.DropThreat(id)
		}
	}
	if m.Pet.Target != "" && !listed(n, m.Pet.Target) {
		m.Pet.Target = ""
		n.Touch()
	}
}

// mostWanted returns "" if only shades are listed. The list is in order of id, so the
// lowest takes a tie that the current target has no part in.
func (m *mind) mostWanted(n *npcai.NPC) (id string) {
	most := int64(-1)
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e != nil && e.Shade {
			continue
		}
		if t.ID == m.Pet.Target {
			return t.ID
		}
		if weight := m.Effective(n, t); weight > most || weight == most && t.ID == n.Target() {
			id, most = t.ID, weight
		}
	}
	return id
}

func (m *mind) callFriends(n *npcai.NPC, target string) {
	body := n.Body()
	if m.Called || m.rules.Friends.CallRange == 0 || body.Group == "" || body.Master != "" {
		return
	}
	m.Called = true
	n.Touch()
	for _, e := range n.Near(m.rules.Friends.CallRange, npcai.Others) {
		if friend := e.NPC(); friend != nil && e.Group == body.Group && e.Master == "" {
			if _, ours := friend.Mind().(*mind); ours {
				n.Tell(friend, npcai.Event{Name: callEvent, Source: target, Target: e.ID})
			}
		}
	}
}

func (m *mind) answerCall(n *npcai.NPC, target string) {
	if m.rules.Friends.Comes && m.Phase != Fighting && m.anger(n, target, 1) {
		m.Called = true
	}
}
