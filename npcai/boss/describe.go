package boss

import (
	"fmt"
	"reflect"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// This file says what a boss and its abilities do, for drawings.

// describe takes the description of the boss's threat brain.
func (d *Def) describe(threat npcai.BrainPart) npcai.BrainPart {
	brain := npcai.BrainPart{Source: d.source}
	brain.Title, brain.Code = "Fights in phases", nodes.CodeOf(d.onReset, d.onDeath)
	if d.onReset != nil {
		brain.Details = append(brain.Details, "Runs code when a fight ends with it alive")
	}
	if d.onDeath != nil {
		brain.Details = append(brain.Details, "Runs code when it dies")
	}
	for i, p := range d.phases {
		part := npcai.BrainPart{Source: p.source, Tree: d.treeOf(p.name)}
		part.Title, part.Details, part.Code = "Phase "+p.name, []string{"Begins once " + p.begins.reason}, nodes.CodeOf(p.begins.holds)
		if i == 0 {
			part.Details = []string{"Begins with the fight"}
		}
		brain.Parts = append(brain.Parts, part)
	}
	if len(d.throughout) > 0 {
		brain.Parts = append(brain.Parts, npcai.BrainPart{Description: nodes.Description{Title: "Throughout the fight"}, Source: d.source, Tree: d.treeOf(throughout)})
	}
	brain.Parts = append(brain.Parts, threat)
	return brain
}

func (a action) Describe(nodes.Surroundings) nodes.Description { return a.describe() }

func (after) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "In order"}
}

func titled(title string, node nodes.Node) nodes.Node {
	return nodes.Explain(node, func(d *nodes.Description) { *d = nodes.Description{Title: title} })
}

// hidden leaves a node that is no step of the author's out of drawings.
func hidden(node nodes.Node) nodes.Node {
	return nodes.Explain(node, func(d *nodes.Description) { d.Hidden = true })
}

func describeCast(spell string, aim Aim) nodes.Description {
	code := func(aim Aim) uintptr { return reflect.ValueOf(aim).Pointer() }
	whom, known := map[uintptr]string{
		code(Self): "itself", code(Target): "its target", code(AnyOther): "a random foe other than its target", code(Farthest): "the farthest foe",
	}[code(aim)]
	if !known {
		whom = nodes.Plain(aim)
	}
	return nodes.Description{Title: "Cast " + spell + " on " + whom, Code: nodes.CodeOf(aim)}
}

func describeSummon(template string, offsets []npcai.Vec) nodes.Description {
	where := "From its home, at"
	for _, offset := range offsets {
		where += " " + offset.Describe()
	}
	return nodes.Description{Title: fmt.Sprintf("Summon %d × %s", len(offsets), template), Details: []string{where}}
}
