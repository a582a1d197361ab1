package utility

import (
	"fmt"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

func (p *program) describe(nodes.Surroundings) (brain npcai.BrainPart) {
	brain.Title, brain.Code = "Runs the behaviour with the highest score, or the earlier in a tie", nodes.CodeOf(p.Loop, p.OnEvent, p.OnDeath)
	add := func(applies bool, line string) {
		if applies {
			brain.Details = append(brain.Details, line)
		}
	}
	add(p.Hold > 0, "Keeps to a choice for "+nodes.Plain(p.Hold))
	add(p.Range > 0, fmt.Sprintf("Notices %s who come within %g", p.Notices.Describe(), p.Range))
	add(p.Loop != nil, "Runs code of its own at each think")
	add(p.OnEvent != nil, "Runs code on each event")
	add(p.OnDeath != nil, "Runs code when it dies")
	for i, b := range p.options {
		brain.Parts = append(brain.Parts, npcai.BrainPart{Description: nodes.Description{
			Title: "Behaviour " + p.Behaviors[i], Code: nodes.CodeOf(b.Score, b.Run, b.OnEvent),
		}})
	}
	return brain
}
