package npcai

import (
	"cmp"
	"fmt"

	"github.com/throughline-engine/throughline/nodes"
)

// A BrainPart describes a brain to a designer, or one part of it, such as a phase or an instruction.
type BrainPart struct {
	nodes.Description
	// Source is where it is written, if that is known.
	Source nodes.Source
	// Tree names the registered tree that it runs, if it runs one.
	Tree  string
	Parts []BrainPart
}

// BrainNamed returns a brain that is registered with the extensions of in.
func BrainNamed(in nodes.Surroundings, name string) (b Brain, known bool) {
	if x, ok := in.Extensions["npcai"].(*extension); ok && x.brains[name] != nil {
		return x.brains[name].Brain, true
	}
	return Brain{}, false
}

// Describe gives the line's text as it is written, and how often it may be said.
func (l Line) Describe(in nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "Say", Text: l.Text}
	if l.Texts != nil {
		d.Text = cmp.Or(l.Texts.Written(in, l.Key), l.Key)
	}
	if l.Every > 0 {
		d.Details = []string{"At most once every " + nodes.Plain(l.Every)}
	}
	return d
}

// Describe names whom it stands for, as in "players".
func (w Who) Describe() string {
	switch w {
	case Players:
		return "players"
	case Others:
		return "NPCs"
	}
	return "players and NPCs"
}

// Describe returns the point as "(1, 2, 0)".
func (v Vec) Describe() string { return fmt.Sprintf("(%g, %g, %g)", v.X, v.Y, v.Z) }

func (c claimNode) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{
		Title: "Take over the NPC " + c.npc, Code: nodes.CodeOf(c.zone),
		Details: []string{"Its zone is " + nodes.Plain(c.zone), "Fails if it is busy or absent, or dies"},
	}
}

func (w walk) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: w.npc + " walks to " + w.to.Describe(), Details: []string{fmt.Sprintf("At %.3g%% of its top speed", 100*w.speed)}}
}

func (a ambush) Describe(nodes.Surroundings) nodes.Description {
	where := "At"
	for _, p := range a.at {
		where += " " + p.Describe()
	}
	return nodes.Description{Title: fmt.Sprintf("Ambush by %d × %s", len(a.at), a.template), Details: []string{where, "Done when all are dead"}}
}
