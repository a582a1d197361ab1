package boss

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

const (
	// fightInterval is the longest time between thinks in a fight, and so how late a timer can be.
	fightInterval = 250 * time.Millisecond
	// gameDelay is how long the game is given to make an add, or to heal a boss that has reset.
	gameDelay = 10 * time.Second
	// renewInterval spaces the renewals of a boss's patience, each of which is a write.
	renewInterval = time.Second
)

// A mind is a threat mind, with the trees of the fight that it is in.
type mind struct {
	def    *Def
	Threat npcai.Mind `json:"threat"`
	// Fight is nil at peace.
	Fight *fight `json:"fight,omitempty"`
	// Runs holds each tree by its phase. A run outlasts its fight, for the count that keeps the keys of rewards apart.
	Runs map[string]*run `json:"runs,omitempty"`
	// Unhealed is the health that the last fight left, until more is sensed. Otherwise it is zero.
	Unhealed float64 `json:"unhealed,omitempty"`

	// evaded says that the threat mind began to evade during the call under way.
	evaded bool
	// running is the tree that is being called.
	running *run
}

// A fight is one attempt on the boss.
type fight struct {
	Began time.Duration `json:"began"`
	// Phase is found by its name. Index stands in if a patch removes that.
	Phase string `json:"phase"`
	Index int    `json:"index,omitempty"`
	Adds  []add  `json:"adds,omitempty"`
	// Summoned counts all of the fight's adds, to give each an id of its own.
	Summoned int `json:"summoned,omitempty"`
	// RenewAt is when the boss's patience may next be renewed.
	RenewAt time.Duration `json:"renew_at,omitempty"`
}

// mindOf fails the tree or the think that calls it, unless the NPC is a boss.
func mindOf(n *npcai.NPC) *mind {
	m, ok := n.Mind().(*mind)
	if !ok {
		n.Scope().Abort(errors.New("only a boss has phases and adds"))
	}
	return m
}

func (m *mind) State() string {
	if m.Fight != nil {
		return m.Fight.Phase
	}
	return m.Threat.State()
}

// Unwrap lets [threat.Of], and so calls for help, find the threat mind.
func (m *mind) Unwrap() npcai.Mind { return m.Threat }

// Effective implements [npcai.Weigher].
func (m *mind) Effective(n *npcai.NPC, t npcai.Threat) int64 {
	return m.Threat.(npcai.Weigher).Effective(n, t)
}

// Evading implements [npcai.Evader].
func (m *mind) Evading() bool { return m.Threat.(npcai.Evader).Evading() }

// Requesting implements [npcai.Requester].
func (m *mind) Requesting() bool { return m.Fight != nil }

// Think runs the trees after the threat mind, so that a leaf which moves the body overrides the chase.
func (m *mind) Think(n *npcai.NPC) time.Duration {
	m.followPatch(n)
	if m.Unhealed != 0 && n.Body().Health > m.Unhealed {
		m.Unhealed = 0
		n.Touch()
	}
	delay := m.Threat.Think(n)
	if m.resetIfOver(n); !inFight(n) {
		return delay
	}
	chase := n.BodyIntent()
	if m.Fight == nil {
		m.Fight = &fight{Began: n.Now()}
		m.enterPhase(n, 0)
		m.advance(n)
		m.begin(n, throughout)
	} else {
		if m.Fight.watchAdds(n); !m.advance(n) {
			m.update(n, m.Fight.Phase)
		}
		m.update(n, throughout)
	}
	if n.BodyIntent() != chase {
		m.Fight.renewPatience(n)
	}
	return min(delay, fightInterval)
}

// renewPatience follows a think in which a tree overrode the chase. The boss lands no blows then, and its
// foes may be busy with adds, which the threat mind would take for a fight that has died down.
func (f *fight) renewPatience(n *npcai.NPC) {
	if n.Now() >= f.RenewAt && n.Target() != "" {
		f.RenewAt = n.Now() + renewInterval
		mob, _ := threat.Of(n)
		mob.AddThreat(n.Target(), 0)
	}
}

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	m.followPatch(n)
	m.Threat.Handle(n, e)
	if mine := e.Target == n.Name(); mine && (e.Name == npcai.Died || e.Name == npcai.Removed) {
		if m.endFight(n); e.Name == npcai.Died && m.def.onDeath != nil {
			m.def.onDeath(n)
		}
		return
	}
	if m.resetIfOver(n); m.Fight == nil {
		return
	}
	if e.Name == npcai.Resumed {
		m.Fight.waitAgainForAdds(n)
	}
	m.offer(n, m.Fight.Phase, e)
	m.offer(n, throughout, e)
}

func inFight(n *npcai.NPC) bool {
	mob, _ := threat.Of(n)
	return mob.InFight()
}

// advance begins each phase whose trigger holds, and reports whether there was one. A blow that passes
// several triggers begins them all in turn, so that the opening steps of none are left out.
func (m *mind) advance(n *npcai.NPC) (changed bool) {
	for next := m.Fight.Index + 1; next < len(m.def.phases) && m.def.phases[next].begins.holds(n); next++ {
		m.stop(n, m.Fight.Phase)
		m.enterPhase(n, next)
		changed = true
	}
	return changed
}

func (m *mind) enterPhase(n *npcai.NPC, index int) {
	p := &m.def.phases[index]
	m.Fight.Phase, m.Fight.Index = p.name, index
	if d := n.Acted("phase", p.name); d != nil {
		d.Reason = p.begins.reason
	}
	m.begin(n, p.name)
}

func (m *mind) resetIfOver(n *npcai.NPC) {
	evaded := m.evaded
	if m.evaded = false; m.Fight == nil || inFight(n) && !evaded {
		return
	}
	if d := n.Acted("phase", "reset"); d != nil {
		d.Reason = "the fight ended in phase " + m.Fight.Phase
	}
	if m.Unhealed = n.Body().Health; m.Unhealed == 1 {
		m.Unhealed = 0
	}
	if m.endFight(n); m.def.onReset != nil {
		m.def.onReset(n)
	}
}

// endFight stops the trees first, since a clean-up in one may still summon.
func (m *mind) endFight(n *npcai.NPC) {
	if m.Fight == nil {
		return
	}
	m.stop(n, m.Fight.Phase)
	m.stop(n, throughout)
	m.Fight.dismissAdds(n)
	m.Fight = nil
	for _, r := range m.Runs {
		r.Ran = nil
	}
	n.Touch()
}

// awaitsHeal reports whether the boss's health may still be that of the last fight. A pull can come
// before the game has healed it, and must not skip to a late phase.
func (m *mind) awaitsHeal(n *npcai.NPC) bool {
	return m.Unhealed != 0 && n.Now()-m.Fight.Began < gameDelay
}

// followPatch finds the fight's phase among today's. If it is gone, the one in its place starts afresh.
func (m *mind) followPatch(n *npcai.NPC) {
	f := m.Fight
	if f == nil {
		return
	}
	if index := m.def.indexOf(f.Phase); index >= 0 {
		if index != f.Index {
			f.Index = index
			n.Touch()
		}
		return
	}
	removed, old := f.Phase, m.Runs[f.Phase]
	delete(m.Runs, removed)
	f.Index = min(f.Index, len(m.def.phases)-1)
	f.Phase = m.def.phases[f.Index].name
	n.Scope().Report(fmt.Errorf("npc %q goes on in phase %s, since it has no phase %s any more", n.Name(), f.Phase, removed))
	r := m.runOf(f.Phase)
	r.Began, r.Ran = old.Began, mergeRan(r.Ran, old.Ran)
	r.skipWhatRan()
	n.Touch()
}

func mergeRan(a, b map[string]bool) map[string]bool {
	merged := map[string]bool{}
	maps.Copy(merged, a)
	maps.Copy(merged, b)
	return merged
}
