package threat

import (
	"cmp"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// These are the words of pet.order that the mind tests for. A new pet has neither a stance nor a walk, and so
// is defensive and follows.
const (
	stancePassive    = "passive"
	stanceAggressive = "aggressive"
	walkStay         = "stay"
	walkComeHere     = "comehere"
	walkGoTarget     = "gotarget"
)

// orders are what a pet has been told.
type orders struct {
	Stance string `json:"stance,omitempty"`
	// Target is the attack order. While it stands the walk state is GoTarget, and Walk
	// is what the pet goes back to.
	Target string `json:"target,omitempty"`
	Walk   string `json:"walk,omitempty"`
	// Post is where it stays or comes to. The think after the order fixes it, since a
	// zone that has just restarted does not know where anyone is.
	Post *npcai.Vec `json:"post,omitempty"`
	// Met tells a master who has gone from one who has not been sensed yet.
	Met      bool `json:"met,omitempty"`
	Released bool `json:"released,omitempty"`
}

func (m *mind) obey(n *npcai.NPC, order events.Body) {
	if !m.rules.isPet() || m.rules.Service.OneTarget || m.Pet.Released {
		return
	}
	m.Pet.Stance = cmp.Or(order.Get("stance").Text(), m.Pet.Stance)
	walk := order.Get("walk").Text()
	recalled := walk != "" && walk != walkGoTarget
	if recalled || !m.inFight() || m.Pet.Stance == stancePassive {
		m.standDown(n, "it was ordered")
	}
	if recalled {
		m.Pet.Walk, m.Pet.Post, m.Settled = walk, nil, walk == walkStay
	} else {
		m.orderAttack(n, order.Get("target").Text())
	}
	n.Touch()
	n.Wake()
}

// orderAttack gives an attack order. One that cannot be obeyed leaves the last standing.
func (m *mind) orderAttack(n *npcai.NPC, target string) {
	was := m.Pet.Target
	if m.Pet.Target = target; !m.addThreat(n, target, 1) {
		m.Pet.Target = was
	}
}

// watchMaster releases a pet whose master is dead, gone or too far off. That also covers a death or a
// departure of which only a pushed brain was told.
func (m *mind) watchMaster(n *npcai.NPC) {
	master := n.Entity(m.rules.lord(n))
	switch {
	case master == nil && !m.Pet.Met:
	case !master.Alive() || n.Distance(master) > m.rules.Service.Leash:
		m.release(n)
	default:
		m.Pet.Met = true
	}
	m.Pet.fixPost(n, master)
}

// fixPost settles where a pet that was told to stay or to come must stand.
func (o *orders) fixPost(n *npcai.NPC, master *npcai.Entity) {
	switch {
	case o.Post != nil:
	case o.Walk == walkStay:
		o.Post = new(n.Body().Pos)
		n.Touch()
	case o.Walk == walkComeHere && master != nil:
		o.Post = new(master.Pos)
		n.Touch()
	}
}

func (m *mind) release(n *npcai.NPC) {
	if !m.Pet.Released {
		m.Pet = orders{Released: true}
		m.standDown(n, "it has lost its master")
		n.Touch()
		n.Dismiss()
	}
}

// thinkAsPet is a think of a pet that is not fighting.
func (m *mind) thinkAsPet(n *npcai.NPC) {
	if m.Phase != Passive {
		if m.Pet.Stance == stanceAggressive && m.scan(n) {
			return
		}
		m.castDefensive(n, m.rules)
	}
	m.walkAsOrdered(n)
}

// walkAsOrdered sends a pet to its post, or else after its master.
func (m *mind) walkAsOrdered(n *npcai.NPC) {
	switch post, master := m.Pet.Post, m.rules.lord(n); {
	case post != nil && !m.Settled && !m.rules.near(n, *post):
		n.SetBody(npcai.Move(*post, m.rules.Walk.ReturnSpeed))
	case post != nil || master == "" || m.Pet.Released:
		n.Stop()
	default:
		n.SetBody(npcai.Follow(master, m.rules.Service.FollowDistance))
	}
}
