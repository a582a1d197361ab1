package npcai

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Brain is an immutable kind of NPC, which the game binds to a body by name in
// npc.spawn. A style of brain passes one to [Register] from its Define method.
type Brain struct {
	Name string
	// Style names the format of its minds, such as "threat". A save loads only into a
	// brain of the style that wrote it.
	Style string
	// Version is saved with each NPC. Zero means 1.
	Version uint64
	// NewMind returns a pointer to a blank mind, which shares nothing that it changes
	// with any other. It is also called once at registration.
	NewMind func() Mind
}

// A Mind is one NPC's running brain. It is saved as JSON, so what it must remember
// goes in exported fields, and a restore fills those of a blank one and calls
// nothing. After a change that must outlast a crash it calls [NPC.Touch].
//
// A panic is reported, and the NPC stops thinking for a few seconds. Others go on.
type Mind interface {
	// Think looks around and sets intents, and returns how long until it should
	// next be called. It should state its standing intents every time: only a change
	// is sent, and a crash may have lost one.
	Think(n *NPC) time.Duration
	// Handle takes something that happened. [NPC.Wake] has Think follow at once.
	Handle(n *NPC, e Event)
	// State names what the NPC is doing, for the query "npcs".
	State() string
}

// Register adds a brain to the zones of an Invoker.
func Register(r nodes.Registry, b Brain) {
	x := extensionOf(r)
	b.Version = max(b.Version, 1)
	switch err := events.ValidateName(b.Name); {
	case err != nil:
		r.Refuse(fmt.Errorf("brain %w", err))
	case b.Style == "" || b.NewMind == nil:
		r.Refuse(fmt.Errorf("brain %s: needs a Style and a NewMind", b.Name))
	case x.brains[b.Name] != nil:
		r.Refuse(fmt.Errorf("brain %s: two have this name", b.Name))
	default:
		x.brains[b.Name] = &b
		r.Warn(b.checkMind())
	}
}

// An Event is something that happened to or near an NPC.
type Event struct {
	Name string
	// Source did it to Target. Both are entities' ids.
	Source, Target string
	Amount         int64
	// Data is that of the game's event, if there was one.
	Data events.Body
}

// The names of events, with whom they reach. Those that the game sends have the
// names and data of the protocol.
const (
	// Spawned is a mind's first event, and Removed its last.
	Spawned = "npc.spawn"
	Removed = "npc.despawn"
	// Attacked reaches Source, Target and the pets of both. Amount includes the
	// critical damage.
	Attacked = "attacked"
	// Healed reaches Target, and the NPCs that have it as their target or a threat.
	Healed = "healed"
	// Provoked is the game adding Amount of threat for Source.
	Provoked = "threat"
	// Speech reaches the NPCs within hearing of Source.
	Speech = "speech"
	// Died and Gone reach the NPCs that had Target as their target, threat or master,
	// once it is off their lists. Died reaches the dead NPC too. Source is the killer.
	Died = "died"
	Gone = "gone"
	// Arrived and MoveFailed end a move, and CastInterrupted a cast.
	Arrived         = "arrived"
	MoveFailed      = "move.failed"
	CastInterrupted = "cast.interrupted"
	// PetOrder has its stance and walk in lower case.
	PetOrder = "pet.order"
	Passive  = "npc.passive"
	// Resumed says that a pushed brain or a claim has ended, and may have left the
	// body anywhere. It also reaches an NPC with a target or threats when an outage or
	// a wait for a full update has kept it from thinking for more than a moment.
	Resumed = "resumed"
)
