package threat

import (
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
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

// Crowd says what being outnumbered costs a defender. The game decides each hit, and is
// sent these numbers with the attack intent.
type Crowd struct {
	// Each attacker after the first takes the fraction EvadeLoss off the chance to
	// evade, and MissLoss itself off the chance to be missed: 0.03 and 0.03.
	EvadeLoss, MissLoss float64
}

// Evade returns what is left of a chance to evade.
func (c Crowd) Evade(chance float64, attackers int) float64 {
	return chance * max(0, 1-c.EvadeLoss*extra(attackers))
}

// Parry returns what is left of a chance to parry, which is shared among each two
// attackers.
func (Crowd) Parry(chance float64, attackers int) float64 {
	return chance / float64(max(1, (attackers+1)/2))
}

// Miss returns what is left of an attacker's chance to miss.
func (c Crowd) Miss(chance float64, attackers int) float64 {
	return max(0, chance-c.MissLoss*extra(attackers))
}

func extra(attackers int) float64 { return float64(max(0, attackers-1)) }

// attack returns the intent to attack in a crowd. It holds nothing that changes more often than the number of
// attackers, since a standing intent is sent again with each change.
func (c Crowd) attack(target string, attackers int) npcai.Intent {
	intent := npcai.Attack(target)
	if attackers > 1 {
		// A Value's text is canonical, so the intent is still equal to itself after a restore.
		intent.With = events.Body(events.Map(map[string]events.Value{
			"attackers":      events.Int(int64(attackers)),
			"evade_factor":   rounded(c.Evade(1, attackers)),
			"parry_factor":   rounded(c.Parry(1, attackers)),
			"miss_reduction": rounded(1 - c.Miss(1, attackers)),
		}).String())
	}
	return intent
}

func rounded(f float64) events.Value { return events.Float(math.Round(f*1e6) / 1e6) }
