package npcai

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An NPC is a mind's only way to the world: its body, what it perceives, what it
// remembers and what it wants to do. It is valid inside the mind's methods.
type NPC struct {
	// The fields that every think reads come first, to share cache lines.
	zone *zone
	timing
	// dead lasts until the game spawns the NPC again, and removed lasts for good.
	dead, removed bool
	// woken says that it is waiting in the dispatcher for a think ahead of its turn.
	woken bool
	// located says that sense has given the body a position, since it was spawned or loaded.
	located bool
	// unsummoned keeps it from respawning, should it die before the game has removed it.
	unsummoned bool
	// moveWaits is false if its move has no pause or doubt to end, which spares most turns a read of the move.
	moveWaits bool
	pushed    *pushedMind
	assigned  *assignment
	own       boundMind
	skip      skip
	body      Entity

	claim      *claim
	threats    []Threat
	target     string
	pcg        rand.PCG
	blackboard map[string]events.Value
	intents    standingIntents
	move       *moveState
	// decisions is nil unless they are being recorded.
	decisions *decisionLog

	spawn Spawn
	sight map[string]sightLine
	// respawn is when to ask the game for a new body, or zero.
	respawn time.Duration
	random  rand.Rand
	// summoned holds the ids of the bodies that it has summoned, until they are despawned or unsummoned.
	summoned []string
}

// Spawn is what the game said in npc.spawn.
type Spawn struct {
	Brain string `json:"brain"`
	Pos   Vec    `json:"pos"`
	// Template is what npc.create asks for at a respawn. The default is Brain.
	Template string `json:"template,omitempty"`
	Level    int    `json:"level,omitempty"`
	Group    string `json:"group,omitempty"`
	Faction  string `json:"faction,omitempty"`
	Master   string `json:"master,omitempty"`
	Target   string `json:"target,omitempty"`
	Path     []Vec  `json:"path,omitempty"`
}

const maxWaypoints = 1000

func (s *Spawn) validate() error {
	if len(s.Path) > maxWaypoints {
		return fmt.Errorf("path has %d waypoints, over the limit of %d", len(s.Path), maxWaypoints)
	}
	if s.Level < 0 || s.Level > MaxCoordinate {
		return fmt.Errorf("level is %d: want 0 to %g", s.Level, MaxCoordinate)
	}
	err := checkLengths(&s.Template, &s.Group, &s.Faction, &s.Master, &s.Target)
	for _, p := range append([]Vec{s.Pos}, s.Path...) {
		err = cmp.Or(err, p.validate())
	}
	return err
}

func newNPC(z *zone, id string, spawn Spawn, own boundMind) *NPC {
	n := &NPC{zone: z, spawn: spawn, own: own, body: blankEntity(id)}
	n.random = *rand.New(&n.pcg)
	n.applySpawn()
	return n
}

// applySpawn gives the body what the spawn event said of it.
func (n *NPC) applySpawn() {
	b, s := &n.body, &n.spawn
	b.npc, b.Pos, b.Kind, b.Level = n, s.Pos, cmp.Or(b.Kind, "npc"), cmp.Or(s.Level, b.Level)
	b.Group, b.Faction, b.Master = cmp.Or(s.Group, b.Group), cmp.Or(s.Faction, b.Faction), cmp.Or(s.Master, b.Master)
}

func (n *NPC) living() bool { return !n.removed && !n.dead }

func byID(a, b *NPC) int { return cmp.Compare(a.body.ID, b.body.ID) }

func (n *NPC) active() *boundMind {
	if n.pushed != nil {
		return &n.pushed.boundMind
	}
	return &n.own
}

// Name returns the NPC's id.
func (n *NPC) Name() string { return n.body.ID }

// Body returns what is known of the NPC's body, which stands at its spawn until it is sensed.
func (n *NPC) Body() *Entity { return &n.body }

// Spawn returns what the NPC was spawned with. It must not be changed.
func (n *NPC) Spawn() *Spawn { return &n.spawn }

// Mind returns the mind in charge, so that NPCs of one style can know each other.
func (n *NPC) Mind() Mind { return n.active().mind }

// Settings returns the settings, with the defaults filled in. All zones share them, so they must not be
// changed.
func (n *NPC) Settings() *Settings { return &n.zone.settings }

// Now is the time on the world's clock, which is the one to keep deadlines on.
func (n *NPC) Now() time.Duration { return n.zone.now }

// Rand returns the NPC's own random source.
func (n *NPC) Rand() *rand.Rand { return &n.random }

// Scope is the zone's step, for sending commands and messages. In a [Parallel] brain it first waits
// for the zones that come before this one.
func (n *NPC) Scope() nodes.Scope {
	n.endSkip()
	return n.zone.scope()
}

// Try is [nodes.Scope.Try], but waits for no other zone unless run panics.
func (n *NPC) Try(run func() error) error { return n.zone.try(run) }

// Touch has the NPC saved with this step. Changes to its threats, target and blackboard do so themselves.
func (n *NPC) Touch() {
	n.endSkip()
	n.zone.saves.touch(n.body.ID)
}

// Wake has the NPC think before this step ends. Inside its own think it does nothing.
func (n *NPC) Wake() {
	n.endSkip()
	if d := &n.zone.minds; !n.woken && d.running != (call{npc: n}) {
		n.woken = true
		d.woken = append(d.woken, n)
	}
}

// Tell gives another NPC an event, later in this step.
func (n *NPC) Tell(other *NPC, e Event) {
	if e.Name != "" {
		n.endSkip()
		n.zone.minds.tell(other, e)
	}
}

// RespawnAfter asks the game for a new body at the NPC's spawn after d. A mind calls it when it
// is told of its own death.
func (n *NPC) RespawnAfter(d time.Duration) {
	if n.unsummoned {
		return
	}
	n.respawn = max(n.Now()+d, 1)
	n.zone.schedule.plan(n, n.respawn)
	n.Touch()
}

func (n *NPC) respawnIfWanted() {
	if n.respawn != 0 && !n.squad().respawn(n) {
		n.askForBody()
	}
}

func (n *NPC) askForBody() {
	n.zone.createBody(n.body.ID, cmp.Or(n.spawn.Template, n.spawn.Brain), n.spawn.Pos)
	n.respawn = 0
	n.Touch()
}

// Dismiss asks the game to remove the NPC's body. The mind goes on until the game has done so,
// and should remember that it asked.
func (n *NPC) Dismiss() {
	n.endSkip()
	n.zone.removeBody(n.body.ID)
}

const (
	// maxThreats bounds the length of a list. When that is full, a new entry replaces the lowest.
	maxThreats = 1000
	maxThreat  = 1 << 50
)

// A Threat is an entry of an NPC's threat list.
type Threat struct {
	ID   string `json:"id"`
	Base int64  `json:"base"`
}

// A Weigher is a [Mind] for which a threat's effect differs from its base.
type Weigher interface {
	Effective(n *NPC, t Threat) int64
}

// Threats returns the NPC's threat list, sorted by id and valid until it changes. The zone takes out entities
// that die or are gone.
func (n *NPC) Threats() []Threat { return n.threats }

func (n *NPC) findThreat(id string) (int, bool) {
	return slices.BinarySearchFunc(n.threats, id, func(t Threat, id string) int { return cmp.Compare(t.ID, id) })
}

// AddThreat puts an entity on the list and adds amount to its base, which never goes under zero.
func (n *NPC) AddThreat(id string, amount int64) {
	if id == "" || id == n.body.ID {
		return
	}
	i, listed := n.findThreat(id)
	if !listed {
		if len(n.threats) == maxThreats {
			n.DropThreat(slices.MinFunc(n.threats, func(a, b Threat) int { return cmp.Compare(a.Base, b.Base) }).ID)
			i, _ = n.findThreat(id)
		}
		n.threats = slices.Insert(n.threats, i, Threat{ID: id})
		n.zone.npcs.relink(n, id)
		if n.asleep {
			n.zone.schedule.planPoll(n)
		}
	}
	if !listed || amount > 0 {
		n.squad().pull(n, id)
	}
	n.threats[i].Base = min(max(n.threats[i].Base+min(amount, maxThreat), 0), maxThreat)
	n.Touch()
}

// DropThreat takes an entity off the list.
func (n *NPC) DropThreat(id string) {
	if i, listed := n.findThreat(id); listed {
		n.threats = slices.Delete(n.threats, i, i+1)
		n.zone.npcs.relink(n, id)
		n.Touch()
	}
}

// Calm empties the NPC's threat list and drops its target.
func (n *NPC) Calm() {
	for len(n.threats) > 0 {
		n.DropThreat(n.threats[len(n.threats)-1].ID)
	}
	n.SetTarget("")
}

// Target returns the id of the NPC's target, or "".
func (n *NPC) Target() string { return n.target }

// SetTarget makes an entity the NPC's target, until it dies or is gone.
func (n *NPC) SetTarget(id string) {
	if was := n.target; id != was {
		n.target = id
		n.zone.npcs.retarget(n, was)
		n.Touch()
	}
}

// Attackers returns how many NPCs have an entity as their target.
func (n *NPC) Attackers(id string) int {
	n.endSkip() // Changes to the count are not followed.
	return n.zone.npcs.attackers[id]
}
