package quest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An objective is a node that the journal lists.
type objective interface {
	nodes.Node
	base() objectiveBase
	// count reads the progress of a running objective.
	count(f nodes.Frame) int64
}

// An objectiveBase is embedded in every objective. It holds the id and the target, and reports progress.
type objectiveBase struct {
	id     string
	target int64
	// infix is the JSON of quest.progress between the quest's name and the count.
	infix  string
	source nodes.Source
}

func newObjectiveBase(id string, target int) objectiveBase {
	return objectiveBase{id, int64(target), fmt.Sprintf(`","objective":%s,"target":%d,"count":`, events.String(id), target), nodes.Caller()}
}

func (o objectiveBase) base() objectiveBase { return o }

func (o objectiveBase) spec(kind string, on ...nodes.Subscription) nodes.Spec {
	s := nodes.Spec{Kind: kind, ID: o.id, Events: on, Keeps: true, Detail: strconv.FormatInt(o.target, 10), Source: o.source}
	if o.target < 1 {
		s.Err = fmt.Errorf("has the target %d: want 1 or more", o.target)
	}
	return s
}

// report sends quest.progress, and returns Success at the target.
func (o objectiveBase) report(f nodes.Frame, count int64) nodes.Status {
	var digits [20]byte
	text := `{"quest":"` + running(f) + o.infix + string(strconv.AppendInt(digits[:0], min(count, o.target), 10)) + "}"
	f.Issue(events.Command{Name: "quest.progress", Data: events.Body(text)})
	if count >= o.target {
		return nodes.Success
	}
	return nodes.Running
}

// add counts amount more in the node's state. A count that is past a lowered target
// ends here too.
func (o objectiveBase) add(f nodes.Frame, amount int64) nodes.Status {
	count := f.State().Int()
	count += min(amount, o.target-count)
	f.SetState(events.Int(count))
	return o.report(f, count)
}

// saveCount moves an ending objective's count to the record, for the journal.
func (o objectiveBase) saveCount(f nodes.Frame, why nodes.Status, count int64) {
	saved := events.Int(count)
	if why == nodes.Success {
		saved = events.Bool(true)
	}
	if inQuest(f) {
		recordOf(f, f.Tree()).put(countsField, o.id, saved)
	}
}

// begin is the Init of an objective that waits. One that this attempt has counted before
// tells the game that it is back at zero, as the journal now has it.
func (o objectiveBase) begin(f nodes.Frame) nodes.Status {
	if saved := recordOf(f, running(f)).get(countsField).Get(o.id); saved.Bool() || saved.Int() > 0 {
		return o.report(f, 0)
	}
	return nodes.Running
}

// amountOf reads how much an event is worth: 1, unless it has the field. If that holds
// anything but an amount, it rejects the event and returns 0.
func amountOf(f nodes.Frame, e events.Event, field string) int64 {
	if field == "" {
		return 1
	}
	switch v := e.Data.Get(field); {
	case v.IsNil():
		return 1
	case v.Kind() == events.KindInt && v.Int() >= 0:
		return v.Int()
	case v.Kind() == events.KindFloat && v.Float() >= math.MaxInt64:
		return math.MaxInt64
	default:
		f.Reject(fmt.Errorf("field %q: want a whole number, 0 or more, got %.64s", field, v))
		return 0
	}
}

// readingAmount notes in a subscription the field that [amountOf] is given.
func readingAmount(on nodes.Subscription, field string) nodes.Subscription {
	if field != "" {
		on.Reads = []nodes.FieldRead{{Field: field, Kinds: []events.Kind{events.KindInt}}}
	}
	return on
}

// A Counter is the objective that [Count] makes.
type Counter struct {
	objectiveBase
	on     nodes.Subscription
	amount string
}

// Count is an objective that is done after target events which pass every filter.
// Only events that come while it runs count.
func Count(id, event string, target int, filters ...nodes.Filter) *Counter {
	return &Counter{objectiveBase: newObjectiveBase(id, target), on: nodes.Subscription{Name: event, Filters: slices.Clone(filters)}}
}

// By returns a copy for which an event is worth the number in a field, or 1 without
// it. Anything there but a whole number, 0 or more, rejects the event.
func (c *Counter) By(field string) *Counter { return &Counter{c.objectiveBase, c.on, field} }

// Spec implements [nodes.Node].
func (c *Counter) Spec() nodes.Spec { return c.spec("quest_count", readingAmount(c.on, c.amount)) }

// Init implements [nodes.Node].
func (c *Counter) Init(f nodes.Frame) nodes.Status { return c.begin(f) }

// HandleEvent implements [nodes.Listener].
func (c *Counter) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	amount := amountOf(f, e, c.amount)
	if amount == 0 {
		return nodes.Running
	}
	return c.add(f, amount)
}

// Exit implements [nodes.Exiter].
func (c *Counter) Exit(f nodes.Frame, why nodes.Status) { c.saveCount(f, why, c.count(f)) }

func (*Counter) count(f nodes.Frame) int64 { return f.State().Int() }

// These keep the values that Distinct has seen within the size of a node's state.
const (
	maxDistinct      = 1000
	maxDistinctBytes = 200
)

// Distinct is an objective that is done once events which pass every filter have
// shown target different values of a field, up to 1000. An event in which that is
// not a number or a string of up to 200 bytes of JSON is rejected.
func Distinct(id, event, field string, target int, filters ...nodes.Filter) nodes.Node {
	reads := []nodes.FieldRead{{Field: field, Kinds: []events.Kind{events.KindString, events.KindInt}}}
	return &distinct{newObjectiveBase(id, target), nodes.Subscription{Name: event, Filters: slices.Clone(filters), Reads: reads}, field}
}

type distinct struct {
	objectiveBase
	on    nodes.Subscription
	field string
}

func (d *distinct) Spec() nodes.Spec {
	s := d.spec("quest_distinct", d.on)
	if d.target > maxDistinct {
		s.Err = fmt.Errorf("has the target %d: want at most %d", d.target, maxDistinct)
	}
	return s
}

func (d *distinct) Init(f nodes.Frame) nodes.Status { return d.begin(f) }

func (d *distinct) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	v := e.Data.Get(d.field)
	if k := v.Kind(); k != events.KindString && k != events.KindInt && k != events.KindFloat || len(v.String()) > maxDistinctBytes {
		f.Reject(fmt.Errorf("field %q: want a number or a string of up to %d bytes, got %.64s", d.field, maxDistinctBytes, v))
		return nodes.Running
	}
	if v.Validate() != nil { // an integer that would be rounded is kept as its digits
		v = events.String(v.String())
	}
	seen := slices.Collect(f.State().Items())
	if !slices.ContainsFunc(seen, v.Equal) {
		f.SetState(events.List(append(seen, v)...))
	} else if d.count(f) < d.target {
		return nodes.Running
	}
	return d.report(f, d.count(f))
}

func (d *distinct) Exit(f nodes.Frame, why nodes.Status) { d.saveCount(f, why, d.count(f)) }

func (*distinct) count(f nodes.Frame) int64 { return int64(f.State().Len()) }

// Fact is an objective that is done as soon as test is true, which may be at once.
// Like [nodes.WaitUntil], it is woken by changes to variables and results.
//
//go:noinline
func Fact(id string, test func(nodes.Context) bool) nodes.Node {
	return &fact{newObjectiveBase(id, 1), test}
}

type fact struct {
	objectiveBase
	test func(nodes.Context) bool
}

func (n *fact) Spec() nodes.Spec {
	s := n.spec("quest_fact")
	s.Err = errors.Join(s.Err, needTest(n.test))
	return s
}

func (n *fact) Init(f nodes.Frame) nodes.Status {
	if n.Changed(f) == nodes.Success {
		return nodes.Success
	}
	return n.begin(f)
}

func (n *fact) Changed(f nodes.Frame) nodes.Status {
	if n.test(f) {
		return n.report(f, 1)
	}
	return nodes.Running
}

func (n *fact) Exit(f nodes.Frame, why nodes.Status) { n.saveCount(f, why, 0) }

func (*fact) count(nodes.Frame) int64 { return 0 }

// Hints implements [nodes.Hinter].
func (c *Counter) Hints(nodes.Frame) []nodes.Hint {
	if c.amount == "" {
		return hintsFor(c.on, events.Data{})
	}
	return hintsFor(c.on, events.Data{c.amount: c.target})
}

func (d *distinct) Hints(f nodes.Frame) []nodes.Hint {
	// It may have counted a value that was made up for another objective.
	seen := slices.Collect(f.State().Items())
	for n := len(seen) + 1; ; n++ {
		if value := d.field + strconv.Itoa(n); !slices.ContainsFunc(seen, events.String(value).Equal) {
			return hintsFor(d.on, events.Data{d.field: value})
		}
	}
}

// hintsFor completes data to make an event that passes the filters. It returns none if one of
// them is a lambda, which only the author's sample can satisfy.
func hintsFor(on nodes.Subscription, data events.Data) []nodes.Hint {
	for _, f := range on.Filters {
		if f.Test != nil {
			return nil
		}
		data[f.Field] = f.Want
	}
	return []nodes.Hint{{Name: on.Name, Data: data, Broadcast: on.Broadcast}}
}
