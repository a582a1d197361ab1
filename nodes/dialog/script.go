package dialog

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// A script is what a dialog's Specs tell of it.
type script struct {
	Dialog
	root     *part
	byID     map[string]*part
	lines    []*part
	requests []string
	// transfers are its jumps and detours.
	transfers []*part
	// conflicts are the parallel nodes that could prompt while they prompt or pay.
	conflicts []*part
	// grew says that a pass of flow entered a part for the first time.
	grew bool
}

// A part is one node of a script.
type part struct {
	nodes.Spec
	// id is under scope, the ids of the subtrees around it.
	id, scope string
	line      Line
	transfer  Transfer
	group     Group
	children  []*part
	// speaks says that it is or holds a line or a way out of the dialog, and pays says the same of a request.
	speaks, pays bool
	entered      bool
}

func newScript(d Dialog) *script {
	s := &script{Dialog: d, byID: map[string]*part{}}
	s.root = s.add(conversation{s}, "")
	return s
}

func (s *script) add(n nodes.Node, scope string) *part {
	p := &part{Spec: n.Spec(), scope: scope}
	if p.ID != "" {
		p.id = scope + p.ID
		s.byID[p.id] = p
	}
	if l, ok := n.(interface{ Located() nodes.Node }); ok {
		n = l.Located()
	}
	switch n := n.(type) {
	case Line:
		n.source = p.Source
		p.line, p.speaks, s.lines = n, n.form != bark, append(s.lines, p)
	case Transfer:
		p.transfer, p.speaks, s.transfers = n, true, append(s.transfers, p)
	case Group:
		p.group = n
	case end, goBack:
		p.speaks = true
	}
	if p.Kind == "request" {
		p.pays, s.requests = true, append(s.requests, p.id)
	}
	if p.Scope {
		scope = p.id + "/"
	}
	for _, n := range p.Children {
		if n == nil { // registration refuses it
			continue
		}
		child := s.add(n, scope)
		if p.Concurrent && (p.speaks && (child.speaks || child.pays) || p.pays && child.speaks) {
			s.conflicts = append(s.conflicts, p)
		}
		p.children, p.speaks, p.pays = append(p.children, child), p.speaks || child.speaks, p.pays || child.pays
	}
	return p
}

func (s *script) check(r nodes.Registry) {
	for _, p := range slices.Compact(s.conflicts) {
		r.Refuse(p.Source.Wrap(fmt.Errorf("%s: %q runs a line, a jump, a detour or an End beside another, or beside a request", s.name, p.id)))
	}
	for s.enter(s.root); s.grew; {
		s.grew = false
		s.flow(s.root)
	}
	for _, p := range s.lines {
		if !p.entered {
			r.Warn(p.Source.Wrap(fmt.Errorf("%s: the line %q is unreachable", s.name, p.id)))
		}
	}
}

func (s *script) enter(p *part) {
	if p != nil && !p.entered {
		p.entered, s.grew = true, true
	}
}

// An outcome is the set of ways in which a part may end.
type outcome struct{ success, failure bool }

// flow enters all that may follow from the parts entered so far. Any condition may
// go either way and an unknown node may do anything, so what it leaves out is
// surely unreachable.
func (s *script) flow(p *part) (may outcome) {
	if p.Kind == "sequence" || p.Kind == "selector" {
		return s.flowSeries(p)
	}
	for _, child := range p.children {
		if p.entered {
			s.enter(child)
		}
		ends := s.flow(child)
		may = outcome{may.success || ends.success, may.failure || ends.failure}
	}
	passesOn := p.Kind == "named" || p.Kind == "counted" || p.Kind == "if" && len(p.children) == 2
	asksOnce := p.Kind == "line" && !p.line.hub || p.Kind == "group"
	if may != (outcome{}) && !passesOn && !asksOnce { // it may go round again
		s.enter(p)
	}
	if !p.entered || passesOn {
		return may
	}
	for _, target := range p.Targets {
		s.enter(s.byID[p.scope+target])
	}
	switch p.Kind {
	case "goto", "end", "jump", "return":
		return outcome{}
	case "emit", "exec", "send", "start_quest", "set", "add", "raise", "bark", "dialog_reward":
		return outcome{success: true}
	case "forever":
		return outcome{failure: may.failure}
	case "line":
		return p.line.outcome(may)
	}
	return outcome{success: true, failure: true}
}

func (s *script) flowSeries(p *part) (may outcome) {
	next, selector := p.entered, p.Kind == "selector"
	for _, child := range p.children {
		if next {
			s.enter(child)
		}
		if ends := s.flow(child); selector {
			next, may.success = ends.failure, may.success || ends.success
		} else {
			next, may.failure = ends.success, may.failure || ends.failure
		}
	}
	return outcome{may.success || next && !selector, may.failure || next && selector}
}

// outcome is how the line may end, given how the steps of its choices may.
func (l Line) outcome(steps outcome) outcome {
	unasked := l.once.wanted() || !slices.ContainsFunc(l.choices, func(o Option) bool {
		return !o.once.wanted() && len(o.shown) == 0 && (l.form != offer || len(o.enabled) == 0)
	})
	if l.hub {
		return outcome{success: unasked}
	}
	bare := slices.ContainsFunc(l.choices, func(o Option) bool { return len(o.steps) == 0 })
	return outcome{steps.success || unasked || bare, steps.failure}
}
