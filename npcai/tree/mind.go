package tree

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/treerun"
)

const pulse = treerun.Pulse

type mind struct {
	def *Def
	// Current names the priority in charge, if one is.
	Current string          `json:"current,omitempty"`
	Runs    map[string]*run `json:"runs,omitempty"`
	// pruned says that Runs has been checked against today's priorities.
	pruned bool
}

// A run is one priority's tree, for one NPC.
type run struct {
	// actor is made from Saved when it is first needed, since a restore has no step.
	actor nodes.Actor
	Saved []byte `json:"saved,omitempty"`
	// Paused is when the tree was paused, or zero. PausedFor is the total length of its earlier pauses.
	Paused    time.Duration `json:"paused,omitempty"`
	PausedFor time.Duration `json:"lost,omitempty"`
	// Requests are the ids of its open requests.
	Requests []string `json:"requests,omitempty"`
	// Target and Replies are kept here during a pause.
	Target  string   `json:"target,omitempty"`
	Replies []string `json:"replies,omitempty"`
	// RestartAt is when the tree may start again after a fault. failed says that the failure under way is an
	// ordinary one, and no fault.
	RestartAt time.Duration `json:"resting,omitempty"`
	failed    bool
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

// clock returns the tree's own time, which stands still during pauses.
func (r *run) clock(n *npcai.NPC) time.Duration { return cmp.Or(r.Paused, n.Now()) - r.PausedFor }

// noteChanges has the NPC saved if its tree has changed. It follows each call of the actor.
func (r *run) noteChanges(n *npcai.NPC) {
	if r.actor.Changed() {
		r.Requests = r.actor.Requests()
		n.Touch()
	}
}

func (r *run) handle(n *npcai.NPC, name string, data events.Body) {
	r.actor.HandleEvent(r.clock(n), events.Event{Owner: n.Scope().Owner(), Name: name, Data: data})
	r.noteChanges(n)
}

func (m *mind) State() string { return m.Current }

// Requesting implements [npcai.Requester].
func (m *mind) Requesting() bool {
	for _, r := range m.Runs {
		if len(r.Requests) > 0 {
			return true
		}
	}
	return false
}

func (m *mind) Think(n *npcai.NPC) time.Duration {
	m.prune(n)
	if m.def.reach > 0 {
		m.pruneThreats(n)
	}
	m.choose(n)
	if m.Current == "" {
		return m.def.interval
	}
	if r := m.run(n, m.Current); n.Now() >= r.RestartAt {
		r.actor.Update(r.clock(n), events.Event{Owner: n.Scope().Owner(), Name: pulse})
		treerun.RecordNode(n, r.actor)
		r.noteChanges(n)
	}
	return m.def.interval
}

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	m.prune(n)
	mine := e.Target == n.Name()
	switch {
	case e.Name == npcai.Spawned || e.Name == pulse:
		return
	case mine && (e.Name == npcai.Died || e.Name == npcai.Removed):
		for _, p := range m.def.priorities {
			m.stop(n, p.name)
		}
		return
	case e.Name == events.Reply:
		m.reply(n, e.Data)
		return
	case mine && m.def.reach > 0 && (e.Name == npcai.Attacked || e.Name == npcai.Provoked):
		n.AddThreat(e.Source, e.Amount)
	}
	if m.Runs == nil { // It has yet to think, so no node is listening.
		m.Think(n)
	}
	if m.Current != "" {
		m.run(n, m.Current).handle(n, e.Name, treerun.Data(e))
	}
	n.Wake()
}

// reply gives a reply to the tree that asked, or keeps it until that resumes.
func (m *mind) reply(n *npcai.NPC, data events.Body) {
	to := data.Get("to").Text()
	for name, r := range m.Runs {
		switch i := slices.Index(r.Requests, to); {
		case i < 0:
		case r.Paused != 0:
			r.Requests, r.Replies = slices.Delete(r.Requests, i, i+1), append(r.Replies, string(data))
			n.Touch()
		default:
			m.run(n, name).handle(n, events.Reply, data)
			n.Wake()
		}
	}
}

// choose puts the first priority whose condition holds in charge. Those below it
// are not asked, and so stay paused.
func (m *mind) choose(n *npcai.NPC) {
	for i := range m.def.priorities {
		p := &m.def.priorities[i]
		if !p.holds(n) {
			m.stop(n, p.name)
			continue
		}
		if m.recordPriority(n, i); p.name != m.Current {
			m.pause(n)
			m.resume(n, p.name)
		}
		return
	}
}

func (m *mind) priority(name string) *Priority {
	if i := slices.IndexFunc(m.def.priorities, func(p Priority) bool { return p.name == name }); i >= 0 {
		return &m.def.priorities[i]
	}
	return nil
}

func (m *mind) pause(n *npcai.NPC) {
	switch {
	case m.Current == "":
	case m.priority(m.Current).restarts:
		m.stop(n, m.Current)
	default:
		r := m.run(n, m.Current)
		r.Paused, r.Target = n.Now(), n.Target()
		m.clearActivity(n)
	}
}

func (m *mind) resume(n *npcai.NPC, name string) {
	m.Current = name
	n.Touch()
	r := m.run(n, name)
	if n.Entity(r.Target).Alive() {
		n.SetTarget(r.Target)
	}
	replies := r.Replies
	r.unpause(n)
	for _, data := range replies {
		r.handle(n, events.Reply, events.Body(data))
	}
}

func (r *run) unpause(n *npcai.NPC) {
	r.PausedFor = n.Now() - r.clock(n)
	r.Paused, r.Target, r.Replies = 0, "", nil
}

// stop interrupts a priority that is in charge or paused. Its run is kept, for the
// count that keeps the keys of rewards apart.
func (m *mind) stop(n *npcai.NPC, name string) {
	if r := m.Runs[name]; r == nil || r.Paused == 0 && name != m.Current {
		return
	}
	r := m.run(n, name)
	r.unpause(n)
	r.actor.Stop(r.clock(n))
	r.noteChanges(n)
	n.Touch()
	if name == m.Current {
		m.clearActivity(n)
	}
}

// clearActivity leaves nothing of what one tree was doing to the next.
func (m *mind) clearActivity(n *npcai.NPC) {
	m.Current = ""
	n.SetTarget("")
	n.Stop()
	n.SetHead(npcai.Intent{})
	n.Touch()
}

// run returns a priority's run, with its actor made.
func (m *mind) run(n *npcai.NPC, name string) *run {
	if m.Runs == nil {
		m.Runs = map[string]*run{}
	}
	if m.Runs[name] == nil {
		m.Runs[name] = &run{}
	}
	r := m.Runs[name]
	n.Scope() // A tree may call any code, so this waits for the zone's turn and ends any skip.
	if r.actor != nil {
		return r
	}
	actor, afresh := treerun.Load(n, m.def.treeOf(name), r.Saved)
	if afresh {
		r.Requests, r.Replies, r.Target = nil, nil, ""
		if name == m.Current { // The nodes that would have ended its intents are lost.
			m.clearActivity(n)
			m.Current = name
		}
	}
	r.actor, r.Saved = actor, nil
	return r
}

// prune drops what was saved for priorities that a patch has taken away.
func (m *mind) prune(n *npcai.NPC) {
	if m.pruned {
		return
	}
	m.pruned = true
	for _, name := range slices.Sorted(maps.Keys(m.Runs)) {
		if m.priority(name) != nil {
			continue
		}
		n.Scope().Report(fmt.Errorf("npc %q drops its save of %s, which is no longer a tree", n.Name(), m.def.treeOf(name)))
		delete(m.Runs, name)
		n.Touch()
		if name == m.Current {
			m.clearActivity(n)
		}
	}
}

// pruneThreats drops the threats that are out of reach or may not be attacked. It keeps those not yet sensed,
// since an attack can overtake the sense message.
func (m *mind) pruneThreats(n *npcai.NPC) {
	for _, t := range slices.Clone(n.Threats()) {
		if e := n.Entity(t.ID); e != nil && (!n.MayAttack(e) || n.Distance(e) > m.def.reach) {
			if n.DropThreat(t.ID); n.Target() == t.ID {
				n.SetTarget("")
			}
		}
	}
}

// A faultDetector is the sequence of a priority's steps. If it exits as failed without having returned
// Failure, a fault ended it. It has no id, so it is not in saves.
type faultDetector struct {
	nodes.Container
	priority string
}

func withFaultDetector(p Priority) []nodes.Node {
	return []nodes.Node{faultDetector{nodes.Sequence(p.steps...).(nodes.Container), p.name}}
}

func (d faultDetector) Init(f nodes.Frame) nodes.Status { return d.note(f, d.Container.Init(f)) }

func (d faultDetector) ChildDone(f nodes.Frame, child int, result nodes.Status) nodes.Status {
	return d.note(f, d.Container.ChildDone(f, child, result))
}

func (d faultDetector) note(f nodes.Frame, result nodes.Status) nodes.Status {
	if result == nodes.Failure {
		d.run(f).failed = true
	}
	return result
}

func (d faultDetector) Exit(f nodes.Frame, why nodes.Status) {
	if why != nodes.Failure {
		return
	}
	r := d.run(f)
	if !r.failed {
		r.RestartAt = Self(f).Now() + treerun.FaultBackoff
	}
	r.failed = false
}

func (d faultDetector) run(f nodes.Frame) *run { return Self(f).Mind().(*mind).Runs[d.priority] }
