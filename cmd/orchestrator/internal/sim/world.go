package sim

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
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

	mu     sync.Mutex
	bodies map[string]*Body
	// fault is the first thing that either side could not accept from the other.
	fault error

	// unsent are the events that the stream has yet to acknowledge, oldest first.
	unsent []events.Event
	// obeyed are the ids of the commands carried out, which may come again.
	obeyed map[string]bool

	senseSeq, intentSeq uint64
	// gone, sight and whole say what the next sense message owes beside changes.
	gone  []string
	sight []sighting
	whole bool
}

// Start runs an empty world until [World.Close]. Templates are the bodies that
// npc.create may ask for, by name.
func Start(zone string, templates map[string]Body) *World {
	ctx, stop := context.WithCancel(context.Background())
	w := &World{
		zone: zone, templates: templates, stop: stop, done: make(chan struct{}),
		bodies: map[string]*Body{}, obeyed: map[string]bool{},
	}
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
	for _, b := range w.all() {
		w.act(b)
	}
	// Sense goes first, so that events speak of bodies that the zone knows.
	w.sense()
	unsent := w.unsent
	w.mu.Unlock()

	if w.link != nil {
		stored := w.link.publish(ctx, unsent)
		w.mu.Lock()
		w.unsent = w.unsent[stored:]
		w.mu.Unlock()
	}
}

func (w *World) all() (bodies []*Body) {
	for _, id := range slices.Sorted(maps.Keys(w.bodies)) {
		bodies = append(bodies, w.bodies[id])
	}
	return bodies
}

// Owner returns the zone's, for queries.
func (w *World) Owner() events.Owner { return events.Owner("zone." + w.zone) }

// send gives an event its id now, so that it counts once however often it is tried.
func (w *World) send(name string, data events.Data) {
	body, err := data.Body()
	if err != nil {
		w.fail(fmt.Errorf("send %s: %w", name, err))
		return
	}
	w.unsent = append(w.unsent, events.Event{ID: rand.Text(), Owner: w.Owner(), Name: name, Data: body})
}

func (w *World) fail(err error) {
	if w.fault == nil {
		w.fault = err
	}
}

// Err returns the first message that either side refused, or misuse of the world.
func (w *World) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fault
}

// Add puts bodies in the world at full health, in place of any with their ids.
func (w *World) Add(bodies ...Body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range bodies {
		w.add(b)
	}
}

// Remove takes a body out of the world.
func (w *World) Remove(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(id)
}

// Send gives the zone an event, such as speech or a pet's order.
func (w *World) Send(name string, data events.Data) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(name, data)
}

// Steer is a player's hand on the controls.
func (w *World) Steer(id string, i Intent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.living(id) {
		w.bodies[id].Intent = i
	}
}

// Shoot lands one blow from any distance.
func (w *World) Shoot(attacker, target string, damage int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.living(attacker) && w.living(target) {
		w.strike(w.bodies[attacker], w.bodies[target], damage)
	}
}

func (w *World) living(id string) bool {
	if b := w.bodies[id]; b != nil && b.Alive() {
		return true
	}
	w.fail(fmt.Errorf("no living body is named %q", id))
	return false
}

// Body returns a copy of a body, or the zero value.
func (w *World) Body(id string) Body {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b := w.bodies[id]; b != nil {
		return *b
	}
	return Body{}
}

// Bodies returns a copy of each body, in order of id.
func (w *World) Bodies() (bodies []Body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.all() {
		bodies = append(bodies, *b)
	}
	return bodies
}
