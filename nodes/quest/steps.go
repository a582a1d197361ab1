package quest

import (
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Accept marks where a quest counts as accepted, which is otherwise its start. The
// steps before it secure what the quest needs, such as an NPC. If the quest ends
// before it gets here, it is refused as "busy".
func Accept(id string) nodes.Node { return acceptance{id, nodes.Caller()} }

type acceptance struct {
	id     string
	source nodes.Source
}

func (a acceptance) Spec() nodes.Spec {
	return nodes.Spec{Kind: "quest_accept", ID: a.id, Effect: true, Source: a.source}
}

func (acceptance) Init(f nodes.Frame) nodes.Status {
	accept(f)
	return nodes.Success
}

// Outcome names the way in which the quest is going, and succeeds. The last one
// passed is reported on completion, and other quests can ask for it in [Def.After].
// The name is also the node's id.
func Outcome(name string) nodes.Node { return outcome{name, nodes.Caller()} }

type outcome struct {
	name   string
	source nodes.Source
}

func (o outcome) Spec() nodes.Spec {
	return nodes.Spec{Kind: "quest_outcome", ID: o.name, Effect: true, Source: o.source}
}

func (o outcome) Init(f nodes.Frame) nodes.Status {
	f.Store(nodes.RootBlackboard, outcomeVar, events.String(o.name))
	return nodes.Success
}

// Fail is [nodes.Fail] with a reason. A quest whose steps fail reports the latest
// reason given, or "failed".
func Fail(id, reason string) nodes.Node { return failure{id, reason, nodes.Caller()} }

type failure struct {
	id, reason string
	source     nodes.Source
}

func (n failure) Spec() nodes.Spec {
	return nodes.Spec{Kind: "quest_fail", ID: n.id, Source: n.source}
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
	return withOptional{id, main, slices.Clone(optional), nodes.Caller()}
}

type withOptional struct {
	id       string
	main     nodes.Node
	optional []nodes.Node
	source   nodes.Source
}

// Spec puts main last, so an event that ends it still counts for the others.
func (w withOptional) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "quest_optional", ID: w.id, Children: append(slices.Clip(w.optional), w.main), Concurrent: true, Wraps: true, Source: w.source,
	}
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
func Pick(id string, options ...nodes.Node) nodes.Node {
	p := pick{id: id, options: slices.Clone(options), names: make([]string, len(options)), source: nodes.Caller()}
	for i, option := range options {
		if option != nil {
			p.names[i] = option.Spec().ID
		}
	}
	return p
}

type pick struct {
	id      string
	options []nodes.Node
	names   []string
	source  nodes.Source
}

func (p pick) Spec() nodes.Spec {
	s := nodes.Spec{Kind: "quest_pick", ID: p.id, Children: p.options, Keeps: true, Exclusive: true, Wraps: true, Source: p.source}
	if len(p.options) == 0 || slices.Contains(p.names, "") {
		s.Err = errors.New("wants one or more options, each with an id: see nodes.Named")
	}
	return s
}

func (p pick) Init(f nodes.Frame) nodes.Status {
	r := recordOf(f, running(f))
	i, jumping := f.Entry()
	if !jumping {
		i = slices.Index(p.names, r.get(picksField).Get(p.id).Text())
	}
	if i < 0 {
		i = f.Rand().IntN(len(p.options))
	}
	r.put(picksField, p.id, events.String(p.names[i]))
	return f.Start(i)
}

func (pick) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }
