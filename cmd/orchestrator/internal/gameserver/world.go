package gameserver

import (
	"context"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const tick = 50 * time.Millisecond

// A World is one zone's game server. It is safe for concurrent use.
type World struct {
	zone      string
	templates map[string]Body
	stop      context.CancelFunc
	done      chan struct{}

	// ticking guards link. It is held for a whole tick, and is taken before mu.
	ticking sync.Mutex
	link    *link

	// mu guards the rest.
	mu     sync.Mutex
	bodies physics
	out    outbox
	// obeyed are the ids of the commands carried out, which may come again.
	obeyed map[string]bool
	// intentSeq is the number of the last batch of intents.
	intentSeq uint64
}

// Start runs an empty world until [World.Close]. Templates are the bodies that
// npc.create may ask for, by name.
func Start(zone string, templates map[string]Body) *World {
	ctx, stop := context.WithCancel(context.Background())
	w := &World{
		zone: zone, templates: templates, stop: stop, done: make(chan struct{}),
		out: outbox{owner: events.Owner("zone." + zone)}, obeyed: map[string]bool{},
	}
	w.bodies = physics{byID: map[string]*Body{}, out: &w.out}
	go w.run(ctx)
	return w
}

// Close stops the world and ends its connection.
func (w *World) Close() {
	w.stop()
	<-w.done
	w.Disconnect()
}

func (w *World) run(ctx context.Context) {
	defer close(w.done)
	for ticks := time.Tick(tick); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			w.step(ctx)
		}
	}
}

func (w *World) step(ctx context.Context) {
	w.ticking.Lock()
	defer w.ticking.Unlock()
	w.mu.Lock()
	for _, b := range w.bodies.all() {
		w.bodies.act(b)
	}
	// Sense goes first, so that events name bodies that the zone knows. With no connection
	// open, the changes are kept for the next one.
	if w.link != nil && !w.link.IsClosed() {
		if message := w.out.sense(w.bodies.all()); message != nil {
			_ = w.link.Publish(game.SenseSubject(w.zone), message) // the zone sees a loss as a gap in seq
		}
	}
	unsent := w.out.unsent
	w.mu.Unlock()

	if w.link != nil {
		stored := w.link.publish(ctx, unsent)
		w.mu.Lock()
		w.out.unsent = w.out.unsent[stored:]
		w.mu.Unlock()
	}
}

// Owner returns the zone's name as an owner, for queries.
func (w *World) Owner() events.Owner { return w.out.owner }

// Err returns the first message that either side refused, or misuse of the world.
func (w *World) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.fault
}

// Add puts bodies in the world at full health, in place of any with their ids.
func (w *World) Add(bodies ...Body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range bodies {
		w.bodies.add(b)
	}
}

// Remove takes a body out of the world.
func (w *World) Remove(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bodies.remove(id)
}

// Send gives the zone an event, such as speech or a pet's order.
func (w *World) Send(name string, data events.Data) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out.send(name, data)
}

// Steer sets what a body does, as its player would.
func (w *World) Steer(id string, i Intent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bodies.living(id) {
		w.bodies.byID[id].Intent = i
	}
}

// Shoot lands one blow from any distance.
func (w *World) Shoot(attacker, target string, damage int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bodies.living(attacker) && w.bodies.living(target) {
		w.bodies.strike(w.bodies.byID[attacker], w.bodies.byID[target], damage)
	}
}

// Body returns a copy of a body, or the zero value.
func (w *World) Body(id string) Body {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b := w.bodies.byID[id]; b != nil {
		return *b
	}
	return Body{}
}

// Bodies returns a copy of each body, in order of id.
func (w *World) Bodies() (bodies []Body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.bodies.all() {
		bodies = append(bodies, *b)
	}
	return bodies
}
