package npctest

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// receive keeps what a step of the zone has sent, to be carried out at the next tick.
func (g *Game) receive(intents []Intent, commands []events.Command) {
	for _, i := range intents {
		g.pending = append(g.pending, func() { g.obeyIntent(i) })
	}
	for _, c := range commands {
		if c.Owner == Town {
			g.pending = append(g.pending, func() { g.obeyCommand(c) })
		}
	}
}

func (g *Game) obeyIntent(i Intent) {
	g.t.Helper()
	b, target := g.bodies[i.NPC], g.bodies[i.Fields.Get("target").Text()]
	if i.Do == "say" { // The dead may have last words.
		g.note("%s says %q", i.NPC, i.Fields.Get("text").Text())
	}
	if !b.Alive() {
		return
	}
	switch once := i.Fields.Get("once").Equal(events.Bool(true)); {
	case i.Do == "attack" && once:
		if target != nil && !g.blocked(b.Pos, target.Pos) {
			g.strike(b, target, g.roll(b.Damage))
		}
		g.queue(npcai.AttackFinished, events.Data{"npc": b.ID, "target": i.Fields.Get("target").Text(), "attack": i.Fields.Get("attack").Text()})
	case i.Do == "attack", i.Do == "move", i.Do == "follow", i.Do == "stop":
		g.steer(b, i)
	case i.Do == "cast":
		if target == nil {
			target = b
		}
		g.cast(b, target, i.Fields.Get("spell").Text())
	case i.Do == "teleport":
		b.Pos = g.place(i.Fields.Get("to"))
		g.note("%s teleports to %s", b.ID, rounded(b.Pos))
	case i.Do == "check_sight":
		if target != nil {
			g.Sight(b.ID, target.ID, !g.blocked(b.Pos, target.Pos))
		}
	}
}

// steer sets a body's standing intent. A repeat, such as follows a crash, is not logged.
func (g *Game) steer(b *Body, i Intent) {
	g.t.Helper()
	next := npcai.Intent{
		Do: i.Do, Target: i.Fields.Get("target").Text(), Speed: i.Fields.Get("speed").Float(), Distance: i.Fields.Get("distance").Float(),
	}
	switch i.Do {
	case "stop":
		next = npcai.Intent{}
	case "move":
		next.To, next.HasTo = g.place(i.Fields.Get("to")), true
	}
	b.evading = i.Fields.Get("evade").Equal(events.Bool(true))
	if b.moveID = i.Fields.Get("move"); next == b.Intent {
		return
	}
	switch b.Intent = next; i.Do {
	case "stop":
		g.note("%s stops", b.ID)
	case "move":
		g.note("%s moves to %s", b.ID, rounded(next.To))
	default:
		g.note("%s %ss %s", b.ID, i.Do, next.Target)
	}
}

func rounded(p npcai.Vec) string { return fmt.Sprintf("[%.0f,%.0f,%.0f]", p.X, p.Y, p.Z) }

func (g *Game) place(v events.Value) npcai.Vec {
	g.t.Helper()
	pos, err := events.As[npcai.Vec](v)
	g.must(err)
	return pos
}

func (g *Game) obeyCommand(c events.Command) {
	g.t.Helper()
	switch id := c.Data.Get("npc").Text(); c.Name {
	case "npc.create":
		template := c.Data.Get("template").Text()
		b, known := g.Templates[template]
		if !known {
			b, known = g.added[id]
		}
		if !known || b.isPlayer() {
			g.t.Fatalf("npc.create asks for the template %q: add a body with a Brain to Game.Templates", template)
		}
		b.ID, b.Pos = id, g.place(c.Data.Get("pos"))
		g.Add(b)
	case "npc.remove":
		if g.bodies[id] != nil {
			g.Remove(id)
		}
	case "npc.reset":
		if b := g.bodies[id]; b.Alive() {
			g.note("%s is reset", id)
			if b.HP, b.Damage = b.MaxHP, g.added[id].Damage; !c.Data.Get("pos").IsNil() {
				b.Pos = g.place(c.Data.Get("pos"))
			}
		}
	case events.EventRejected:
		g.t.Fatalf("the zone rejected an event: %s", c.Data)
	}
}
