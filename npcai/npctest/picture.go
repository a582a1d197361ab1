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

// A picture is the world as the test has told it, kept to answer zone.resync.
type picture struct {
	entities map[string]map[string]events.Value
	sight    map[line]bool
	// bodies says, for each NPC, whether its body is there.
	bodies map[string]bool
}

type line struct{ from, to string }

func newPicture() picture {
	return picture{entities: map[string]map[string]events.Value{}, sight: map[line]bool{}, bodies: map[string]bool{}}
}

func (p *picture) merge(id string, fields events.Value) {
	if p.entities[id] == nil {
		p.entities[id] = map[string]events.Value{}
	}
	for name, v := range fields.Fields() {
		if name == "facts" {
			facts := maps.Collect(p.entities[id][name].Fields())
			maps.Insert(facts, v.Fields())
			v = events.Map(facts)
		}
		p.entities[id][name] = v
	}
	if _, npc := p.bodies[id]; npc {
		p.bodies[id] = true
	}
}

func (p *picture) lose(id string) {
	delete(p.entities, id)
	if p.bodies[id] {
		p.bodies[id] = false
	}
}

// follow keeps up with what a durable event says of the world.
func (p *picture) follow(e events.Event) {
	switch id := e.Data.Get("npc").Text(); e.Name {
	case npcai.Spawned:
		if _, again := p.bodies[id]; again {
			delete(p.entities, id)
		}
		delete(p.entities[id], "pos")
		maps.DeleteFunc(p.sight, func(l line, _ bool) bool { return l.from == id })
		p.bodies[id] = true
	case npcai.Removed:
		p.lose(id)
	case npcai.Died:
		if dead := p.entities[e.Data.Get("entity").Text()]; dead != nil {
			dead["health"] = events.Int(0)
		}
	case "reset":
		*p = newPicture()
	}
}

// resync gives a restored zone the whole picture.
func (p *picture) resync(inv *invoker.Invoker) error {
	var gone []string
	for id, there := range p.bodies {
		if !there {
			gone = append(gone, id)
		}
	}
	slices.Sort(gone)
	var sight []events.Data
	for l, isClear := range p.sight {
		sight = append(sight, events.Data{"from": l.from, "to": l.to, "clear": isClear})
	}
	message, err := json.Marshal(events.Data{
		"full": true, "entities": slices.Collect(maps.Values(p.entities)), "gone": gone, "sight": sight,
	})
	if err != nil {
		return err
	}
	return inv.HandleLive(invoker.LiveMessage{Owner: Town, Data: message}, time.Time{})
}
