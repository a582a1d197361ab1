package quest

import (
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// described is embedded in a step whose constructor makes its Spec.
type described struct{ spec *nodes.Spec }

func (d described) Spec() nodes.Spec { return *d.spec }

// Accept marks where a quest counts as accepted, which is otherwise its start. The
// steps before it secure what the quest needs, such as an NPC. If the quest ends
// before it gets here, it is refused as "busy".
func Accept(id string) nodes.Node {
	return acceptance{described{&nodes.Spec{Kind: "quest_accept", ID: id, Effect: true, Source: nodes.Caller()}}}
}

type acceptance struct{ described }

func (acceptance) Init(f nodes.Frame) nodes.Status {
	accept(f)
	return nodes.Success
}

// Outcome names the way in which the quest is going, and succeeds. The last one
// passed is reported on completion, and other quests can ask for it in [Def.After].
// The name is also the node's id.
func Outcome(name string) nodes.Node {
	return outcome{described{&nodes.Spec{Kind: "quest_outcome", ID: name, Effect: true, Source: nodes.Caller()}}}
}

type outcome struct{ described }

func (o outcome) Init(f nodes.Frame) nodes.Status {
	f.Store(nodes.RootBlackboard, outcomeVar, events.String(o.spec.ID))
	return nodes.Success
}

// Fail is [nodes.Fail] with a reason. A quest whose steps fail reports the latest
// reason given, or "failed".
func Fail(id, reason string) nodes.Node {
	return failure{described{&nodes.Spec{Kind: "quest_fail", ID: id, Source: nodes.Caller()}}, reason}
}

type failure struct {
	described
	reason string
}

func (n failure) Init(f nodes.Frame) nodes.Status { return Failure(f, n.reason) }

// Failure is [Fail] for a node of your own, which returns its result.
func Failure(c nodes.Context, reason string) nodes.Status {
	c.Store(nodes.RootBlackboard, reasonVar, events.String(reason))
	return nodes.Failure
}

// WithOptional ends as main does. Until then the optional nodes run beside it, and
// the journal marks their objectives as optional. Ask [Done] how they went.
func WithOptional(id string, main nodes.Node, optional ...nodes.Node) nodes.Node {
	// main goes last, so an event that ends it still counts for the others.
	children := append(slices.Clone(optional), main)
	spec := &nodes.Spec{Kind: "quest_optional", ID: id, Children: children, Concurrent: true, Wraps: true, Source: nodes.Caller()}
	return withOptional{described{spec}, main, children[:len(optional)]}
}

type withOptional struct {
	described
	main     nodes.Node
	optional []nodes.Node
}

func (w withOptional) Init(f nodes.Frame) nodes.Status {
	for i := range w.optional {
		f.Start(i)
	}
	return f.Start(len(w.optional))
}

func (w withOptional) ChildDone(_ nodes.Frame, child int, result nodes.Status) nodes.Status {
	if child < len(w.optional) {
		return nodes.Running
	}
	return result
}

// Pick runs one of its options, drawn for the owner, and ends as that does. The draw
// stands until the quest is completed or its period ends, through abandoning,
// restarts and changes to the other options. Each option needs an id.
//
//go:noinline
func Pick(id string, options ...nodes.Node) nodes.Node { return newPick(id, options) }

func newPick(id string, options []nodes.Node) pick {
	names := make([]string, len(options))
	for i, option := range options {
		if option != nil {
			names[i] = option.Spec().ID
		}
	}
	spec := &nodes.Spec{
		Kind: "quest_pick", ID: id, Children: slices.Clone(options), Keeps: true, Exclusive: true, Wraps: true, Source: nodes.Caller(),
	}
	if len(options) == 0 || slices.Contains(names, "") {
		spec.Err = errors.New("wants one or more options, each with an id: see nodes.Named")
	}
	return pick{described: described{spec}, names: names}
}

type pick struct {
	described
	names []string
	// byStreak, unless it is nil, chooses the option from the periods completed in a row before this one.
	byStreak func(before int) int
}

func (p pick) Init(f nodes.Frame) nodes.Status {
	r := recordOf(f, running(f))
	i, jumping := f.Entry()
	if !jumping {
		i = slices.Index(p.names, r.get(picksField).Get(p.spec.ID).Text())
	}
	if i < 0 && p.byStreak != nil {
		i = p.byStreak(StreakOf(f, running(f)))
	} else if i < 0 {
		i = f.Rand().IntN(len(p.names))
	}
	r.put(picksField, p.spec.ID, events.String(p.names[i]))
	return f.Start(i)
}

func (pick) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }
