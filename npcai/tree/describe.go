package tree

import (
	"fmt"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// This file says what a tree brain and its leaves do, for drawings.

func (d *Def) describe(nodes.Surroundings) npcai.BrainPart {
	brain := npcai.BrainPart{Source: d.source}
	brain.Title, brain.Details = "Runs the first priority that applies", []string{"Thinks every " + nodes.Plain(d.interval)}
	if d.reach > 0 {
		brain.Details = append(brain.Details, fmt.Sprintf("Remembers attackers within %g", d.reach))
	}
	for _, p := range d.priorities {
		part := npcai.BrainPart{Source: p.source, Tree: d.treeOf(p.name)}
		if part.Title = p.name + ": always"; !p.always {
			part.Title, part.Code = p.name+": while "+plain(p.holds), nodes.CodeOf(p.holds)
		}
		if p.restarts {
			part.Details = []string{"Starts from its first step after an interruption"}
		}
		brain.Parts = append(brain.Parts, part)
	}
	return brain
}

func (faultDetector) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "In order"}
}

var leafTitles = map[string]string{
	"leaf":          "Run code at each think, until it gives a result",
	"do":            "Act once, as its code says",
	"find":          "Target the nearest, or fail",
	"watch":         "Wait for someone to target",
	"target_threat": "Target the greatest threat",
	"forget":        "Drop the target",
	"in_sight":      "Wait until the target is in sight",
	"follow":        "Follow the target",
	"look":          "Keep looking at the target",
	"attack":        "Attack the target until it is dead or lost",
	"go_to_post":    "Walk to its post",
	"keep_post":     "Keep to its post",
	"idle":          "Do nothing until interrupted",
}

func (l leaf) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: leafTitles[l.kind], Code: nodes.CodeOf(l.think)}
	if l.explain != nil {
		l.explain(&d)
	}
	return d
}

func explainSearch(radius float64, who npcai.Who, filters []Filter) func(*nodes.Description) {
	return func(d *nodes.Description) {
		d.Details, d.Code = []string{fmt.Sprintf("Among %s within %g", who.Describe(), radius)}, nodes.CodeOf(filters)
		for _, f := range filters {
			d.Details = append(d.Details, "Only if "+nodes.Plain(f))
		}
	}
}

func (m move) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{
		Title: "Walk to " + plain(m.place), Details: []string{fmt.Sprintf("At %.3g%% of its top speed", 100*m.speed)}, Code: nodes.CodeOf(m.place),
	}
}

func (s say) Describe(in nodes.Surroundings) nodes.Description { return s.line.Describe(in) }

func (s strike) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Strike the target with " + s.attack, Details: []string{"Takes up to " + nodes.Plain(s.longest)}}
}
