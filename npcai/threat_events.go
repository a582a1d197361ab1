package npcai

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// These events change a fight. Like [Provoked], they wait for the NPC's own brain while another is pushed.
const (
	// Taunted is Source forcing the NPC to attack it. Amount is for how long, as a [time.Duration].
	Taunted = "threat.taunt"
	// Wiped takes Source off the threat list or, with no Source, sets every entry to zero.
	Wiped = "threat.wipe"
	// Evade tells the NPC to give up its fight and go home.
	Evade = "npc.evade"
)

// resetCommand asks the game to heal a body, and perhaps to move it.
const resetCommand = "npc.reset"

const maxTauntSeconds = 3600

// An Evader is a [Mind] that may give up a fight and go home. While it does so, the NPC stays awake with no
// player near, and brain.push has no effect on it.
type Evader interface {
	Evading() bool
}

func (n *NPC) evading() bool {
	evader, ok := n.Mind().(Evader)
	if !ok {
		return false
	}
	var evading bool
	// A mind that panics here is not evading.
	_ = func() (err error) {
		defer recoverTo(&err)
		evading = evader.Evading()
		return nil
	}()
	return evading
}

// Reset asks the game to heal the NPC's body in full and, if pos is not nil, to put it there. It is a
// command, so it is committed with this step and outlasts a crash.
func (n *NPC) Reset(pos *Vec) {
	data := events.Data{"npc": n.body.ID}
	if pos != nil {
		data["pos"] = *pos
	}
	n.Scope().Emit(resetCommand, data)
}

// Engaged returns how many NPCs have an entity as their target or on their threat list.
func (n *NPC) Engaged(id string) int {
	n.endSkip() // Changes to the count are not followed.
	return len(n.zone.npcs.foes[id])
}

func (r *router) taunted(f *fieldReader) error {
	n, source, seconds := r.npcs.named(f), f.id("source"), required[float64](f, "seconds")
	if seconds < 0 || seconds > maxTauntSeconds {
		f.check(fmt.Errorf(`field "seconds" is %g: want 0 to %d`, seconds, maxTauntSeconds))
	}
	return r.forward(n, f, Event{Name: Taunted, Source: source, Amount: int64(seconds * float64(time.Second)), Data: f.Data})
}

func (r *router) wiped(f *fieldReader) error {
	e := Event{Name: Wiped, Data: f.Data}
	if !f.Data.Get("source").IsNil() {
		e.Source = f.id("source")
	}
	switch {
	case !f.Data.Get("npc").IsNil():
		return r.forward(r.npcs.named(f), f, e)
	case f.err != nil:
		return f.err
	case e.Source == "":
		return errors.New(`want the field "npc", the field "source" or both`)
	}
	// The threats of an NPC with a pushed brain wait in its backlog, where foes does not see them.
	waiting := slices.DeleteFunc(slices.Collect(maps.Keys(r.npcs.pushed)), func(n *NPC) bool {
		return !slices.ContainsFunc(n.pushed.backlog, func(b backlogEntry) bool { return b.ID == e.Source })
	})
	r.minds.tellAll(e, append(waiting, r.npcs.foes.of(e.Source)...)...)
	return nil
}

func (r *router) evade(f *fieldReader) error {
	return r.forward(r.npcs.named(f), f, Event{Name: Evade, Data: f.Data})
}
