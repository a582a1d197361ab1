package quest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// The arguments that every step's text gets.
const (
	countArg  = "count"
	targetArg = "target"
)

// A LogStep is something that a quest waits for now, or has had done beside that.
type LogStep struct {
	ID       string `json:"id"`
	Text     string `json:"text,omitempty"`
	Count    int64  `json:"count"`
	Target   int64  `json:"target"`
	Optional bool   `json:"optional,omitempty"`
	Done     bool   `json:"done,omitempty"`

	label dialog.Label
}

// A listedStep is a node that the log may show.
type listedStep struct {
	stepPlace
	// id is the node's for an objective. For any other step it is node, which includes the subtrees around it.
	id, node string
	target   int64
	// objective is nil for other steps, and awaits is true of an Await.
	objective objective
	awaits    bool
	// needsText says that it is neither, and so is shown only if the author gives it a text.
	needsText bool
	text      dialog.Label
	source    nodes.Source
}

// A stepPlace is what a node takes from those around it.
type stepPlace struct {
	prefix   string
	optional bool
	// outermost is the first node around it that runs its children side by side, and parent is set
	// if its parent does.
	outermost, parent string
}

func (l *listing) findSteps() error {
	walked := 0
	var walk func(n nodes.Node, at stepPlace)
	walk = func(n nodes.Node, at stepPlace) {
		if walked++; n == nil || walked > maxWalk {
			return
		}
		spec := n.Spec()
		n = unwrapped(n)
		if _, listens := n.(nodes.Listener); listens || len(spec.Children) == 0 {
			l.addStep(n, &spec, at)
		}
		if at.parent = ""; spec.Concurrent && spec.ID != "" {
			if at.parent = at.prefix + spec.ID; at.outermost == "" {
				at.outermost = at.parent
			}
		}
		if spec.Scope {
			at.prefix += spec.ID + "/"
		}
		if w, ok := n.(withOptional); ok {
			walk(w.main, at)
			spec.Children, at.optional = w.optional, true
		}
		for _, child := range spec.Children {
			walk(child, at)
		}
	}
	for _, step := range l.Def.steps {
		walk(step, stepPlace{})
	}
	for _, id := range l.hiddenSteps {
		if !slices.ContainsFunc(l.steps, func(s listedStep) bool { return s.id == id }) {
			return l.source.Wrap(fmt.Errorf("%s: hides %q, which is not one of its steps that wait", l.name, id))
		}
	}
	l.steps = slices.DeleteFunc(l.steps, func(s listedStep) bool { return slices.Contains(l.hiddenSteps, s.id) })
	return nil
}

func (l *listing) addStep(n nodes.Node, spec *nodes.Spec, at stepPlace) {
	s := listedStep{stepPlace: at, id: at.prefix + spec.ID, node: at.prefix + spec.ID, target: 1, source: spec.Source}
	switch n := n.(type) {
	case objective:
		s.objective, s.id, s.target = n, spec.ID, n.base().target
	case nodes.Listener, nodes.Updater, nodes.Watcher:
		s.needsText = true
	default:
		return
	}
	if spec.Kind == awaitKind {
		s.awaits, s.needsText = true, false
		s.target, _ = strconv.ParseInt(spec.Detail, 10, 64)
	}
	if spec.ID != "" {
		l.steps = append(l.steps, s)
	}
}

// awaitKind is that of [nodes.Await], whose detail is its target and whose state is its count.
const awaitKind = "await"

// currentSteps returns those of an active quest that run, and those done beside them.
func (l *listing) currentSteps(s nodes.Scope) (steps []LogStep) {
	runs := func(node string) bool { return node != "" && s.Inspect(l.name, node, func(nodes.Frame) {}) }
	counts := l.record(s).get(countsField)
	for i := range l.steps {
		listed := &l.steps[i]
		step := LogStep{ID: listed.id, Target: listed.target, Optional: listed.optional, label: listed.text}
		saved := counts.Get(listed.id)
		met := listed.objective != nil && saved.Bool()
		hold, _ := listed.objective.(Holding)
		switch {
		case s.Inspect(l.name, listed.node, func(f nodes.Frame) { step.Count = min(listed.count(f), listed.target) }):
		case met && runs(listed.outermost), listed.awaits && runs(listed.parent):
			step.Count, step.Done = step.Target, true
		case hold.stays && runs(listed.parent): // its HandIn has stopped it, and the game may yet refuse
			step.Count = min(saved.Int(), listed.target)
		default:
			continue
		}
		if !listed.needsText || listed.text.Exists() {
			steps = append(steps, step)
		}
	}
	return steps
}

func (s *listedStep) count(f nodes.Frame) int64 {
	switch {
	case s.objective != nil:
		return s.objective.count(f)
	case s.awaits:
		return f.State().Int()
	}
	return 0
}
