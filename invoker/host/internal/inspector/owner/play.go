package owner

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/nodes"
)

// suggestions are the events that would do something for an owner now.
type suggestions struct {
	Awaited, Dialogs, Quests, Trees []suggestion
	Variables                       []variable
}

type suggestion struct {
	Label, Name string
	Owner       events.Owner
	Data        events.Body
}

// A variable is one that the game may set, with a value of its type.
type variable struct {
	Name   string
	Sample events.Value
}

func suggest(v *ownerView, outlines []invoker.Outline, settable []nodes.VarSpec) (s suggestions) {
	for _, r := range v.Runs {
		for _, b := range r.boxes {
			for _, hint := range awaitedEvents(b) {
				s.Awaited = offer(s.Awaited, hint.Name, cmp.Or(hint.Owner, v.Owner), hint.Name, hint.Data)
			}
		}
	}
	for _, o := range outlines {
		switch category := drawing.Category(o); {
		case slices.ContainsFunc(v.Runs, func(r run) bool { return r.Tree == o.Name }):
		case category == "dialog":
			s.Dialogs = offer(s.Dialogs, o.Name, v.Owner, "dialog.start", startData(category, o))
		case category == "quest" && slices.Contains(v.Journal.Available, o.Name):
			s.Quests = offer(s.Quests, o.Name, v.Owner, "quest.accept", startData(category, o))
		case category == "tree" && !o.Managed:
			s.Trees = offer(s.Trees, o.Name, v.Owner, "tree.start", startData(category, o))
		}
	}
	for _, spec := range settable {
		s.Variables = append(s.Variables, variable{spec.Name, sample(spec)})
	}
	return s
}

// offer adds an event to a list, unless it is there or a node's hint cannot be sent.
func offer(list []suggestion, label string, owner events.Owner, name string, data events.Data) []suggestion {
	body, err := data.Body()
	s := suggestion{label, name, owner, body}
	if err != nil || slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// awaitedEvents returns the events that would move a node on. Replies and choices have panels
// of their own, and a broadcast would reach every owner.
func awaitedEvents(b *box) []nodes.Hint {
	if b.Active == nil {
		return nil
	}
	hints := slices.Clone(b.Active.Hints)
	if len(hints) == 0 {
		for _, on := range b.Events {
			data := events.Data{}
			for _, f := range on.Filters {
				if f.Test == nil {
					data[f.Field] = f.Want
				}
			}
			hints = append(hints, nodes.Hint{Name: on.Name, Data: data, Broadcast: on.Broadcast})
		}
	}
	return slices.DeleteFunc(hints, func(h nodes.Hint) bool {
		return h.Broadcast || h.Name == events.Reply || h.Name == "dialog.choose"
	})
}

// startData returns the data that starts a definition, whose category is also the field that names it.
func startData(category string, o invoker.Outline) events.Data {
	data := events.Data{category: o.Name}
	if len(o.Params) > 0 {
		params := map[string]events.Value{}
		for _, p := range o.Params {
			params[p.Name] = sample(p)
		}
		data["params"] = events.Map(params)
	}
	return data
}

// sample returns a value that the variable would take, or nil.
func sample(spec nodes.VarSpec) events.Value {
	for _, v := range []events.Value{events.Int(100), events.Bool(true), events.String("text"), events.List(), events.Map(nil)} {
		if _, err := spec.Normalize(v); err == nil {
			return v
		}
	}
	return events.Value{}
}
