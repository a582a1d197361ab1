package npctest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Game is a [Zone] with a simulated game server, which moves bodies, lands hits and carries out
// commands. Its dice come from [Seed], so one seed always plays the same fight. It stops the test
// if the zone rejects one of its events.
type Game struct {
	*Zone
	// Tick is the length of one step of the simulation: 250 ms.
	Tick time.Duration
	// Templates are the bodies that npc.create may ask for, by name. A respawn needs none.
	Templates map[string]Body
	// Spells give the effect of each cast, by name. Any other cast is only logged.
	Spells map[string]Spell
	// Blocked, if it is set, says whether something stands between two points. It stops moves,
	// blows and lines of sight.
	Blocked func(from, to npcai.Vec) bool

	settings npcai.Settings
	bodies   map[string]*Body
	// added holds each NPC's body as it began, for a respawn.
	added map[string]Body
	dice  *rand.Rand
	log   []string

	// pending is what the zone has sent and the game has yet to carry out, in order.
	pending []func()
	// unsent are the events that follow the next sense message.
	unsent []gameEvent
}

type gameEvent struct {
	name string
	data events.Data
}

// NewGame begins a test with an empty game.
func NewGame(t testing.TB, definitions []nodes.Definition, options ...Option) *Game {
	t.Helper()
	g := &Game{
		Zone: New(t, definitions, options...), Tick: 250 * time.Millisecond,
		Templates: map[string]Body{}, Spells: map[string]Spell{}, bodies: map[string]*Body{}, added: map[string]Body{},
	}
	g.dice = rand.New(rand.NewPCG(g.seed, 0))
	g.listener = g.receive
	for _, d := range definitions {
		if settings, ok := d.(npcai.Settings); ok {
			g.settings = settings
		}
	}
	return g
}

// Add puts bodies in the game, in place of any with their ids. That is also how a player comes back to life.
func (g *Game) Add(bodies ...Body) {
	g.t.Helper()
	for _, b := range bodies {
		if b.ID == "" {
			g.t.Fatal("a body needs an ID")
		}
		b.fillDefaults(g.settings)
		g.bodies[b.ID] = &b
		g.note("%s appears", b.ID)
		if !b.isPlayer() {
			g.added[b.ID] = b
			g.Spawn(b.ID, b.Brain, b.Pos, events.Data{"level": b.Level}, b.Spawn)
		}
	}
	g.report()
}

// Remove takes a body out of the game.
func (g *Game) Remove(id string) {
	g.t.Helper()
	b := g.mustFind(id)
	g.report()
	delete(g.bodies, id)
	if g.note("%s is removed", id); b.isPlayer() {
		g.Gone(id)
	} else {
		g.Send(npcai.Removed, events.Data{"npc": id})
	}
}

// Body returns a body, or nil. The zone learns of changes to it at the next tick.
func (g *Game) Body(id string) *Body { return g.bodies[id] }

// Bodies returns the bodies, dead ones included, in order of id.
func (g *Game) Bodies() []*Body {
	return slices.SortedFunc(maps.Values(g.bodies), func(a, b *Body) int { return cmp.Compare(a.ID, b.ID) })
}

func (g *Game) mustFind(id string) *Body {
	g.t.Helper()
	if g.bodies[id] == nil {
		g.t.Fatalf("the game has no body named %q", id)
	}
	return g.bodies[id]
}

// Play runs the game for d, rounded up to whole ticks.
func (g *Game) Play(d time.Duration) {
	g.t.Helper()
	for end := g.Now() + d; g.Now() < end; {
		g.playTick()
	}
}

// PlayUntil runs the game until done reports true. If that takes longer than limit, it stops the
// test and shows the end of the log.
func (g *Game) PlayUntil(limit time.Duration, done func() bool) {
	g.t.Helper()
	for end := g.Now() + limit; !done(); g.playTick() {
		if g.Now() >= end {
			g.t.Fatalf("with seed %d, the game is not done after %v:\n%s", g.seed, limit, g.logTail())
		}
	}
}

func (g *Game) playTick() {
	g.t.Helper()
	if g.Tick <= 0 {
		g.t.Fatalf("Tick is %v: want more than 0", g.Tick)
	}
	g.Advance(g.Tick)
	// Carrying one out may bring more. Those wait for the next tick, so that a tick always ends.
	pending := g.pending
	g.pending = nil
	for _, carryOut := range pending {
		carryOut()
	}
	for _, b := range g.Bodies() {
		if b.Script != nil && b.Alive() {
			b.Script(g, b)
		}
		g.act(b)
	}
	g.report()
}

func (g *Game) queue(name string, data events.Data) {
	g.unsent = append(g.unsent, gameEvent{name, data})
}

// report sends what has changed in one sense message, and then the events that are waiting.
func (g *Game) report() {
	g.t.Helper()
	var changed []events.Value
	for _, b := range g.Bodies() {
		if entity := g.encode(b.entity(), []events.Data{b.Sense}); entity != b.reported {
			b.reported = entity
			g.world.merge(b.ID, entity.Value())
			changed = append(changed, entity.Value())
		}
	}
	if len(changed) > 0 {
		g.sense(events.Data{"entities": changed})
	}
	unsent := g.unsent
	g.unsent = nil
	for _, e := range unsent {
		g.Send(e.name, e.data)
	}
}

// Log returns a line for each thing that has happened, such as "2.5s ogre hits ann for 31".
func (g *Game) Log() []string { return slices.Clone(g.log) }

func (g *Game) note(format string, args ...any) {
	g.log = append(g.log, g.Now().String()+" "+fmt.Sprintf(format, args...))
}

func (g *Game) logTail() (text string) {
	const lines = 30
	for _, line := range g.log[max(len(g.log)-lines, 0):] {
		text += line + "\n"
	}
	return text
}
