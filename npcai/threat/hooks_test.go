package threat_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

type states = map[string]threat.State

// withStates lets npc.event name the state to enter.
func withStates(s states) []nodes.Definition {
	return mob(func(b *threat.Brain) {
		b.States = s
		b.Hooks.OnEvent = func(m threat.Mob, e npcai.Event) {
			if e.Name == "enter" {
				m.Enter(e.Data.Get("state").Text())
			}
		}
	})
}

func (w world) enter(state string) {
	w.t.Helper()
	w.Send("npc.event", data{"npc": "n", "name": "enter", "data": data{"state": state}})
}

func stand(m threat.Mob) { m.Stop() }

// announce makes hooks that show as intents.
func announce(name string) threat.State {
	say := func(what string) func(threat.Mob) {
		return func(m threat.Mob) { m.Do(npcai.Intent{Do: what + " " + name}) }
	}
	return threat.State{Enter: say("enter"), Leave: say("leave"), Think: func(m threat.Mob) { say("think")(m); m.Default() }}
}

func TestHooksOfBuiltInStates(t *testing.T) {
	w := newFight(t, withStates(states{threat.Fighting: announce("fight"), threat.Evading: announce("evade"), threat.Idle: announce("idle")}))
	w.drag(at(3000, 0))
	w.did("n", "leave fight", "enter evade", "think evade", "move [0,0,0]")
	w.Arrive("n", at(0, 0))
	w.did("n", "leave evade", "enter idle")
	w.hit("b", "n", 1)
	w.did("n", "leave idle", "enter fight", "think fight", "attack b")
	w.Crash()
	w.did("n", "attack b")
}

func TestAHookReplacesAStateAtPeaceFromItsFirstThink(t *testing.T) {
	w := newFight(t, withStates(states{threat.Patrolling: {Think: stand}}))
	w.Spawn("n", "mob", at(0, 0), data{"path": []npcai.Vec{at(100, 0), at(200, 0)}})
	w.Advance(3 * second)
	w.is("n", threat.Patrolling, "")
	w.did("n")
}

func TestOwnStates(t *testing.T) {
	w := newFight(t, withStates(states{"ASLEEP": {Think: stand}, "STUNNED": {Fights: true, Think: func(m threat.Mob) {
		if m.Stop(); m.Since() >= 3*second {
			m.Enter(threat.Fighting)
		}
	}}}))
	w.enter("STUNNED")
	w.Advance(2 * second)
	w.hit("b", "n", 500)
	w.Crash()
	w.is("n", "STUNNED", "a")
	w.Advance(2 * second)
	w.is("n", threat.Fighting, "b")

	w.enter("ASLEEP")
	w.Advance(2 * second)
	w.is("n", "ASLEEP", "")
	w.lists("n", nil)
	w.hit("a", "n", 1)
	w.is("n", threat.Fighting, "a")

	w.enter("STUNNED")
	w.drag(at(3000, 0))
	w.enter("STUNNED")
	w.is("n", threat.Evading, "")
}

func TestAPatchChangesAState(t *testing.T) {
	fights, rests := states{"OWN": {Think: stand, Fights: true}}, states{"OWN": {Think: stand}}
	for name, c := range map[string]struct {
		before, after states
		state, target string
	}{
		"one in a fight is removed":    {fights, nil, threat.Fighting, "a"},
		"one at peace is removed":      {rests, nil, threat.Idle, ""},
		"one in a fight is made quiet": {fights, rests, threat.Fighting, "a"},
		"one at peace is made a fight": {rests, fights, threat.Idle, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFight(t, withStates(c.before))
			w.enter("OWN")
			w.Patch(withStates(c.after))
			w.Advance(2 * second)
			w.is("n", c.state, c.target)
		})
	}
}

func TestChooseTargetAndMayAttack(t *testing.T) {
	w := newFight(t, mob(func(b *threat.Brain) {
		b.Hooks.ChooseTarget = func(n *npcai.NPC, usual string) string {
			if n.Body().Health < 1 {
				return n.Threats()[len(n.Threats())-1].ID
			}
			return usual
		}
		b.Hooks.MayAttack = func(_ *npcai.NPC, e *npcai.Entity, usual bool) bool {
			return e.Group == "traitors" || usual && !e.Mounted
		}
	}))
	w.Sense("n", data{"faction": "red"})
	w.Player("kin", at(9, 0), data{"faction": "red"})
	w.Player("traitor", at(9, 0), data{"faction": "red", "group": "traitors"})
	w.Sense("b", data{"mounted": true})
	for _, id := range []string{"kin", "traitor", "b"} {
		w.hit(id, "n", 1)
	}
	w.lists("n", map[string]int64{"a": 100, "traitor": 1})
	w.is("n", threat.Fighting, "a")
	w.Sense("n", data{"health": 0.5})
	w.Advance(2 * second)
	w.is("n", threat.Fighting, "traitor")
	w.Sense("traitor", data{"attackable": false})
	w.Advance(2 * second)
	w.lists("n", map[string]int64{"a": 100})
}

func TestAFaultyHookIsReportedAndCannotDefeatTheLeash(t *testing.T) {
	fail := func(threat.Mob) { panic("oops") }
	for want, definitions := range map[string][]nodes.Definition{
		"in a hook of state AGGRO": withStates(states{threat.Fighting: {Leave: fail}}),
		"oops":                     withStates(states{threat.Fighting: {Think: fail}}),
		"cannot change the state":  withStates(states{threat.Fighting: {Enter: func(m threat.Mob) { m.Enter(threat.Idle) }}}),
		`enter state "TYPO"`:       withStates(states{threat.Fighting: {Think: func(m threat.Mob) { m.Enter("TYPO") }}}),
		"not on the threat list": mob(func(b *threat.Brain) {
			b.Hooks.ChooseTarget = func(*npcai.NPC, string) string { return "stranger" }
		}),
	} {
		w := newFight(t, definitions, npctest.AllowFaults(), npctest.WithoutRestarts())
		w.drag(at(3000, 0))
		w.is("n", threat.Evading, "")
		assert.ErrorContains(t, errors.Join(w.Faults()...), want)
	}
}

func TestAnEnterHookAtPeaceCannotLeaveThreatBehind(t *testing.T) {
	w := newFight(t, withStates(states{"ASLEEP": {Think: stand, Enter: func(m threat.Mob) { m.AddThreat("b", 1) }}}), npctest.AllowFaults())
	w.enter("ASLEEP")
	w.lists("n", nil)
	assert.ErrorContains(t, errors.Join(w.Faults()...), "cannot change the state")
}

func TestStatesThatLeadToEachOtherEndTheThink(t *testing.T) {
	thinks := 0
	to := func(state string) threat.State {
		return threat.State{Think: func(m threat.Mob) { thinks++; m.Enter(state) }}
	}
	w := newFight(t, withStates(states{"PING": to("PONG"), "PONG": to("PING")}), npctest.WithoutRestarts())
	w.enter("PING")
	assert.Equal(t, 8, thinks)
}
