package gameserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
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
	// Move is the id of a move, which goes back with arrived.
	Move int64 `json:"move"`
}

// Alive reports whether it has hit points left.
func (b Body) Alive() bool { return b.HP > 0 }

// physics moves the bodies and resolves their blows, and reports what happens to an outbox.
type physics struct {
	byID map[string]*Body
	out  *outbox
}

func (p *physics) add(b Body) {
	b.Level, b.MaxHP, b.Speed, b.Reach = cmp.Or(b.Level, 10), cmp.Or(b.MaxHP, 100), cmp.Or(b.Speed, 300), cmp.Or(b.Reach, 30)
	b.HP, b.sensed = b.MaxHP, entity{}
	p.byID[b.ID] = &b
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
	p.out.send("npc.spawn", spawn)
}

func (p *physics) remove(id string) {
	b := p.byID[id]
	if b == nil {
		return
	}
	delete(p.byID, id)
	if b.Brain == "" {
		p.out.gone = append(p.out.gone, id)
	} else {
		p.out.send("npc.despawn", events.Data{"npc": id})
	}
}

// act carries out a body's intent for one tick.
func (p *physics) act(b *Body) {
	b.vel, b.cooldown = npcai.Vec{}, max(b.cooldown-tick, 0)
	switch target := p.byID[b.Intent.Target]; {
	case !b.Alive():
	case b.Intent.Do == "move":
		if b.approach(b.Intent.To, 0) {
			if b.Brain != "" {
				p.out.send("arrived", events.Data{"npc": b.ID, "move": b.Intent.Move})
			}
			b.Intent = Intent{}
		}
	case target == nil || !target.Alive():
	case b.Intent.Do == "follow":
		b.approach(target.Pos, b.Intent.Distance)
	case b.Intent.Do == "attack" && b.approach(target.Pos, b.Reach) && b.cooldown == 0:
		p.strike(b, target, b.Damage)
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

func (p *physics) strike(attacker, target *Body, damage int) {
	attacker.cooldown = swingTime
	attacker.Blows++
	target.HP = max(target.HP-damage, 0)
	p.out.send("attacked", events.Data{"attacker": attacker.ID, "target": target.ID, "damage": damage})
	if !target.Alive() {
		target.Intent = Intent{}
		p.out.send("died", events.Data{"entity": target.ID, "killer": attacker.ID})
	}
}

func (p *physics) all() (bodies []*Body) {
	for _, id := range slices.Sorted(maps.Keys(p.byID)) {
		bodies = append(bodies, p.byID[id])
	}
	return bodies
}

func (p *physics) living(id string) bool {
	if b := p.byID[id]; b != nil && b.Alive() {
		return true
	}
	p.out.fail(fmt.Errorf("no living body is named %q", id))
	return false
}

// obey ignores the intents that change only how a body looks.
func (p *physics) obey(b *Body, i Intent) {
	switch i.Do {
	case "attack", "move", "follow":
		b.Intent = i
	case "stop":
		b.Intent = Intent{}
	case "check_sight":
		if target := p.byID[i.Target]; target != nil {
			p.out.sight = append(p.out.sight, sighting{From: b.ID, To: target.ID, Clear: !target.Covered})
		}
	}
}
