package npctest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Town is the zone that a test plays.
const Town events.Owner = npcai.ZoneKind + ".town"

// A Zone drives a world for one test, and stops the test at a fault in content. It
// answers zone.resync with the world as the test has told it.
// Where a method takes any number of [events.Data], they are merged.
type Zone struct {
	t    testing.TB
	defs []nodes.Definition
	seed uint64
	// allowFaults lets faults pass, and noRestarts leaves out the twin and the crash check.
	allowFaults, noRestarts bool

	live, twin *invoker.Invoker
	store      *store
	world      gameWorld
	// twinIDs gives the twin's id for each of the live run's commands.
	twinIDs map[string]string

	intents  []Intent
	commands []events.Command
	faults   []error
	// listener, which may be nil, is given what each step sends.
	listener func([]Intent, []events.Command)
}

// An Intent is one that the game was sent.
type Intent struct {
	NPC, Do string
	// At is the time since the test began.
	At time.Duration
	// Fields are all of its fields, as on the wire.
	Fields events.Value
}

// An Option changes how a zone is set up.
type Option func(*Zone)

// WithoutRestarts leaves out the checks after each step. It is for long simulations,
// and for events about entities that were never sensed, which a restore forgets.
func WithoutRestarts() Option { return func(z *Zone) { z.noRestarts = true } }

// AllowFaults keeps faults for [Zone.Faults] instead of failing the test.
func AllowFaults() Option { return func(z *Zone) { z.allowFaults = true } }

// Seed changes the random numbers of trees and NPCs.
func Seed(seed uint64) Option { return func(z *Zone) { z.seed = seed } }

// New begins a test with an empty zone.
func New(t testing.TB, definitions []nodes.Definition, options ...Option) *Zone {
	t.Helper()
	z := &Zone{t: t, defs: definitions, store: &store{}, world: newGameWorld(), twinIDs: map[string]string{}}
	for _, set := range options {
		set(z)
	}
	z.live = z.open(z.startTime(), z.store, z.noteFault)
	if !z.noRestarts {
		z.twin = z.open(z.startTime(), nil, nil)
	}
	return z
}

// startTime varies with the seed, because an NPC's random source is seeded from the time of its spawn.
func (z *Zone) startTime() time.Time {
	return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(z.seed%1e6) * time.Second)
}

func (z *Zone) must(err error) {
	z.t.Helper()
	if err != nil {
		z.t.Fatal(err)
	}
}

func (z *Zone) encode(first events.Data, rest []events.Data) events.Body {
	z.t.Helper()
	merged := events.Data{}
	for _, data := range append([]events.Data{first}, rest...) {
		maps.Copy(merged, data)
	}
	body, err := merged.Body()
	z.must(err)
	return body
}

// Send gives the zone a durable event.
func (z *Zone) Send(name string, data ...events.Data) {
	z.t.Helper()
	z.SendTo(Town, name, data...)
}

// SendTo gives any owner an event, such as a player who takes a quest.
func (z *Zone) SendTo(owner events.Owner, name string, data ...events.Data) {
	z.t.Helper()
	e := events.Event{Owner: owner, Name: name, Data: z.encode(nil, data)}
	z.step(name, func(inv *invoker.Invoker) error {
		e := e
		if id, known := z.twinIDs[e.Data.Get("to").Text()]; known && inv == z.twin {
			e.Data = z.encode(nil, append(slices.Clip(data), events.Data{"to": id}))
		}
		return inv.HandleEvent(e)
	}, func(sent []events.Command) {
		rejected := func(c events.Command) bool { return c.Name == events.EventRejected }
		if owner == Town && !slices.ContainsFunc(sent, rejected) {
			z.world.follow(e)
		}
	})
}

// Spawn sends npc.spawn.
func (z *Zone) Spawn(id, brain string, pos npcai.Vec, data ...events.Data) {
	z.t.Helper()
	z.Send(npcai.Spawned, append([]events.Data{{"npc": id, "brain": brain, "pos": pos}}, data...)...)
}

// Sense reports some fields of an entity.
func (z *Zone) Sense(id string, fields ...events.Data) {
	z.t.Helper()
	entity := z.encode(events.Data{"id": id}, fields).Value()
	z.world.merge(id, entity)
	z.sense(events.Data{"entities": []events.Value{entity}})
}

// Player reports a player at a position. A new one is hostile and of level 1, unless
// fields say otherwise.
func (z *Zone) Player(id string, pos npcai.Vec, fields ...events.Data) {
	z.t.Helper()
	first := events.Data{"pos": pos}
	if z.world.entities[id] == nil {
		first = events.Data{"pos": pos, "kind": "player", "attitude": "hostile", "level": 1}
	}
	z.Sense(id, append([]events.Data{first}, fields...)...)
}

// Gone reports that an entity has left.
func (z *Zone) Gone(id string) {
	z.t.Helper()
	z.world.lose(id)
	z.sense(events.Data{"gone": []string{id}})
}

// Sight answers check_sight, whether or not it was asked.
func (z *Zone) Sight(npc, target string, isClear bool) {
	z.t.Helper()
	z.world.sight[line{npc, target}] = isClear
	z.sense(events.Data{"sight": []events.Data{{"from": npc, "to": target, "clear": isClear}}})
}

// Arrive puts an NPC at a position and sends arrived.
func (z *Zone) Arrive(npc string, pos npcai.Vec) {
	z.t.Helper()
	z.Sense(npc, events.Data{"pos": pos})
	z.Send(npcai.Arrived, events.Data{"npc": npc})
}

func (z *Zone) sense(message events.Data) {
	z.t.Helper()
	m := invoker.LiveMessage{Owner: Town, Data: []byte(z.encode(message, nil))}
	z.step("sense "+string(m.Data), func(inv *invoker.Invoker) error { return inv.HandleLive(m, time.Time{}) }, nil)
}

// Advance passes time, stopping at each think and timer.
func (z *Zone) Advance(d time.Duration) {
	z.t.Helper()
	for end := z.live.Now().Add(d); z.live.Now().Before(end); {
		next := end
		timer, err := z.live.NextDue()
		z.must(err)
		for _, due := range []time.Time{timer, z.live.NextThink()} {
			if due.After(z.live.Now()) && due.Before(next) {
				next = due
			}
		}
		z.step("a think or timer", func(inv *invoker.Invoker) error { inv.SetTime(next); return nil }, nil)
	}
}

// Crash restarts from what was committed, as after kill -9, and answers zone.resync
// with a full update. The twin, which loses nothing, is dropped.
func (z *Zone) Crash() {
	z.t.Helper()
	z.Outage(0)
}

// Outage is [Zone.Crash] with a restart that comes d later. The game stands still meanwhile.
func (z *Zone) Outage(d time.Duration) {
	z.t.Helper()
	z.twin = nil
	z.live = z.open(z.live.Now().Add(d), z.store, z.noteFault)
	z.step(crash, z.world.resync, nil)
}

// Patch is [Zone.Crash] with a restart under other definitions.
func (z *Zone) Patch(definitions []nodes.Definition) {
	z.t.Helper()
	z.defs = definitions
	z.Crash()
}

// Now returns the time since the test began.
func (z *Zone) Now() time.Duration { return z.live.Now().Sub(z.startTime()) }

// Intents takes the intents sent since the last call.
func (z *Zone) Intents() (intents []Intent) {
	intents, z.intents = z.intents, nil
	return intents
}

// Commands takes the commands sent to any owner since the last call.
func (z *Zone) Commands() (commands []events.Command) {
	commands, z.commands = z.commands, nil
	return commands
}

// Faults takes the faults since the last call; see [AllowFaults].
func (z *Zone) Faults() (faults []error) {
	faults, z.faults = z.faults, nil
	return faults
}

// Commits returns how many steps have had something to write to disk.
func (z *Zone) Commits() int { return z.store.commits }

// NPC returns an NPC as the query "npcs" lists it, or the zero value.
func (z *Zone) NPC(id string) npcai.Listed {
	z.t.Helper()
	for _, n := range z.list(z.live) {
		if n.ID == id {
			return n
		}
	}
	return npcai.Listed{}
}

// Query asks any owner, and decodes the answer into answer.
func (z *Zone) Query(owner events.Owner, what string, answer any) {
	z.t.Helper()
	z.query(z.live, owner, what, answer)
}

func (z *Zone) query(inv *invoker.Invoker, owner events.Owner, what string, answer any) {
	z.t.Helper()
	text, err := inv.Query(owner, what)
	z.must(err)
	z.must(events.Unmarshal(text, answer))
}

func (z *Zone) list(inv *invoker.Invoker) []npcai.Listed {
	z.t.Helper()
	var listing npcai.Listing
	z.query(inv, Town, "npcs", &listing)
	return listing.NPCs
}
