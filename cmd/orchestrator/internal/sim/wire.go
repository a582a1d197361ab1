package sim

import (
	"encoding/json"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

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

// sense tells the zone what has changed. With no connection open it keeps the
// changes, and a whole picture that is owed, for the next.
func (w *World) sense() {
	if w.link == nil || w.link.conn.IsClosed() {
		return
	}
	var changed []entity
	for _, b := range w.all() {
		if now := b.entity(); w.whole || now != b.sensed {
			changed, b.sensed = append(changed, now), now
		}
	}
	if !w.whole && len(changed)+len(w.gone)+len(w.sight) == 0 {
		return
	}
	w.senseSeq++
	message, err := json.Marshal(struct {
		Seq      uint64     `json:"seq"`
		Full     bool       `json:"full,omitempty"`
		Entities []entity   `json:"entities,omitempty"`
		Gone     []string   `json:"gone,omitempty"`
		Sight    []sighting `json:"sight,omitempty"`
	}{w.senseSeq, w.whole, changed, w.gone, w.sight})
	w.whole, w.gone, w.sight = false, nil, nil
	if err != nil {
		w.fail(fmt.Errorf("encode sense: %w", err))
		return
	}
	_ = w.link.conn.Publish(game.SenseSubject(w.zone), message) // the zone sees a loss as a gap in seq
}

func (w *World) takeIntents(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var batch struct {
		Seq      uint64 `json:"seq"`
		Rejected string `json:"rejected"`
		Intents  []struct {
			NPC  string `json:"npc"`
			Once bool   `json:"once"`
			Intent
		} `json:"intents"`
	}
	if err := json.Unmarshal(data, &batch); err != nil {
		w.fail(fmt.Errorf("decode intents: %w", err))
		return
	}
	if batch.Rejected != "" {
		w.fail(fmt.Errorf("sense rejected: %s", batch.Rejected))
	}
	if batch.Seq != w.intentSeq+1 {
		w.send("resync", events.Data{})
	}
	w.intentSeq = batch.Seq
	for _, i := range batch.Intents {
		switch b, target := w.bodies[i.NPC], w.bodies[i.Target]; {
		case b == nil || !b.Alive():
		case i.Do != "attack" || !i.Once:
			w.obey(b, i.Intent)
		case target != nil && target.Alive(): // a shot, which never misses here
			w.strike(b, target, b.Damage)
		}
	}
}

// obey passes over the intents that only a picture would show.
func (w *World) obey(b *Body, i Intent) {
	switch i.Do {
	case "attack", "move", "follow":
		b.Intent = i
	case "stop":
		b.Intent = Intent{}
	case "check_sight":
		if target := w.bodies[i.Target]; target != nil {
			w.sight = append(w.sight, sighting{From: b.ID, To: target.ID, Clear: !target.Covered})
		}
	}
}

func (w *World) takeCommand(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var cmd events.Command
	if err := json.Unmarshal(data, &cmd); err != nil {
		w.fail(fmt.Errorf("decode command: %w", err))
		return
	}
	if w.obeyed[cmd.ID] {
		return
	}
	w.obeyed[cmd.ID] = true
	switch id := cmd.Data.Get("npc").Text(); cmd.Name {
	case "zone.resync":
		w.whole = true
	case "npc.remove":
		w.remove(id)
	case "npc.create":
		b, known := w.templates[cmd.Data.Get("template").Text()]
		pos, err := events.Field[npcai.Vec](cmd.Data, "pos")
		if !known || err != nil {
			w.fail(fmt.Errorf("create %s: want a known template and a pos", cmd.Data))
			return
		}
		b.ID, b.Pos = id, pos
		w.add(b)
	case events.EventRejected:
		w.fail(fmt.Errorf("event rejected: %s", cmd.Data))
	}
}
