package npctest

import (
	"cmp"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A Body is an NPC of a [Game] or, if it has no Brain, a player. A zero field takes its default.
type Body struct {
	ID, Brain string
	Pos       npcai.Vec
	// Level is 1 by default, MaxHP is 100, and HP is MaxHP.
	Level, MaxHP, HP int
	// Damage is that of an average blow. Each is rolled within a fifth of it.
	Damage int
	// Swing is the time between blows: 1 s.
	Swing time.Duration
	// Speed is in units a second, and Reach is how far its blows carry: 300 and 30, through [npcai.Settings.Scale].
	Speed, Reach float64
	// Spawn holds further fields for npc.spawn, such as "group" or "path". Sense holds further
	// fields for each report of the body, such as "stealthed". A player is hostile unless it says otherwise.
	Spawn, Sense events.Data
	// Script plays a player.
	Script Script
	// Intent is what the body is doing: attack, move, follow or nothing. The zone sets an NPC's.
	Intent npcai.Intent

	velocity npcai.Vec
	// readyAt is when it may next strike.
	readyAt time.Duration
	// tanking says that its blows earn extra threat.
	tanking bool
	// evading says that its move is an evade, during which blows do it no harm.
	evading bool
	// moveID is the id of its move, which the game echoes when that ends.
	moveID events.Value
	// reported is what the zone was last told of it.
	reported events.Body
}

// Alive reports whether it has hit points left. A nil Body has none.
func (b *Body) Alive() bool { return b != nil && b.HP > 0 }

func (b *Body) isPlayer() bool { return b.Brain == "" }

func (b *Body) health() float64 { return min(max(float64(b.HP)/float64(b.MaxHP), 0), 1) }

func (b *Body) fillDefaults(settings npcai.Settings) {
	b.Level, b.MaxHP, b.Swing = cmp.Or(b.Level, 1), cmp.Or(b.MaxHP, 100), cmp.Or(b.Swing, time.Second)
	b.HP, b.Speed, b.Reach = cmp.Or(b.HP, b.MaxHP), cmp.Or(b.Speed, settings.Scale(300)), cmp.Or(b.Reach, settings.Scale(30))
	b.reported = ""
}

func (b *Body) entity() events.Data {
	entity := events.Data{"id": b.ID, "kind": "npc", "pos": b.Pos, "vel": b.velocity, "level": b.Level, "health": b.health()}
	if b.isPlayer() {
		entity["kind"], entity["attitude"] = "player", npcai.Hostile
	}
	return entity
}

// act carries out a body's intent for one tick.
func (g *Game) act(b *Body) {
	b.velocity = npcai.Vec{}
	switch target := g.bodies[b.Intent.Target]; {
	case !b.Alive():
	case b.Intent.Do == "move":
		if g.blocked(b.Pos, b.Intent.To) {
			g.endMove(b, npcai.MoveFailed)
		} else if g.approach(b, b.Intent.To, 0) {
			g.endMove(b, npcai.Arrived)
		}
	case !target.Alive():
	case g.blocked(b.Pos, target.Pos):
		if b.Intent.Do == "attack" && !b.isPlayer() && g.swing(b) {
			g.queue(npcai.MoveFailed, events.Data{"npc": b.ID})
		}
	case b.Intent.Do == "follow":
		g.approach(b, target.Pos, b.Intent.Distance)
	case b.Intent.Do == "attack" && g.approach(b, target.Pos, b.Reach) && g.swing(b):
		g.strike(b, target, g.roll(b.Damage))
	}
}

func (g *Game) blocked(from, to npcai.Vec) bool { return g.Blocked != nil && g.Blocked(from, to) }

// approach takes a step toward a point, and reports whether the body is then within a distance of it.
func (g *Game) approach(b *Body, to npcai.Vec, within float64) bool {
	const rounding = 1e-6
	way := to.Sub(b.Pos)
	left, stride := way.Len()-within, b.Speed*min(cmp.Or(b.Intent.Speed, 1), 1)*g.Tick.Seconds()
	if left > rounding {
		step := way.Scale(min(left, stride) / way.Len())
		b.Pos, b.velocity = b.Pos.Add(step), step.Scale(1/g.Tick.Seconds())
	}
	return left <= stride
}

func (g *Game) endMove(b *Body, event string) {
	if b.Intent, b.evading = (npcai.Intent{}), false; b.isPlayer() {
		return
	}
	data := events.Data{"npc": b.ID}
	if !b.moveID.IsNil() {
		data["move"] = b.moveID
	}
	g.note("%s %s", b.ID, event)
	g.queue(event, data)
}

// swing reports whether a body is ready for another blow, and if so starts the wait for the next.
func (g *Game) swing(b *Body) bool {
	if g.Now() < b.readyAt {
		return false
	}
	b.readyAt = g.Now() + b.Swing
	return true
}

func (g *Game) roll(average int) int {
	return int(math.Round(float64(average) * (0.8 + 0.4*g.dice.Float64())))
}

// Hit lands a blow of exactly that damage, from any distance, and tells the zone at once.
func (g *Game) Hit(attacker, target string, damage int) {
	g.t.Helper()
	g.strike(g.mustFind(attacker), g.mustFind(target), damage)
	g.report()
}

// Heal is [Game.Hit] for healing. It does not raise the dead.
func (g *Game) Heal(healer, target string, amount int) {
	g.t.Helper()
	g.heal(g.mustFind(healer), g.mustFind(target), amount)
	g.report()
}

func (g *Game) strike(attacker, target *Body, damage int) {
	if !target.Alive() {
		return
	}
	if target.evading {
		damage = 0
	}
	target.HP = max(target.HP-damage, 0)
	g.note("%s hits %s for %d", attacker.ID, target.ID, damage)
	g.queue(npcai.Attacked, events.Data{"attacker": attacker.ID, "target": target.ID, "damage": damage})
	if attacker.tanking && !target.isPlayer() {
		g.queue(npcai.Provoked, events.Data{"npc": target.ID, "source": attacker.ID, "amount": tankThreat * damage})
	}
	if !target.Alive() {
		target.Intent = npcai.Intent{}
		g.note("%s dies", target.ID)
		g.queue(npcai.Died, events.Data{"entity": target.ID, "killer": attacker.ID})
	}
}

func (g *Game) heal(healer, target *Body, amount int) {
	if amount = min(amount, target.MaxHP-target.HP); amount > 0 && target.Alive() {
		target.HP += amount
		g.note("%s heals %s for %d", healer.ID, target.ID, amount)
		g.queue(npcai.Healed, events.Data{"healer": healer.ID, "target": target.ID, "amount": amount})
	}
}

// A Spell is what a cast does in a [Game]. It lands at once, from any distance.
type Spell struct {
	// Damage and Healing are rolled as blows are.
	Damage, Healing int
	// Radius, if it is set, turns the damage on every player that near the target.
	Radius float64
	// Effect, which may be nil, does anything else, such as raising the caster's Damage.
	Effect func(caster, target *Body)
}

func (g *Game) cast(caster, target *Body, name string) {
	spell := g.Spells[name]
	g.note("%s casts %s on %s", caster.ID, name, target.ID)
	for _, b := range g.Bodies() {
		inBlast := spell.Radius > 0 && b.isPlayer() && b.Pos.Distance(target.Pos) <= spell.Radius
		if spell.Damage > 0 && (inBlast || spell.Radius == 0 && b == target) {
			g.strike(caster, b, g.roll(spell.Damage))
		}
	}
	if spell.Healing > 0 {
		g.heal(caster, target, g.roll(spell.Healing))
	}
	if spell.Effect != nil {
		spell.Effect(caster, target)
	}
}
