package npcai

import (
	"encoding/json"
	"fmt"
	"reflect"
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
	// Describe, if set, tells a designer what the brain does, as a [nodes.Describer] does for a node.
	Describe func(in nodes.Surroundings) BrainPart
	// UnitsPerMetre, unless it is zero, is the scale that its distances suppose. Registration refuses it if the
	// [Settings] have another.
	UnitsPerMetre float64
}

// A knownBrain is a [Brain] that has been registered.
type knownBrain struct {
	Brain
	// parallel says that [Parallel] covers all of the studio's code that it calls.
	parallel bool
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
		x.brains[b.Name] = &knownBrain{Brain: b}
		r.Warn(x.brains[b.Name].checkMind())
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
	// Custom says that the game sent it with npc.event. It is then the game's own, even if it has the
	// name of [Taunted], [Wiped] or [Evade].
	Custom bool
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
	// AttackFinished says that a strike or shot of the NPC has played out. Its Data may name the
	// "target" and the "attack".
	AttackFinished = "attack.finished"
	// PetOrder has its stance and walk in lower case.
	PetOrder = "pet.order"
	Passive  = "npc.passive"
	// Resumed says that a pushed brain or a claim has ended, and may have left the
	// body anywhere. It also reaches an NPC with a target or threats when an outage or
	// a wait for a full update has kept it from thinking for more than a moment. Amount is then
	// about how long that was, as a [time.Duration].
	Resumed = "resumed"
)

// This file makes, saves and restores minds. Saving and loading run outside any step, so they must recover
// from a panic in a mind's code themselves.

// A boundMind is a mind together with the brain that made it.
type boundMind struct {
	brain *knownBrain
	mind  Mind
	// migrated says that a migration applied at load, and blank that it left a new mind.
	migrated, blank bool
}

type savedMind struct {
	Brain   string          `json:"brain"`
	Style   string          `json:"style"`
	Version uint64          `json:"version"`
	State   json.RawMessage `json:"state"`
	// Quoted says that State is a string that holds the mind's JSON. That is the form of
	// a mind that no value can hold, such as one with a uint64 above the range of an int64.
	Quoted bool `json:"quoted,omitempty"`
}

// recoverTo must be deferred. It turns a panic into an error.
func recoverTo(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v", p)
	}
}

func (b *knownBrain) newMind() (m boundMind, err error) {
	defer recoverTo(&err)
	if m = (boundMind{brain: b, mind: b.NewMind()}); m.mind == nil {
		return m, fmt.Errorf("brain %s made a nil mind", b.Name)
	}
	return m, nil
}

// checkMind reports what would keep the brain's NPCs from being saved.
func (b *knownBrain) checkMind() error {
	m, err := b.newMind()
	if err == nil {
		err = events.CheckSaved(m.mind)
	}
	if err != nil {
		return fmt.Errorf("brain %s: %w", b.Name, err)
	}
	return nil
}

func (m *boundMind) save() (saved savedMind, err error) {
	defer recoverTo(&err)
	saved = savedMind{Brain: m.brain.Name, Style: m.brain.Style, Version: m.brain.Version}
	saved.State, err = json.Marshal(m.mind)
	return saved, err
}

// quoteIfRounded is given m as a Value. If that would round a number, it quotes m's state and reports true.
func (m *savedMind) quoteIfRounded(v events.Value) bool {
	if m.Quoted = v.Get("state").Validate() != nil; m.Quoted {
		m.State, _ = json.Marshal(string(m.State)) // A string always marshals.
	}
	return m.Quoted
}

func (m *savedMind) unquote() error {
	if !m.Quoted {
		return nil
	}
	var text string
	err := json.Unmarshal(m.State, &text)
	m.State, m.Quoted = json.RawMessage(text), false
	return err
}

// restoreMind loads a saved mind into today's brain. Its migrations may edit board.
func (x *extension) restoreMind(saved savedMind, board map[string]events.Value) (m boundMind, err error) {
	b := x.brains[x.successor(saved.Brain)]
	if b == nil {
		return m, fmt.Errorf("no brain is named %q", saved.Brain)
	}
	if b.Version < saved.Version && b.Name == saved.Brain {
		return m, fmt.Errorf("brain %s was saved by version %d, and this is version %d", b.Name, saved.Version, b.Version)
	}
	if err := saved.unquote(); err != nil {
		return m, err
	}
	if m, err = b.newMind(); err != nil {
		return m, err
	}
	if m.migrated, err = x.migrate(&saved, b, board); err != nil {
		return m, err
	}
	if m.blank = saved.State == nil; m.blank {
		return m, nil
	}
	if b.Style != saved.Style {
		return m, fmt.Errorf("brain %s was saved in the style %s, and is now %s", b.Name, saved.Style, b.Style)
	}
	return m, m.load(saved.State)
}

// load fills a blank mind. JSON adds to a map where it replaces anything else, so an
// entry that NewMind put there would come back after the mind had deleted it. The state
// is therefore first read into a zero mind, to learn which maps it replaces.
func (m *boundMind) load(state json.RawMessage) (err error) {
	defer recoverTo(&err)
	blank := reflect.ValueOf(m.mind)
	if _, own := m.mind.(json.Unmarshaler); !own && blank.Kind() == reflect.Pointer && holdsFilledMap(blank.Elem()) {
		zero := reflect.New(blank.Type().Elem())
		if json.Unmarshal(state, zero.Interface()) == nil {
			dropSavedMaps(blank.Elem(), zero.Elem())
		}
	}
	return events.Unmarshal(state, m.mind)
}

func holdsFilledMap(v reflect.Value) bool {
	if v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			if holdsFilledMap(field) {
				return true
			}
		}
	}
	return v.Kind() == reflect.Map && v.CanSet() && v.Len() > 0
}

// dropSavedMaps unsets each map of blank that saved has too.
func dropSavedMaps(blank, saved reflect.Value) {
	switch {
	case blank.Kind() == reflect.Struct:
		for i := range blank.NumField() {
			dropSavedMaps(blank.Field(i), saved.Field(i))
		}
	case blank.Kind() == reflect.Map && blank.CanSet() && !saved.IsNil():
		blank.SetZero()
	}
}
