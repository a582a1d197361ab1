package explore

import (
	"errors"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// fit changes what a node's hint has made up for the fields that it reads, so that it is what
// their declarations allow.
func (x *explorer) fit(h nodes.Hint, n *invoker.NodeOutline, state events.Value) nodes.Hint {
	for _, sub := range n.Events {
		for _, read := range sub.Reads {
			largest, numeric := x.catalog.Declared.Largest(h.Name, read.Field)
			value, err := events.ValueOf(h.Data[read.Field])
			switch {
			case !numeric || err != nil:
				continue
			case value.Kind() == events.KindInt:
				value = events.Int(min(value.Int(), largest))
			case value.Kind() == events.KindString && n.Kind == "quest_distinct": // its state lists what it has counted
				counted := slices.Collect(state.Items())
				for value = events.Int(1); slices.ContainsFunc(counted, value.Equal); {
					value = events.Int(value.Int() + 1)
				}
			default:
				continue
			}
			h.Data = maps.Clone(h.Data)
			h.Data[read.Field] = value
		}
	}
	return h
}

// checkSamples refuses the events that the game could not send, or that have an undeclared field.
func (x *explorer) checkSamples(steps []Step) (err error) {
	for _, step := range steps {
		if !x.catalog.IsResidents(step.Owner, step.Event) {
			err = errors.Join(err, x.catalog.Declared.CheckEvent(events.Event{Name: step.Event, Data: x.complete(step)}))
		}
	}
	return err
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
