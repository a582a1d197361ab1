package boss

import (
	"encoding/json"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/treerun"
)

// A run is one of a boss's trees, for one NPC.
type run struct {
	// actor is made from Saved when it is first needed, since a restore has no step.
	actor nodes.Actor
	Saved []byte `json:"saved,omitempty"`
	// Began is when its phase did. It stays the same if the tree has to start afresh.
	Began time.Duration `json:"began,omitempty"`
	// RestartAt is when the tree may start again after a fault.
	RestartAt time.Duration `json:"restart_at,omitempty"`
	// Ran has the id of each Summon and After that has run in this fight. True means that it skips its next turn.
	Ran map[string]bool `json:"ran,omitempty"`
}

// MarshalJSON asks the actor only now, so that a think which saves nothing encodes nothing.
func (r *run) MarshalJSON() ([]byte, error) {
	type withoutMethods run
	saved := withoutMethods(*r)
	if r.actor != nil {
		saved.Saved = r.actor.Saved()
	}
	return json.Marshal(saved)
}

// skipWhatRan keeps a tree that starts afresh from bringing the same adds, or the same enrage, again.
func (r *run) skipWhatRan() {
	for id := range r.Ran {
		r.Ran[id] = true
	}
}

// noteRan notes that a node has had its turn.
func (r *run) noteRan(n *npcai.NPC, id string) {
	if r.Ran == nil {
		r.Ran = map[string]bool{}
	}
	r.Ran[id] = false
	n.Touch()
}

func (m *mind) runOf(name string) *run {
	if m.Runs == nil {
		m.Runs = map[string]*run{}
	}
	if m.Runs[name] == nil {
		m.Runs[name] = &run{}
	}
	return m.Runs[name]
}

// call has a tree's actor do something, and the NPC saved if that changed the tree.
func (m *mind) call(n *npcai.NPC, name string, do func(nodes.Actor)) {
	r := m.runOf(name)
	if r.actor == nil {
		r.load(n, m.def.treeOf(name))
	}
	m.running = r
	if do(r.actor); r.actor.Changed() {
		n.Touch()
	}
}

func (r *run) load(n *npcai.NPC, name string) {
	actor, afresh := treerun.Load(n, name, r.Saved)
	if afresh {
		r.skipWhatRan()
		n.SetHead(npcai.Intent{}) // The node that would have freed it is lost.
	}
	r.actor, r.Saved = actor, nil
}

// begin starts a tree, and runs it until it waits.
func (m *mind) begin(n *npcai.NPC, name string) {
	r := m.runOf(name)
	r.Began, r.RestartAt = n.Now(), 0
	n.Touch()
	m.update(n, name)
}

func (m *mind) stop(n *npcai.NPC, name string) {
	m.call(n, name, func(a nodes.Actor) { a.Stop(n.Now()) })
}

func (m *mind) update(n *npcai.NPC, name string) {
	if n.Now() < m.runOf(name).RestartAt {
		return
	}
	m.call(n, name, func(a nodes.Actor) {
		a.Update(n.Now(), events.Event{Owner: n.Scope().Owner(), Name: treerun.Pulse})
		// The record keeps one node at a time, so the two trees would fill it by taking turns.
		if _, running := a.Active(); running && name != throughout {
			treerun.RecordNode(n, a)
		}
		m.running.restIfFaulted(n)
	})
}

// offer gives an event to a tree, unless that is resting after a fault.
func (m *mind) offer(n *npcai.NPC, name string, e npcai.Event) {
	if e.Name == treerun.Pulse || n.Now() < m.runOf(name).RestartAt {
		return
	}
	m.call(n, name, func(a nodes.Actor) {
		_, wasRunning := a.Active()
		a.HandleEvent(n.Now(), events.Event{Owner: n.Scope().Owner(), Name: e.Name, Data: treerun.Data(e)})
		if wasRunning {
			m.running.restIfFaulted(n)
		}
	})
}

func (r *run) restIfFaulted(n *npcai.NPC) {
	if _, running := r.actor.Active(); !running {
		r.RestartAt = n.Now() + treerun.FaultBackoff
		r.skipWhatRan()
		n.Touch()
	}
}
