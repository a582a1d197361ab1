package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func quests() []nodes.Definition {
	return []nodes.Definition{
		ratCellar.Texts(texts).Category("story"), ratKing.Texts(texts).Category("story"), ratKingDead,
		dailyBounty.Texts(texts).Category("daily"), party, ogreRaid.Texts(texts).Category("group"),
		explore.Sample("ogre_raid", explore.Owner("party.1")),
	}
}

// inLog gives quests their texts and a category. The sample lists no quest.Log, which would turn
// on the command quest.log for every game that includes it.
func inLog(category string, quests ...quest.Def) (all []nodes.Definition) {
	for _, q := range quests {
		all = append(all, q.Texts(texts).Category(category))
	}
	return all
}

var ratCellar = quest.New("rat_cellar",
	quest.WithOptional("cellar",
		nodes.Sequence(
			quest.Count("rats", "kill", 5, nodes.Where("creature", "rat")).By("amount"),
			nodes.Await("report", "talk", nodes.Where("npc", "innkeeper")),
		),
		quest.Distinct("crates", "search", "crate", 3),
	),
	quest.Reward("pay", events.Data{"gold": cellarWage}),
)

func cellarWage(c nodes.Context) any {
	if quest.Done(c, "crates") {
		return 30
	}
	return 20
}

var ratKingDead = nodes.StateVar("rat_king_dead", false).GameSet()

var ratKing = quest.New("rat_king",
	quest.Fact("king", ratKingDead.Get),
	quest.Reward("pay", events.Data{"gold": 50}),
).After(ratCellar)

var dailyBounty = quest.New("daily_bounty",
	quest.Pick("list",
		nodes.All("forest", slay("wolves", "wolf", 5), slay("boars", "boar", 3)),
		nodes.All("caves", slay("spiders", "spider", 6), slay("bats", "bat", 4)),
		nodes.All("roads", slay("bandits", "bandit", 4), slay("goblins", "goblin", 2)),
	),
	quest.Reward("pay", events.Data{"gold": 25}),
).Resets(quest.Daily("05:00", "Europe/Berlin"))

func slay(id, creature string, n int) nodes.Node {
	return quest.Count(id, "kill", n, nodes.Where("creature", creature)).By("amount")
}

var party = quest.Party{Kind: "party", MaxSize: 40}

var ogreRaid = quest.New("ogre_raid",
	slay("ogre", "ogre", 1),
	quest.Reward("pay", events.Data{"gold": 200}).ToMembers(),
).For(party.Kind).Within(20 * time.Minute)
