package sim

import (
	"cmp"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// swingTime is how long any body takes between blows.
const swingTime = 400 * time.Millisecond

// A Body is a player, or an NPC if it has a Brain.
type Body struct {
	ID, Brain string
	Pos       npcai.Vec
	// Level defaults to 10, MaxHP to 100, Speed to 300 units a second and Reach to 30.
	// With no Damage its blows do no harm.
	Level, MaxHP, Damage int
	Speed, Reach         float64
	// Attitude is its stance toward NPCs at large.
	Attitude               npcai.Attitude
	Faction, Group, Master string
	Path                   []npcai.Vec
	// Covered bodies fail every sight check.
	Covered bool

	// The world keeps the rest. Blows counts those that it has struck.
	HP, Blows int
	Intent    Intent

	vel      npcai.Vec
	cooldown time.Duration
	// sensed is what the zone was last told of it.
	sensed entity
}

// An Intent is what a body is doing: "attack", "move" or "follow", or else nothing.
type Intent struct {
	Do       string    `json:"do"`
	Target   string    `json:"target"`
	To       npcai.Vec `json:"to"`
	Speed    float64   `json:"speed"`
	Distance float64   `json:"distance"`
}

// Alive reports whether it has hit points left.
func (b Body) Alive() bool { return b.HP > 0 }

func (w *World) add(b Body) {
	b.Level, b.MaxHP, b.Speed, b.Reach = cmp.Or(b.Level, 10), cmp.Or(b.MaxHP, 100), cmp.Or(b.Speed, 300), cmp.Or(b.Reach, 30)
	b.HP, b.sensed = b.MaxHP, entity{}
	w.bodies[b.ID] = &b
	if b.Brain == "" {
		return
	}
	spawn := events.Data{
		"npc": b.ID, "brain": b.Brain, "pos": b.Pos, "level": b.Level,
		"group": b.Group, "faction": b.Faction, "master": b.Master,
	}
	if len(b.Path) > 0 {
		spawn["path"] = b.Path
	}
	w.send("npc.spawn", spawn)
}

func (w *World) remove(id string) {
	b := w.bodies[id]
	if b == nil {
		return
	}
	delete(w.bodies, id)
	if b.Brain == "" {
		w.gone = append(w.gone, id)
	} else {
		w.send("npc.despawn", events.Data{"npc": id})
	}
}

// act carries out a body's intent for one tick.
func (w *World) act(b *Body) {
	b.vel, b.cooldown = npcai.Vec{}, max(b.cooldown-tick, 0)
	switch target := w.bodies[b.Intent.Target]; {
	case !b.Alive():
	case b.Intent.Do == "move":
		if b.approach(b.Intent.To, 0) {
			b.Intent = Intent{}
			if b.Brain != "" {
				w.send("arrived", events.Data{"npc": b.ID})
			}
		}
	case target == nil || !target.Alive():
	case b.Intent.Do == "follow":
		b.approach(target.Pos, b.Intent.Distance)
	case b.Intent.Do == "attack" && b.approach(target.Pos, b.Reach) && b.cooldown == 0:
		w.strike(b, target, b.Damage)
	}
}

// approach takes a step toward a point, and reports whether that brought it within
// a distance.
func (b *Body) approach(to npcai.Vec, within float64) bool {
	way := to.Sub(b.Pos)
	left, stride := way.Len()-within, b.Speed*min(cmp.Or(b.Intent.Speed, 1), 1)*tick.Seconds()
	if left > 1e-6 {
		step := way.Scale(min(left, stride) / way.Len())
		b.Pos, b.vel = b.Pos.Add(step), step.Scale(1/tick.Seconds())
	}
	return left <= stride
}

func (w *World) strike(attacker, target *Body, damage int) {
	attacker.cooldown = swingTime
	attacker.Blows++
	target.HP = max(target.HP-damage, 0)
	w.send("attacked", events.Data{"attacker": attacker.ID, "target": target.ID, "damage": damage})
	if !target.Alive() {
		target.Intent = Intent{}
		w.send("died", events.Data{"entity": target.ID, "killer": attacker.ID})
	}
}
