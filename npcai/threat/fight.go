package threat

import (
	"cmp"
	"math"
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
	if m.Phase == Passive || m.Phase == Evading || m.rules.flees() ||
		m.rules.isPet() && m.rules.Service.OneTarget && id != m.Pet.Target || !m.rules.mayFight(n, id) {
		return false
	}
	if m.inFight() {
		n.AddThreat(id, amount)
	} else {
		// The threat is listed first, so that an Enter hook sees who began the fight.
		m.refuseNestedChange(n, Fighting)
		n.AddThreat(id, amount)
		m.enter(n, Fighting, "it took threat")
	}
	m.Fought = n.Now()
	n.Wake()
	return true
}

func (m *mind) attacked(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Source == n.Name():
		if m.inFight() {
			m.landedBlow(n, e.Target)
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

func (m *mind) healed(n *npcai.NPC, e npcai.Event) {
	amount := e.Amount * int64(m.rules.List.HealPercent) / 100
	switch split := m.rules.List.SplitHeals; {
	case split && listed(n, e.Target):
		m.addThreat(n, e.Source, amount/int64(n.Engaged(e.Target)))
	case !split && e.Target == n.Target():
		m.addThreat(n, e.Source, amount)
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

// outOfPatience counts the fighting of its squad too, or a member who hangs back would end the fight for all.
func (m *mind) outOfPatience(n *npcai.NPC) bool {
	recent := func(fought time.Duration) bool { return n.Now()-fought < m.rules.List.Patience }
	return !recent(m.Fought) && !slices.ContainsFunc(n.Members(), func(member *npcai.NPC) bool {
		mob, ours := Of(member)
		return ours && mob.InFight() && recent(mob.mind.Fought)
	})
}

func (m *mind) fight(n *npcai.NPC) {
	// An order stands however long the chase, if there is something to chase.
	if m.outOfPatience(n) && n.Entity(m.Pet.Target) == nil {
		m.endFight(n, "its patience ran out")
		return
	}
	target, reason := m.chooseTarget(n)
	if target != n.Target() {
		record(n, "target", cmp.Or(target, "nobody"), reason)
	}
	if n.SetTarget(target); target == "" {
		n.Stop()
		return
	}
	if !m.Called && m.rules.callFriends(n, target) {
		m.Called = true
		n.Touch()
	}
	n.SetBody(m.rules.Crowd.attack(target, n.Attackers(target)))
	if !m.castDefensive(n, m.rules) {
		m.castOffensive(n, m.rules, n.Entity(target))
	}
}

// callFriends reports whether the NPC is one that calls.
func (r *rules) callFriends(n *npcai.NPC, target string) bool {
	body := n.Body()
	if r.Friends.CallRange == 0 || body.Group == "" || body.Master != "" {
		return false
	}
	for _, e := range n.Near(r.Friends.CallRange, npcai.Others) {
		if friend := e.NPC(); friend != nil && e.Group == body.Group && e.Master == "" {
			if _, ours := Of(friend); ours {
				n.Tell(friend, npcai.Event{Name: callEvent, Source: target, Target: e.ID})
			}
		}
	}
	return true
}

func (m *mind) answerCall(n *npcai.NPC, target string) {
	if m.rules.Friends.Comes && !m.inFight() && !m.inGrace(n) && m.addThreat(n, target, 1) {
		m.Called = true
	}
}

// effective returns what a base threat weighs at a distance.
func (l List) effective(base int64, distance float64) int64 {
	past := math.Trunc(distance) - l.FullWithin
	if past <= 0 {
		return base
	}
	return int64(math.Ceil(float64(base) * math.Exp(math.Log(1.0/3)/l.ThirdEvery*past)))
}

// split shares the threat of a pet's damage between its master and itself.
func (l List) split(damage int64) (master, pet int64) {
	master = damage * int64(l.MasterPercent) / 100
	return master, damage - master
}

// HighestGrey returns the highest level of mob that is grey to a player, or -1 if
// none is.
func HighestGrey(playerLevel int) int {
	switch {
	case playerLevel <= 2:
		return -1
	case playerLevel <= 12:
		return min(playerLevel-3, 6)
	case playerLevel <= 22:
		return min(playerLevel-6, 13)
	case playerLevel <= 40:
		return min(playerLevel-9, 25)
	default:
		return playerLevel - 15
	}
}
