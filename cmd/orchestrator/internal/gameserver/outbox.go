package gameserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// An outbox holds what the zone has yet to be told.
type outbox struct {
	owner events.Owner
	// unsent are the events that the stream has yet to acknowledge, oldest first.
	unsent []events.Event
	// fault is the first thing that either side could not accept from the other.
	fault error

	senseSeq uint64
	// gone and sight go in the next sense message. If full is set, so does every body.
	gone  []string
	sight []sighting
	full  bool
}

// send gives an event its id now, so that it counts once however often it is tried.
func (o *outbox) send(name string, data events.Data) {
	body, err := data.Body()
	if err != nil {
		o.fail(fmt.Errorf("send %s: %w", name, err))
		return
	}
	o.unsent = append(o.unsent, events.Event{ID: rand.Text(), Owner: o.owner, Name: name, Data: body})
}

func (o *outbox) fail(err error) {
	if o.fault == nil {
		o.fault = err
	}
}

// An entity is a body as a sense message has it.
type entity struct {
	ID       string         `json:"id"`
	Kind     string         `json:"kind"`
	Pos      npcai.Vec      `json:"pos"`
	Vel      npcai.Vec      `json:"vel"`
	Level    int            `json:"level"`
	Health   float64        `json:"health"`
	Attitude npcai.Attitude `json:"attitude,omitempty"`
	Faction  string         `json:"faction,omitempty"`
	Master   string         `json:"master,omitempty"`
}

type sighting struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Clear bool   `json:"clear"`
}

func (b *Body) entity() entity {
	e := entity{
		ID: b.ID, Kind: "npc", Pos: b.Pos, Vel: b.vel, Level: b.Level, Health: float64(b.HP) / float64(b.MaxHP),
		Attitude: b.Attitude, Faction: b.Faction, Master: b.Master,
	}
	if b.Brain == "" {
		e.Kind = "player"
	}
	return e
}

// sense returns the next sense message, or nil if nothing has changed.
func (o *outbox) sense(bodies []*Body) []byte {
	var changed []entity
	for _, b := range bodies {
		if now := b.entity(); o.full || now != b.sensed {
			changed, b.sensed = append(changed, now), now
		}
	}
	if !o.full && len(changed)+len(o.gone)+len(o.sight) == 0 {
		return nil
	}
	o.senseSeq++
	message, err := json.Marshal(struct {
		Seq      uint64     `json:"seq"`
		Full     bool       `json:"full,omitempty"`
		Entities []entity   `json:"entities,omitempty"`
		Gone     []string   `json:"gone,omitempty"`
		Sight    []sighting `json:"sight,omitempty"`
	}{o.senseSeq, o.full, changed, o.gone, o.sight})
	o.full, o.gone, o.sight = false, nil, nil
	if err != nil {
		o.fail(fmt.Errorf("encode sense: %w", err))
	}
	return message
}
