package definitions

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/tree"
)

var (
	crierNews = npcai.Line{Key: "crier.news", Texts: texts, Speaker: "crier", Args: []string{"wolves"}, Plural: "wolves"}
	crierHelp = npcai.Line{Key: "crier.help", Texts: texts, Speaker: "crier", Every: 30 * time.Second}
)

// crier tells whoever comes near how many wolves the zone's fact "wolves" reports, and calls for
// help when he is attacked.
func crier() []nodes.Definition {
	wolves := func(n *npcai.NPC) events.Data { return events.Data{"wolves": n.Fact("wolves").Int()} }
	return []nodes.Definition{tree.New("crier",
		tree.When("alarm", tree.Threatened,
			tree.Say("help", crierHelp, nil),
			nodes.Wait("breath", 5*time.Second),
		),
		tree.When("news", func(n *npcai.NPC) bool { return n.Fact("wolves").Int() > 0 },
			tree.Watch("listener", 300, npcai.Players),
			tree.Say("news", crierNews, wolves),
			nodes.Wait("rest", time.Minute),
		),
	).Remembers(500)}
}
