package quest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	takeCommand   = "quest.take_items"
	returnCommand = "quest.return_items"
	// takeTimeout also ends a request that was open in a save, which no game will answer after a load.
	takeTimeout = time.Minute
)

// A Delivery is the step that [HandIn] makes.
type Delivery struct {
	id     string
	holds  []Holding
	on     nodes.Subscription
	source nodes.Source
}

// HandIn follows the owner's items until the event given to [Delivery.On] comes while all are held.
// It then asks the game to take them, and succeeds if the game does. Otherwise the owner goes back
// to collecting. If the quest fails before it has paid a reward for them, the items are returned.
func HandIn(id string, items ...Holding) Delivery {
	holds := slices.Clone(items)
	for i := range holds {
		holds[i].stays = true
	}
	return Delivery{id: id, holds: holds, source: nodes.Caller()}
}

// On returns a copy that hands the items in on an event which passes every filter.
func (d Delivery) On(event string, filters ...nodes.Filter) Delivery {
	d.on = nodes.Subscription{Name: event, Filters: slices.Clone(filters)}
	return d
}

// Spec implements [nodes.Node].
func (d Delivery) Spec() nodes.Spec {
	s := nodes.Spec{
		Kind: "quest_hand_in", ID: d.id, Events: []nodes.Subscription{d.on}, Concurrent: true, Keeps: true, Effect: true, Source: d.source,
	}
	if d.on.Name == "" || len(d.holds) == 0 {
		s.Events, s.Err = nil, errors.New("wants one or more items, and an event given with On")
	}
	for i, h := range d.holds {
		s.Children = append(s.Children, h)
		if slices.ContainsFunc(d.holds[:i], func(other Holding) bool { return other.itemName() == h.itemName() }) {
			s.Err = errors.Join(s.Err, fmt.Errorf("has the item %q twice", h.itemName()))
		}
	}
	return s
}

// Init implements [nodes.Node]. The node's state is the items of the open request, or nil while
// the owner collects.
func (d Delivery) Init(f nodes.Frame) nodes.Status {
	// As with a reward, a pass that an earlier attempt was paid for is not played again.
	if _, due := nextPass(f, d.id); !due {
		for _, h := range d.holds {
			h.report(f, h.target)
		}
		return d.succeed(f)
	}
	return d.collect(f)
}

func (d Delivery) collect(f nodes.Frame) nodes.Status {
	f.SetState(events.Value{})
	for i := range d.holds {
		if !f.Active(i) {
			f.Start(i)
		}
	}
	return nodes.Running
}

// HandleEvent implements [nodes.Listener].
func (d Delivery) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	switch asked := f.State(); {
	case asked.IsNil():
		d.ask(f)
		return nodes.Running
	case e.Name != events.Reply:
		return nodes.Running
	case e.Data.Get("ok").Bool():
		noteHanded(f, asked)
		return d.succeed(f)
	}
	return d.collect(f)
}

// ask requests the items if all are held. It stops the objectives meanwhile, so that the game's
// report of the emptied bag does not show as a setback.
func (d Delivery) ask(f nodes.Frame) {
	items := fields{}
	for i, h := range d.holds {
		if !f.Active(i) { // a repair has completed it
			continue
		}
		if h.count(f) < h.target {
			return
		}
		items[h.itemName()] = events.Int(h.target)
	}
	for i := range d.holds {
		f.Stop(i)
	}
	f.SetState(events.Map(items))
	f.Request(itemsCommand(takeCommand, running(f), events.Map(items)), takeTimeout)
}

func itemsCommand(name, quest string, items events.Value) events.Command {
	return events.Command{Name: name, Data: events.Body(events.Map(fields{"quest": events.String(quest), "items": items}).String())}
}

// succeed counts the pass as a reward's is, so that no migration or repair leads back here unawares
// and takes the items again.
func (d Delivery) succeed(f nodes.Frame) nodes.Status {
	earn(f, d.id)
	return nodes.Success
}

// Update implements [nodes.Updater]. The request has timed out, and has been cancelled.
func (d Delivery) Update(f nodes.Frame, _ time.Duration) nodes.Status { return d.collect(f) }

// ChildDone implements [nodes.Container]. Only a repair ends one of the objectives.
func (d Delivery) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	for i := range d.holds {
		if result == nodes.Success && f.Active(i) {
			return nodes.Running
		}
	}
	return result
}

// Patched implements [nodes.Patcher]. It starts the objectives that a patch has added.
func (d Delivery) Patched(f nodes.Frame) nodes.Status {
	for i, h := range d.holds {
		if f.State().IsNil() && !f.Active(i) && !Done(f, h.id) {
			f.Start(i)
		}
	}
	return nodes.Running
}

// Exit implements [nodes.Exiter].
func (d Delivery) Exit(f nodes.Frame, why nodes.Status) {
	if why == nodes.Success {
		for _, h := range d.holds {
			h.saveCount(f, why, h.target)
		}
	}
}

// Remembers implements [nodes.Rememberer].
func (Delivery) Remembers() (whole bool, marks []string) { return true, nil }

// Hints implements [nodes.Hinter].
func (d Delivery) Hints(f nodes.Frame) []nodes.Hint {
	if f.State().IsNil() {
		return hintsFor(d.on, events.Data{})
	}
	return []nodes.Hint{{Name: events.Reply, Data: events.Data{"ok": true}}, {Name: events.Reply, Data: events.Data{"ok": false}}}
}
