package threat

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A mind is one NPC's state machine. The zone keeps its threat list and target.
type mind struct {
	rules *rules

	Phase string `json:"state"`
	// Pacified is set by the game's npc.passive.
	Pacified bool `json:"pacified,omitempty"`
	// changing is set while an Enter or a Leave hook runs.
	changing bool

	// These are embedded, so that their fields are saved beside the mind's own.
	fighting
	walking
	casting

	Pet   orders `json:"pet,omitzero"`
	Notes *notes `json:"notes,omitempty"`
}

var _ npcai.Weigher = (*mind)(nil)

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	m.leaveRemovedState(n)
	if !e.Custom || e.Name == callEvent { // A game may call a mob for help with npc.event.
		m.handleByDefault(n, e)
	}
	if hook := m.rules.Hooks.OnEvent; hook != nil {
		hook(Mob{n, m}, e)
	}
}

func (m *mind) handleByDefault(n *npcai.NPC, e npcai.Event) {
	switch e.Name {
	case npcai.Spawned:
		m.wakeUp(n)
	case npcai.Attacked:
		m.attacked(n, e)
	case npcai.Healed:
		m.healed(n, e)
	case npcai.Provoked:
		if e.Amount >= 0 || listed(n, e.Source) {
			m.addThreat(n, e.Source, e.Amount)
		}
	case npcai.Taunted:
		m.taunt(n, e.Source, time.Duration(e.Amount))
	case npcai.Wiped:
		m.wipe(n, e.Source)
	case npcai.Evade:
		m.giveUp(n, "it was told to")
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
		m.resume(n, time.Duration(e.Amount))
	}
}

func (m *mind) wakeUp(n *npcai.NPC) {
	if grace := m.rules.Aggro.Grace; grace > 0 {
		m.note(n).Grace = n.Now() + grace
	}
	m.enter(n, Idle, "it has spawned")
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
	case m.inFight() && len(n.Threats()) == 0 && m.rules.leashed(n):
		// This cannot wait for a think, since a mob with no threats and no player near falls asleep.
		m.giveUp(n, "nobody is left to fight")
	}
	n.Wake()
}

func (m *mind) pacify(n *npcai.NPC, on bool) {
	if on != m.Pacified {
		// An evade runs to its end, or the heal would be lost.
		if m.Pacified = on; m.Phase != Evading {
			m.standDown(n, "the game sent npc.passive")
		}
		n.Touch()
		n.Wake()
	}
}

// resume follows a pushed brain, a claim or an outage, whose time does not count against the NPC's patience.
// Only what was lost to an outage is given back to Leash.Time, since players can push one brain after another.
func (m *mind) resume(n *npcai.NPC, lost time.Duration) {
	m.Settled = false
	if n.Touch(); !m.inFight() {
		return
	}
	if m.Fought = n.Now(); m.Notes != nil {
		m.Notes.StuckUntil = 0
		if until := &m.Notes.AwayUntil; *until != 0 {
			*until = min(*until+lost, n.Now()+m.rules.Leash.Time)
		}
	}
	// One push may follow another with no think between them.
	if reason := m.leashBroken(n); reason != "" {
		m.giveUp(n, reason)
	}
}

func between(n *npcai.NPC, least, most time.Duration) time.Duration {
	return least + time.Duration(n.Rand().Int64N(int64(most-least)+1))
}
