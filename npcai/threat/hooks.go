package threat

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// Hooks change a brain's decisions. Each may be nil. A hook must depend only on its arguments, and keeps what
// it must remember in an [npcai.Var].
type Hooks struct {
	// ChooseTarget is given the brain's own choice, and returns that, another entry of the
	// threat list, or "" to attack nobody for now.
	ChooseTarget func(n *npcai.NPC, usual string) string
	// MayAttack decides who may be on the threat list, given the answer of the zone's rules.
	// It is not asked about the dead, the unattackable, or the one whom the NPC serves.
	MayAttack func(n *npcai.NPC, e *npcai.Entity, usual bool) bool
	// OnEvent is given each event, after the brain has handled it.
	OnEvent func(m Mob, e npcai.Event)
}

// A State adds to a built-in state, or defines one of the studio's own. Each function may be nil.
type State struct {
	// Enter and Leave are called at a change of state, and cannot make another. A restore calls neither.
	Enter, Leave func(m Mob)
	// Think replaces the state's think, which [Mob.Default] runs.
	Think func(m Mob)
	// Fights makes a state of the studio's own a part of a fight: it keeps the threat list, and
	// lasts through hits. Any other is at peace, and threat ends it.
	Fights bool
}

// A Mob is an NPC together with its threat brain. Like the NPC, it is valid only during the call that
// was given it.
type Mob struct {
	*npcai.NPC
	mind *mind
}

// Of returns an NPC as a Mob, if a threat brain is in charge of it. It also finds one inside a mind of another
// style that has the method Unwrap() npcai.Mind.
func Of(n *npcai.NPC) (Mob, bool) {
	inner := n.Mind()
	if outer, wraps := inner.(interface{ Unwrap() npcai.Mind }); wraps {
		inner = outer.Unwrap()
	}
	m, ok := inner.(*mind)
	return Mob{n, m}, ok
}

// State returns the name of the mob's state.
func (m Mob) State() string { return m.mind.Phase }

// Since returns how long the mob has been in its state. Only a brain that has States keeps that time, and any
// other returns zero.
func (m Mob) Since() time.Duration {
	if entered := m.mind.notes().Entered; entered != nil {
		return m.Now() - *entered
	}
	return 0
}

// InFight reports whether its state is [Fighting], [Fleeing] or one of the studio's own that Fights.
func (m Mob) InFight() bool { return m.mind.inFight() }

// Default runs the built-in think of the mob's state. In a state of the studio's own, that is to fight if the
// state Fights, and otherwise to stand and look for prey.
func (m Mob) Default() { m.mind.thinkByDefault(m.NPC) }

// Enter changes to [Idle], [Fighting], [Fleeing] or a state of the studio's own. Any other name is a fault.
// It does nothing while the mob is evading or passive.
func (m Mob) Enter(state string) {
	const reason = "a hook asked"
	switch {
	case state != Idle && state != Fighting && state != Fleeing && !m.mind.rules.isOwn(state):
		m.Scope().Abort(fmt.Errorf("enter state %.64q: want %s, %s, %s or one of the brain's own", state, Idle, Fighting, Fleeing))
	case m.State() != Evading && m.State() != Passive:
		m.mind.enter(m.NPC, state, reason)
		m.Wake()
	}
}

// AddThreat adds threat as a hit does, and so begins a fight. It reports whether the mob took it.
func (m Mob) AddThreat(id string, amount int64) bool { return m.mind.addThreat(m.NPC, id, amount) }

// Taunt raises an entity's threat to the highest on the list, and makes it the target for a time.
func (m Mob) Taunt(id string, d time.Duration) { m.mind.taunt(m.NPC, id, d) }

// Wipe sets all threat to zero and ends a taunt. The fight goes on.
func (m Mob) Wipe() { m.mind.wipe(m.NPC, "") }

// Evade gives up the fight and goes home to be healed, whether or not the brain has a [Leash]. A mob that
// serves another, that a quest holds or whose brain is pushed only stops fighting.
func (m Mob) Evade() { m.mind.giveUp(m.NPC, "a hook asked") }

// runAtChange calls an Enter or a Leave hook. A fault in it is reported and the change goes ahead, so that
// no hook can hold a mob in a state.
func (m *mind) runAtChange(n *npcai.NPC, hook func(Mob)) {
	if hook == nil {
		return
	}
	m.changing = true
	err := n.Try(func() error { hook(Mob{n, m}); return nil })
	if m.changing = false; err != nil {
		n.Scope().Report(fmt.Errorf("npc %q with brain %s, in a hook of state %s: %w", n.Name(), m.rules.Name, m.Phase, err))
	}
}

var builtInStates = []string{WakingUp, Idle, Fighting, ReturnToSpawn, Patrolling, Roaming, Passive, Evading, Fleeing, Travelling}

func isBuiltIn(state string) bool { return slices.Contains(builtInStates, state) }

func (r *rules) isOwn(state string) bool {
	_, defined := r.States[state]
	return defined && !isBuiltIn(state)
}

func (r *rules) fightsIn(state string) bool {
	return state == Fighting || state == Fleeing || r.States[state].Fights
}
