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
	// Pacified is the game's npc.passive.
	Pacified bool `json:"pacified,omitempty"`

	// Fought is when the fight last saw a blow or new threat.
	Fought time.Duration `json:"fought,omitempty"`
	// Called says that it has called its friends to this fight, or was called to it.
	Called bool `json:"called,omitempty"`

	// Settled says that the game has ended its walk home. It is believed over the
	// body's position, which may lag.
	Settled  bool `json:"settled,omitempty"`
	Waypoint int  `json:"waypoint,omitempty"`
	// Stroll is where it is roaming to, and Pause when it next sets out. A crash may
	// lose both, since any other stroll would do as well.
	Stroll *npcai.Vec    `json:"stroll,omitempty"`
	Pause  time.Duration `json:"pause,omitempty"`

	// Ready is when each spell's cooldown ends, and Casting when the last cast does.
	Ready   map[string]time.Duration `json:"ready,omitempty"`
	Casting time.Duration            `json:"casting,omitempty"`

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
		m.Fought, m.Called, m.Settled, m.Pet.Target = 0, false, false, ""
	}
	m.Phase, m.Stroll, m.Pause = phase, nil, 0
	n.Touch()
}

// standDown ends whatever it was doing.
func (m *mind) standDown(n *npcai.NPC) {
	if m.Pacified || m.Pet.Released || m.Pet.Stance == stancePassive {
		m.enter(n, Passive)
	} else {
		m.enter(n, Idle)
	}
}

func (m *mind) isPet() bool { return m.rules.Service.Lord == Master }
func (m *mind) flees() bool { return m.rules.Flee.Range > 0 }

func (m *mind) Think(n *npcai.NPC) time.Duration {
	if m.isPet() {
		m.watchMaster(n)
	}
	switch {
	case m.Phase == Fighting:
	case m.isPet():
		m.attend(n)
	case m.Phase == Passive:
		n.Stop()
	case m.flees():
		m.flee(n)
	default:
		m.live(n)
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
			m.anger(n, e.Source, e.Amount*int64(m.rules.List.HealPercent)/100)
		}
	case npcai.Provoked:
		if e.Amount >= 0 || listed(n, e.Source) {
			m.anger(n, e.Source, e.Amount)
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
		m.anger(n, target, 1)
	case Master:
		if master := n.Entity(m.lord(n)); target == "" && m.rules.Service.OneTarget && master != nil && master.NPC() != nil {
			target = master.NPC().Target()
		}
		m.setOn(n, target)
	case Caster: // the spawn's target was for the brain underneath
	}
}

func (m *mind) lost(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Target == n.Name():
		if r := m.rules.Respawn; e.Name == npcai.Died && r.Delay > 0 {
			n.RespawnAfter(between(n, r.Delay-r.Variance, r.Delay+r.Variance))
		}
		return
	case m.isPet() && e.Target == m.lord(n):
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

// resume follows a pushed brain, an errand or an outage, whose time does not count
// against its patience.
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
