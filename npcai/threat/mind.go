package threat

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// The states, as the query "npcs" lists them.
const (
	WakingUp      = "WAKING_UP"
	Idle          = "IDLE"
	Fighting      = "AGGRO"
	ReturnToSpawn = "RETURN_TO_SPAWN"
	Patrolling    = "PATROLLING"
	Roaming       = "ROAMING"
	Passive       = "PASSIVE"
)

// A mind is one NPC's state machine. The zone keeps its threat list and target.
type mind struct {
	rules *rules

	Phase string `json:"state"`
	// Pacified is set by the game's npc.passive.
	Pacified bool `json:"pacified,omitempty"`

	// These are embedded, so that their fields are saved beside the mind's own.
	fighting
	walking
	casting

	Pet orders `json:"pet,omitzero"`
}

var _ npcai.Weigher = (*mind)(nil)

func (m *mind) State() string { return m.Phase }

// enter is the only way to change state.
func (m *mind) enter(n *npcai.NPC, phase string) {
	if phase == m.Phase {
		return
	}
	if m.Phase == Fighting {
		n.Calm()
		m.fighting, m.Settled, m.Pet.Target = fighting{}, false, ""
	}
	m.Phase, m.RoamTo, m.Pause = phase, nil, 0
	n.Touch()
}

// standDown ends whatever the NPC was doing, and leaves it idle or passive.
func (m *mind) standDown(n *npcai.NPC) {
	if m.Pacified || m.Pet.Released || m.Pet.Stance == stancePassive {
		m.enter(n, Passive)
	} else {
		m.enter(n, Idle)
	}
}

func (m *mind) Think(n *npcai.NPC) time.Duration {
	if m.rules.isPet() {
		m.watchMaster(n)
	}
	switch {
	case m.Phase == Fighting:
	case m.rules.isPet():
		m.thinkAsPet(n)
	case m.Phase == Passive:
		n.Stop()
	case m.rules.flees():
		m.rules.flee(n)
	default:
		m.thinkAtPeace(n)
	}
	// Prey that was noticed just now is attacked in the same think.
	if m.Phase == Fighting {
		m.fight(n)
	}
	return m.rules.interval
}

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	switch e.Name {
	case npcai.Spawned:
		m.wakeUp(n)
	case npcai.Attacked:
		m.attacked(n, e)
	case npcai.Healed:
		if e.Target == n.Target() {
			m.addThreat(n, e.Source, e.Amount*int64(m.rules.List.HealPercent)/100)
		}
	case npcai.Provoked:
		if e.Amount >= 0 || listed(n, e.Source) {
			m.addThreat(n, e.Source, e.Amount)
		}
	case callEvent:
		m.answerCall(n, e.Source)
	case npcai.Died, npcai.Gone:
		m.lost(n, e)
	case npcai.Arrived, npcai.MoveFailed:
		m.moveEnded(n, e.Name == npcai.Arrived)
	case npcai.CastInterrupted:
		m.interrupted(n)
	case npcai.PetOrder:
		m.obey(n, e.Data)
	case npcai.Passive:
		m.pacify(n, e.Data.Is("on", events.Bool(true)))
	case npcai.Resumed:
		m.resume(n)
	}
}

func (m *mind) wakeUp(n *npcai.NPC) {
	m.enter(n, Idle)
	target := n.Spawn().Target
	switch m.rules.Service.Lord {
	case Nobody:
		m.addThreat(n, target, 1)
	case Master:
		if master := n.Entity(m.rules.lord(n)); target == "" && m.rules.Service.OneTarget && master != nil && master.NPC() != nil {
			target = master.NPC().Target()
		}
		m.orderAttack(n, target)
	case Caster: // The spawn's target was meant for the NPC's own brain.
	}
}

func (m *mind) lost(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Target == n.Name():
		if r := m.rules.Respawn; e.Name == npcai.Died && r.Delay > 0 {
			n.RespawnAfter(between(n, r.Delay-r.Variance, r.Delay+r.Variance))
		}
		return
	case m.rules.isPet() && e.Target == m.rules.lord(n):
		m.release(n)
	}
	n.Wake()
}

func (m *mind) pacify(n *npcai.NPC, on bool) {
	if on != m.Pacified {
		m.Pacified = on
		m.standDown(n)
		n.Touch()
		n.Wake()
	}
}

// resume follows a pushed brain, a claim or an outage, whose time does not count against the NPC's patience.
func (m *mind) resume(n *npcai.NPC) {
	m.Settled = false
	if m.Phase == Fighting {
		m.Fought = n.Now()
	}
	n.Touch()
}

func between(n *npcai.NPC, least, most time.Duration) time.Duration {
	return least + time.Duration(n.Rand().Int64N(int64(most-least)+1))
}
