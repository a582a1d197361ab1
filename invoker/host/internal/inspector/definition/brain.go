package definition

import (
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

type brainView struct {
	npcai.Brain
	Drawn drawn
}

func (s section) brain(r *web.Request) (any, error) {
	b, t, err := s.brainTree(r.Query("name"))
	if err != nil {
		return nil, err
	}
	return brainView{b, draw(r, t, nil)}, nil
}

func (s section) brainTree(name string) (npcai.Brain, *drawing.Tree, error) {
	in := nodes.Surroundings{Extensions: s.world.Extensions()}
	b, known := npcai.BrainNamed(in, name)
	if !known {
		return b, nil, web.NotFound(fmt.Errorf("no brain is named %.64q", name))
	}
	return b, drawing.OfBrain(name, s.describe(b, in), s.world.Outlines()), nil
}

// describe makes do with the place of its code and its trees for a style that says nothing of itself.
func (s section) describe(b npcai.Brain, in nodes.Surroundings) (brain npcai.BrainPart) {
	if b.Describe != nil {
		return b.Describe(in)
	}
	brain.Title, brain.Code = "Thinks by code of its own", nodes.CodeOf(b.NewMind)
	for _, o := range s.world.Outlines() {
		if o.ForActors && s.brainOf(o.Name) == b.Name {
			brain.Parts = append(brain.Parts, npcai.BrainPart{Description: nodes.Description{Title: o.Name}, Source: o.Source, Tree: o.Name})
		}
	}
	return brain
}
