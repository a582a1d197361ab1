package npctest

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
)

// A gameWorld is the world as the test has told it, kept to answer zone.resync.
type gameWorld struct {
	entities map[string]map[string]events.Value
	sight    map[line]bool
	// bodies says, for each NPC, whether its body is there.
	bodies map[string]bool
}

type line struct{ from, to string }

func newGameWorld() gameWorld {
	return gameWorld{entities: map[string]map[string]events.Value{}, sight: map[line]bool{}, bodies: map[string]bool{}}
}

func (w *gameWorld) merge(id string, fields events.Value) {
	if w.entities[id] == nil {
		w.entities[id] = map[string]events.Value{}
	}
	for name, v := range fields.Fields() {
		if name == "facts" {
			facts := maps.Collect(w.entities[id][name].Fields())
			maps.Insert(facts, v.Fields())
			v = events.Map(facts)
		}
		w.entities[id][name] = v
	}
	if _, npc := w.bodies[id]; npc {
		w.bodies[id] = true
	}
}

func (w *gameWorld) lose(id string) {
	delete(w.entities, id)
	if w.bodies[id] {
		w.bodies[id] = false
	}
}

// follow keeps up with what a durable event says of the world.
func (w *gameWorld) follow(e events.Event) {
	switch id := e.Data.Get("npc").Text(); e.Name {
	case npcai.Spawned:
		if _, again := w.bodies[id]; again {
			delete(w.entities, id)
		}
		delete(w.entities[id], "pos")
		maps.DeleteFunc(w.sight, func(l line, _ bool) bool { return l.from == id })
		w.bodies[id] = true
	case npcai.Removed:
		w.lose(id)
	case npcai.Died:
		if dead := w.entities[e.Data.Get("entity").Text()]; dead != nil {
			dead["health"] = events.Int(0)
		}
	case "reset":
		*w = newGameWorld()
	}
}

// resync gives a restored zone a full update.
func (w *gameWorld) resync(inv *invoker.Invoker) error {
	var gone []string
	for id, there := range w.bodies {
		if !there {
			gone = append(gone, id)
		}
	}
	slices.Sort(gone)
	var sight []events.Data
	for l, isClear := range w.sight {
		sight = append(sight, events.Data{"from": l.from, "to": l.to, "clear": isClear})
	}
	message, err := json.Marshal(events.Data{
		"full": true, "entities": slices.Collect(maps.Values(w.entities)), "gone": gone, "sight": sight,
	})
	if err != nil {
		return err
	}
	return inv.HandleLive(invoker.LiveMessage{Owner: Town, Data: message}, time.Time{})
}
