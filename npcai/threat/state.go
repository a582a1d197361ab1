package threat

import (
	"fmt"
	"time"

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
	Evading       = "EVADING"
	Fleeing       = "FLEEING"
	Travelling    = "TRAVELLING"
)

// maxStatesPerThink ends a think whose hooks keep sending the mob from state to state.
const maxStatesPerThink = 8

func (m *mind) State() string { return m.Phase }

func (m *mind) inFight() bool { return m.rules.fightsIn(m.Phase) }

// enter is the only way to change state.
func (m *mind) enter(n *npcai.NPC, state, reason string) {
	if state == m.Phase {
		return
	}
	m.refuseNestedChange(n, state)
	// This comes first, so that the record has the threats of a fight that is ending.
	if d := n.Decided("state", state); d != nil {
		d.Reason = reason
	}
	// One that has only run out of foes does not end the fight for a squad that still has some.
	if state == Evading && len(n.Threats()) > 0 {
		n.EvadeSquad()
	}
	m.runAtChange(n, m.rules.States[m.Phase].Leave)
	switch {
	case m.rules.fightsIn(state):
		m.Fought = n.Now()
	case m.inFight():
		m.forgetFight(n)
	}
	m.Phase, m.RoamTo, m.Pause = state, nil, 0
	if m.Notes != nil {
		m.Notes.stateNotes = stateNotes{}
	}
	if len(m.rules.States) > 0 {
		m.note(n).Entered = new(n.Now())
	}
	switch state {
	case Evading:
		m.beginEvade(n)
	case Fleeing:
		m.beginRetreat(n)
	}
	n.Touch()
	m.runAtChange(n, m.rules.States[state].Enter)
}

func (m *mind) refuseNestedChange(n *npcai.NPC, state string) {
	if m.changing {
		n.Scope().Abort(fmt.Errorf("enter state %s: Enter and Leave cannot change the state, so do it in Think", state))
	}
}

// record keeps a decision that may repeat the last of its kind, for the query "npc.why".
func record(n *npcai.NPC, kind, choice, reason string) {
	if d := n.Acted(kind, choice); d != nil {
		d.Reason = reason
	}
}

func (m *mind) forgetFight(n *npcai.NPC) {
	n.Calm()
	m.fighting, m.Settled, m.Pet.Target = fighting{}, false, ""
	if m.Notes != nil {
		m.Notes.fightNotes = fightNotes{}
	}
}

// standDown ends whatever the NPC was doing, and leaves it idle or passive.
func (m *mind) standDown(n *npcai.NPC, reason string) {
	if m.Pacified || m.Pet.Released || m.Pet.Stance == stancePassive {
		m.enter(n, Passive, reason)
	} else {
		m.enter(n, Idle, reason)
	}
}

// leaveRemovedState moves on a mind that was saved in a state which a patch has removed, or has changed to
// one at peace. A fight goes on.
func (m *mind) leaveRemovedState(n *npcai.NPC) {
	if isBuiltIn(m.Phase) || m.inFight() {
		return
	}
	const reason = "a patch changed its state"
	switch {
	case m.Fought != 0 || len(n.Threats()) > 0:
		m.enter(n, Fighting, reason)
	case !m.rules.isOwn(m.Phase):
		m.standDown(n, reason)
	}
}

func (m *mind) Think(n *npcai.NPC) time.Duration {
	m.leaveRemovedState(n)
	if m.rules.isPet() {
		m.watchMaster(n)
	}
	for range maxStatesPerThink {
		was := m.Phase
		if m.enforceLimits(n); m.Phase == was {
			m.thinkInState(n)
		}
		// A built-in state at peace waits for the next think. Any other acts in this one, so
		// that prey is attacked as soon as it is noticed.
		if m.Phase == was || !m.inFight() && m.Phase != Evading && isBuiltIn(m.Phase) && !m.hasThinkHook() {
			break
		}
	}
	n.Decided("state", m.Phase) // Recording may have begun since the last change.
	return m.rules.interval
}

// enforceLimits ends a fight or an evade that is over. It runs before any hook, so that none can defeat a leash.
func (m *mind) enforceLimits(n *npcai.NPC) {
	switch {
	case m.Phase == Evading:
		m.endEvadeIfDue(n)
	case m.inFight():
		if reason := m.leashBroken(n); reason != "" {
			m.giveUp(n, reason)
		} else if m.pruneThreats(n); len(n.Threats()) == 0 {
			m.endFight(n, "nobody is left to fight")
		} else if m.Phase == Fighting && m.shouldRetreat(n) {
			m.enter(n, Fleeing, "its health is low")
		}
	}
}

func (m *mind) hasThinkHook() bool { return m.rules.States[m.Phase].Think != nil }

func (m *mind) thinkInState(n *npcai.NPC) {
	if think := m.rules.States[m.Phase].Think; think != nil {
		think(Mob{n, m})
	} else {
		m.thinkByDefault(n)
	}
}

func (m *mind) thinkByDefault(n *npcai.NPC) {
	switch {
	case m.Phase == Evading:
		m.walkHome(n)
	case m.Phase == Fleeing:
		m.retreat(n)
	case m.inFight():
		m.fight(n)
	case m.rules.isPet():
		m.thinkAsPet(n)
	case m.Phase == Passive:
		n.Stop()
	case m.rules.flees():
		m.rules.flee(n)
	case m.rules.isOwn(m.Phase):
		if !m.scan(n) {
			n.Stop()
		}
	default:
		m.thinkAtPeace(n)
	}
}
