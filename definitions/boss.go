package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// barrow is a fight for five players.
func barrow() []nodes.Definition {
	gloat, lastWords := kingsLine("gloat"), kingsLine("last_words")
	cleave := boss.Every("cleaves", 6*time.Second, boss.Cast("cleave", "cleave", boss.Target))

	king := boss.New(threat.Leashed("barrow_king"),
		boss.Phase("duel", boss.AtPull(),
			tree.Say("challenge", kingsLine("challenge"), nil),
			cleave,
		),
		boss.Phase("wights", boss.HealthBelow(0.7),
			tree.Say("call", kingsLine("call"), nil),
			boss.Summon("guard", "barrow_wight", npcai.Vec{Y: 200}, npcai.Vec{Y: -200}),
			boss.Every("waves", 20*time.Second, boss.Summon("wave", "barrow_wight", npcai.Vec{X: -200})),
			boss.Every("curses", 5*time.Second, boss.Cast("curse", "grave_curse", boss.AnyOther)),
		),
		boss.Phase("collapse", boss.HealthBelow(0.3),
			tree.Say("threaten", kingsLine("threaten"), nil),
			boss.Every("quakes", 4*time.Second, boss.Channel("quake", "quake", boss.Self, 2*time.Second)),
			cleave,
		),
	).Throughout(
		boss.After("enrage_timer", 3*time.Minute, boss.Cast("enrage", "enrage", boss.Self)),
	).OnReset(func(n *npcai.NPC) {
		n.Say(gloat, "", nil)
	}).OnDeath(func(n *npcai.NPC) {
		n.Say(lastWords, "", nil)
	})
	return []nodes.Definition{king, threat.Standard("barrow_wight"), gloat, lastWords}
}

func kingsLine(name string) npcai.Line {
	return npcai.Line{Key: "barrow_king." + name, Texts: texts, Speaker: "barrow_king"}
}
