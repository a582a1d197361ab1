package npcai

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An NPC is a mind's only way to the world: its body, what it perceives, what it
// remembers and what it wants to do. It is valid inside the mind's methods.
type NPC struct {
	// The fields that every think reads come first, to share cache lines.
	zone *zone
	// due is its next think, and queued the time of its entry in the schedule.
	due, queued time.Duration
	// witness is the player who last kept it awake.
	witness *Entity
	own     thinker
	pushed  *pushed
	claim   *claim
	// dead lasts until the game spawns it again, and removed for good.
	dead, removed bool
	woken, asleep bool

	threats []Threat
	target  string
	body    Entity

	intents standing
	spawn   Spawn
	board   map[string]events.Value
	sight   map[string]sighting
	// bed is the cell in which it sleeps.
	bed cell
	// respawn is when to ask the game for a new body, or zero.
	respawn time.Duration
	pcg     rand.PCG
	random  rand.Rand
}

type thinker struct {
	brain *Brain
	mind  Mind
	// migrated says that a migration applied at load, and blank that it left a new mind.
	migrated, blank bool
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

func byID(a, b *NPC) int { return cmp.Compare(a.body.ID, b.body.ID) }

func (n *NPC) active() *thinker {
	if n.pushed != nil {
		return &n.pushed.thinker
	}
	return &n.own
}

// Name returns its id.
func (n *NPC) Name() string { return n.body.ID }

// Body returns what is known of it. It stands at its spawn until it is sensed.
func (n *NPC) Body() *Entity { return &n.body }

// Spawn returns what it was spawned with, which must not be changed.
func (n *NPC) Spawn() *Spawn { return &n.spawn }

// Mind returns the mind in charge, so that NPCs of one style can know each other.
func (n *NPC) Mind() Mind { return n.active().mind }

// Settings returns the zone's, with the defaults filled in. All zones share them, so
// they must not be changed.
func (n *NPC) Settings() *Settings { return &n.zone.settings }

// Now is the time on the world's clock, which is the one to keep deadlines on.
func (n *NPC) Now() time.Duration { return n.zone.now }

// Rand is its own random source.
func (n *NPC) Rand() *rand.Rand { return &n.random }

// Scope is the zone's step, for sending commands and messages.
func (n *NPC) Scope() nodes.Scope { return n.zone.scope }

// Touch has it saved with this step. Changes to its threats, target and blackboard
// do so themselves.
func (n *NPC) Touch() { n.zone.touch(n.body.ID) }

// Wake has it think before this step ends. Inside its own think it does nothing.
func (n *NPC) Wake() {
	if z := n.zone; !n.woken && z.running != (call{npc: n}) {
		n.woken = true
		z.woken = append(z.woken, n)
	}
}

// Tell gives another NPC an event, later in this step.
func (n *NPC) Tell(other *NPC, e Event) {
	if e.Name != "" {
		n.zone.tell(other, e)
	}
}

// Load and Store are the untyped form of [Var].
func (n *NPC) Load(name string) events.Value { return n.board[name] }

// Store sets a value on its blackboard. Nil unsets it.
func (n *NPC) Store(name string, v events.Value) {
	if v.Equal(n.board[name]) {
		return
	}
	if err := v.Validate(); err != nil {
		n.Scope().Abort(err)
	}
	if n.board == nil {
		n.board = map[string]events.Value{}
	}
	if n.board[name] = v; v.IsNil() {
		delete(n.board, name)
	}
	n.Touch()
}
