package dialog

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const requestKind = "request"

// gated returns steps with each request, at any depth, made a payment. Kinds and ids
// stay as they are, so saves do too.
func gated(steps []nodes.Node) []nodes.Node {
	steps = slices.Clone(steps)
	for i, n := range steps {
		if pays(n) {
			steps[i] = gate(n)
		}
	}
	return steps
}

func pays(n nodes.Node) bool {
	if n == nil { // registration refuses it
		return false
	}
	spec := n.Spec()
	return spec.Kind == requestKind || slices.ContainsFunc(spec.Children, pays)
}

func gate(n nodes.Node) nodes.Node {
	if l, ok := n.(Line); ok {
		l.choices = slices.Clone(l.choices)
		for i := range l.choices {
			l.choices[i].steps = gated(l.choices[i].steps)
		}
		return l
	}
	r := relay{n, n.Spec()}
	r.spec.Children = gated(r.spec.Children)
	if r.spec.Kind == requestKind {
		return payment{waitingRelay{r}}
	}
	switch n.(type) {
	case nodes.Listener, nodes.Updater, nodes.Watcher:
		if h, ok := n.(nodes.Hinter); ok {
			return hintingRelay{waitingRelay{r}, h.Hints}
		}
		return waitingRelay{r}
	}
	return r
}

// A payment is a request that is never made of a player who has left. The
// conversation ends at it instead.
type payment struct{ waitingRelay }

func (p payment) Init(f nodes.Frame) nodes.Status {
	if s, mine := sessionOf(f); mine && s.Ending != "" {
		s.Settling = false
		s.save(f)
		return nodes.Running
	}
	amend(f, func(s *session) { s.Settling, s.Paying = true, true })
	return p.relay.Init(f)
}

func (p payment) Exit(f nodes.Frame, why nodes.Status) {
	p.relay.Exit(f, why)
	amend(f, func(s *session) { s.Paying = false })
}

func (p payment) Hints(f nodes.Frame) []nodes.Hint {
	if n, ok := p.Node.(nodes.Hinter); ok {
		return n.Hints(f)
	}
	return nil
}

// A relay is a node under another Spec, which is the only way to replace the children
// of a container that is not ours.
type relay struct {
	nodes.Node
	spec nodes.Spec
}

func (r relay) Spec() nodes.Spec { return r.spec }

func (r relay) ChildDone(f nodes.Frame, child int, result nodes.Status) nodes.Status {
	if n, ok := r.Node.(nodes.Container); ok {
		return n.ChildDone(f, child, result)
	}
	return result
}

func (r relay) Exit(f nodes.Frame, why nodes.Status) {
	if n, ok := r.Node.(nodes.Exiter); ok {
		n.Exit(f, why)
	}
}

// A waitingRelay is apart because a node with any of its methods needs an id.
type waitingRelay struct{ relay }

func (r waitingRelay) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	if n, ok := r.Node.(nodes.Listener); ok {
		return n.HandleEvent(f, e)
	}
	return nodes.Running
}

func (r waitingRelay) Update(f nodes.Frame, elapsed time.Duration) nodes.Status {
	if n, ok := r.Node.(nodes.Updater); ok {
		return n.Update(f, elapsed)
	}
	return nodes.Running
}

func (r waitingRelay) Changed(f nodes.Frame) nodes.Status {
	if n, ok := r.Node.(nodes.Watcher); ok {
		return n.Changed(f)
	}
	return nodes.Running
}

// A hintingRelay is apart because tools guess for a node only if it is no [nodes.Hinter].
type hintingRelay struct {
	waitingRelay
	hints func(nodes.Frame) []nodes.Hint
}

func (r hintingRelay) Hints(f nodes.Frame) []nodes.Hint { return r.hints(f) }
