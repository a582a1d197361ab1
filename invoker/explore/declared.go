package explore

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// noteUnknownEvents reports each node that waits for an undeclared event which no play raised.
func (x *explorer) noteUnknownEvents() {
	for _, unknown := range x.catalog.UnknownEvents {
		if !x.raised[unknown.Name] {
			t := x.byName[unknown.Tree.Name]
			t.note(candidate{Finding: Finding{Kind: Fault, Path: t.Nodes[unknown.Node].Path, Message: unknown.Error()}})
		}
	}
}

// complete returns a step's data with every field that the game would have to send.
func (x *explorer) complete(step Step) events.Body {
	if x.catalog.IsResidents(step.Owner, step.Event) {
		return step.Data
	}
	return x.catalog.Declared.Complete(step.Event, step.Data)
}

// completeAll returns steps as they were played, so that they can be sent to a real server.
func (x *explorer) completeAll(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		steps[i].Data = x.complete(step)
	}
	return steps
}
