package main

import (
	"cmp"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const (
	maxHP, damage = 100, 25
	// topSpeed is in units a second.
	topSpeed, reach = 300.0, 30.0
	swingTime       = 500 * time.Millisecond
)

// A body is an NPC, or a player if it has no brain.
type body struct {
	id, brain string
	pos       [3]float64
	path      [][3]float64
	hp        int
	intent    client.Intent
	cooldown  time.Duration
}

type world struct {
	zone   *client.Zone
	bodies map[string]*body
	logf   func(string, ...any)
}

func (w *world) add(b body) {
	b.hp = maxHP
	w.bodies[b.id] = &b
	if b.brain != "" {
		w.zone.Send("npc.spawn", events.Data{"npc": b.id, "brain": b.brain, "pos": b.pos, "path": b.path})
	}
}

func (b *body) entity() client.Entity {
	e := client.Entity{ID: b.id, Kind: "npc", Pos: b.pos, Health: float64(b.hp) / maxHP, Fields: `{"level":10}`}
	if b.brain == "" {
		e.Kind, e.Fields = "player", `{"level":10,"attitude":"hostile"}`
	}
	return e
}

func (w *world) obeyCommand(cmd events.Command) {
	id := cmd.Data.Get("npc").Text()
	pos, noPos := events.Field[[3]float64](cmd.Data, "pos")
	switch cmd.Name {
	case "npc.create":
		w.add(body{id: id, brain: cmd.Data.Get("template").Text(), pos: pos})
	case "npc.remove":
		delete(w.bodies, id)
		w.zone.Send("npc.despawn", events.Data{"npc": id})
	case "npc.reset":
		if b := w.bodies[id]; b != nil && b.hp > 0 {
			if b.hp = maxHP; noPos == nil {
				b.pos = pos
			}
		}
	default:
		w.logf("%s %s", cmd.Name, cmd.Data)
	}
}

func (w *world) obeyIntent(i client.Intent) {
	switch b := w.bodies[i.NPC]; {
	case b == nil || b.hp == 0:
	case i.Do == "attack" && i.Once:
		w.strike(b, w.bodies[i.Target])
		w.zone.Send("attack.finished", events.Data{"npc": b.id})
	case i.Do == "move", i.Do == "attack", i.Do == "follow", i.Do == "stop":
		b.intent = i
	case i.Do == "teleport":
		b.pos = i.To
	case i.Do == "check_sight":
		w.zone.Sight(i.NPC, i.Target, true) // This world has no walls.
	}
}

// act carries out a body's standing intent for one tick.
func (w *world) act(b *body) {
	b.cooldown -= tick
	switch i, target := b.intent, w.bodies[b.intent.Target]; {
	case i.Do == "move" && b.approach(i.To, 0):
		b.intent = client.Intent{}
		w.zone.Send("arrived", events.Data{"npc": b.id, "move": i.Move})
		w.logf("%s arrives at %v", b.id, b.pos)
	case i.Do == "follow" && target != nil:
		b.approach(target.pos, i.Distance)
	case i.Do == "attack" && target != nil && b.approach(target.pos, reach) && b.cooldown <= 0:
		w.strike(b, target)
	}
}

func (w *world) strike(b, target *body) {
	if target == nil || target.hp == 0 {
		return
	}
	b.cooldown, target.hp = swingTime, max(target.hp-damage, 0)
	w.zone.Send("attacked", events.Data{"attacker": b.id, "target": target.id, "damage": damage})
	if target.hp == 0 {
		target.intent = client.Intent{}
		w.zone.Send("died", events.Data{"entity": target.id, "killer": b.id})
		w.logf("%s kills %s", b.id, target.id)
	}
}

// approach takes a step over flat ground toward a point, and reports whether the body is then within a distance of it.
func (b *body) approach(to [3]float64, within float64) bool {
	dx, dy := to[0]-b.pos[0], to[1]-b.pos[1]
	distance, stride := math.Hypot(dx, dy), topSpeed*cmp.Or(b.intent.Speed, 1)*tick.Seconds()
	if distance > within {
		left := max(distance-stride, within) / distance
		b.pos[0], b.pos[1] = to[0]-dx*left, to[1]-dy*left
	}
	return distance-stride <= within
}
