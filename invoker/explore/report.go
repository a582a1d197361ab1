package explore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Report is what [Run] found, tree by tree in order of registration.
type Report struct {
	Trees    []Coverage `json:"trees"`
	Findings []Finding  `json:"findings"`
	// Definitions counts the author's trees, quests and dialogs, and Ended those of them
	// that were played to an ending.
	Definitions int `json:"definitions"`
	Ended       int `json:"ended"`
}

// Coverage says how much of a tree was played.
type Coverage struct {
	Tree    string `json:"tree"`
	Nodes   int    `json:"nodes"`
	Reached int    `json:"reached"`
	States  int    `json:"states"`
	// Endless says that the tree is meant to run for ever, so that a round of its
	// Forever counts as an ending.
	Endless bool `json:"endless"`
	// Ended says that some play reached an ending.
	Ended bool `json:"ended"`
}

// A Kind is a sort of [Finding].
type Kind string

// The kinds of finding.
const (
	// Fault is content that went wrong when played.
	Fault Kind = "fault"
	// SoftLock is a state from which every move was tried, and none leads to an ending.
	SoftLock Kind = "soft-lock"
	// NoEnding is a state from which no ending was found within the bounds.
	NoEnding Kind = "no ending"
	// Unreached is a node that never started.
	Unreached Kind = "unreached"
	// Blind is a part of the tree that could not be played properly.
	Blind Kind = "blind"
)

// A Finding is one thing for the author to look at.
type Finding struct {
	Kind Kind   `json:"kind"`
	Tree string `json:"tree"`
	// Path is the node concerned.
	Path string `json:"path"`
	// File and Line are where the author made that node, or else the nearest around it.
	// Only a place in a script has a Column.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	// Steps is the shortest play found that gets there, for a new owner in a
	// world with this Seed.
	Steps []Step `json:"steps,omitempty"`
	Seed  uint64 `json:"seed"`
	// Unseen is what the finding hinges on that the search cannot see.
	Unseen []string `json:"unseen,omitempty"`
}

// Proven reports whether f is a fault or a soft-lock that hinges on nothing unseen.
func (f Finding) Proven() bool { return (f.Kind == Fault || f.Kind == SoftLock) && len(f.Unseen) == 0 }

// Lines returns f as text: a heading, and then indented details.
func (f Finding) Lines() []string {
	kind := string(f.Kind)
	if (f.Kind == Fault || f.Kind == SoftLock) && !f.Proven() {
		kind = "possible " + kind
	}
	lines := []string{fmt.Sprintf("%s: %s: %s", f.Path, kind, f.Message)}
	if f.File != "" {
		lines[0] = fmt.Sprintf("%s: %s", nodes.SourceAt(f.File, f.Line, f.Column), lines[0])
	}
	for i, s := range f.Steps {
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, s))
	}
	for _, what := range f.Unseen {
		lines = append(lines, "  cannot see "+what)
	}
	return lines
}

// A Step is an event or a wait, made one or more times running.
type Step struct {
	// Owner is whom the event is for, if not the tree's own owner.
	Owner     events.Owner `json:"owner,omitempty"`
	Event     string       `json:"event,omitempty"`
	Data      events.Body  `json:"data,omitempty"`
	Broadcast bool         `json:"broadcast,omitempty"`
	// To is the path of the node whose request a reply answers.
	To    string        `json:"to,omitempty"`
	Wait  time.Duration `json:"wait_ns,omitempty"`
	Times int           `json:"times"`
}

func (s Step) String() string {
	words := []string{s.Event}
	switch {
	case s.Wait > 0:
		words = []string{"wait", s.Wait.String()}
	case s.Broadcast:
		words = []string{"broadcast", s.Event}
	case s.To != "":
		words = append(words, "to", s.To)
	case s.Owner != "":
		words = append(words, "for", string(s.Owner))
	}
	if s.Data != "" && s.Data != "{}" {
		words = append(words, string(s.Data))
	}
	if s.Times > 1 {
		words = append(words, fmt.Sprintf("(%d times)", s.Times))
	}
	return strings.Join(words, " ")
}

// compress joins each run of one step.
func compress(steps []Step) (out []Step) {
	for _, s := range steps {
		if last := len(out) - 1; last >= 0 && out[last].times(1) == s.times(1) {
			out[last].Times += s.Times
		} else {
			out = append(out, s)
		}
	}
	return out
}

func (s Step) times(n int) Step {
	s.Times = n
	return s
}

func length(steps []Step) (n int) {
	for _, s := range steps {
		n += s.Times
	}
	return n
}

// union returns a with what it lacks of b, and writes over neither.
func union(a []string, b ...string) []string {
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(slices.Clip(a), s)
		}
	}
	return a
}

// maxExamples is how many states at one place are compared, to report its soft-lock by the best.
const maxExamples = 16

// judge turns the states with no known ending into candidates. If reportBounds is set, it also
// reports the first state from which the budget ran out before an ending was found.
func (s *search) judge(reportBounds bool) {
	// From an open state, some move is still untried. A frozen one can never leave its nodes, and
	// a doomed one can get to such a state.
	open := s.graph.leadingTo(func(st *state) bool { return !st.expanded })
	moving := s.graph.leadingTo(func(st *state) bool {
		return slices.ContainsFunc(st.next, func(to *state) bool { return to.view.place != st.view.place })
	})
	frozen := func(st *state) bool { return !st.ends && !open[st] && !moving[st] }
	doomed := s.graph.leadingTo(frozen)
	s.tree.bounded = s.tree.bounded || len(open) > 0

	examples := map[string]int{}
	circled := false
	for _, st := range nearestFirst(s.graph.all) {
		where := "waiting at " + strings.Join(st.waiting, " and ")
		switch {
		case st.ends:
		case frozen(st):
			if examples[st.view.place]++; examples[st.view.place] <= maxExamples {
				s.tree.note(s.candidateAt(st, SoftLock, "nothing moves it on from "+where))
			}
		case !open[st] && !doomed[st] && !circled:
			circled = true
			s.tree.note(s.candidateAt(st, SoftLock, "it goes round with no way to end, from "+where))
		// A state that the walks hardly tried says nothing of the tree, unless it is a start.
		case open[st] && reportBounds && (st.walks == maxWalks && s.left > 0 || st.first && !s.tree.won):
			reportBounds = false
			s.tree.note(s.candidateAt(st, NoEnding, "none was found within the bounds, from "+where))
		}
	}
}

// candidateAt makes a candidate at a state, with all that is unseen from there onward.
func (s *search) candidateAt(from *state, kind Kind, message string) candidate {
	c := candidate{
		Finding: Finding{Kind: kind, Path: from.waiting[0], Message: message, Steps: from.steps(), Seed: s.sandbox.seed, Unseen: from.guesses},
		used:    from.used,
	}
	seen := map[*state]bool{from: true}
	for queue := []*state{from}; len(queue) > 0; queue = queue[1:] {
		c.Unseen, c.reads = union(c.Unseen, queue[0].unseen...), union(c.reads, queue[0].reads...)
		for _, to := range queue[0].next {
			if !seen[to] {
				seen[to], queue = true, append(queue, to)
			}
		}
	}
	return c
}

// findings turns a tree's candidates into findings, once every tree has been played.
func (x *explorer) findings(t *treeInfo) (found []Finding) {
	for _, c := range t.candidates {
		if x.reportedElsewhere(t, c) {
			continue
		}
		for _, name := range union(c.reads, c.used...) {
			if !t.keeps(name) && !x.accounted(t, name) {
				c.Unseen = union(c.Unseen, fmt.Sprintf("all that may set the variable %q", name))
			}
		}
		found = append(found, c.Finding)
	}
	if t.reached[0] {
		found = append(found, t.unreached()...)
	}
	return found
}

// reportedElsewhere reports whether a candidate is a fault of another tree, which has it too.
func (x *explorer) reportedElsewhere(t *treeInfo, c candidate) bool {
	home := x.home(t, c.Path)
	return home != t && slices.ContainsFunc(home.candidates, func(own candidate) bool { return own.Kind == c.Kind && own.Path == c.Path })
}

// shared reports whether more than t has a say in a variable. A tree that only
// reads it counts, since played alone it may never see the value that makes it write.
func (x *explorer) shared(t *treeInfo, variable string) bool {
	_, world := x.catalog.WorldVariables[variable]
	return world || x.catalog.Variables[variable].GameSet || strings.HasPrefix(variable, "$") || slices.ContainsFunc(x.trees, func(other *treeInfo) bool {
		return other != t && (other.uses[variable] || other.writes[variable])
	})
}

// accounted reports whether the search of t tried all that sets a variable, because
// play has shown nothing else to touch it.
func (x *explorer) accounted(t *treeInfo, variable string) bool {
	if x.shared(t, variable) || !t.writes[variable] && x.authored > 1 {
		return false
	}
	return !slices.ContainsFunc(x.trees, func(other *treeInfo) bool {
		blind := slices.ContainsFunc(other.candidates, func(c candidate) bool { return c.Kind == Blind })
		return other != t && (blind || other.hidesWrites())
	})
}

// hidesWrites reports whether a node that no play reached could set a variable.
func (t *treeInfo) hidesWrites() bool {
	for i := range t.Nodes {
		if !t.reached[i] && mayWrite(&t.Nodes[i]) {
			return true
		}
	}
	return false
}

// unreached reports the first node of each stretch that never started.
func (t *treeInfo) unreached() (found []Finding) {
	reported := map[int]bool{}
	var unseen []string
	if t.bounded {
		unseen = []string{"past the bounds of the search"}
	}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		switch {
		case t.reached[i]:
			reported[n.Parent] = false
			if what := hidden(n); what != "" && (n.Kind != "line" || len(n.Children) > 0) {
				unseen = union(unseen, what)
			}
		case n.Kind == pendingRewardsKind: // the engine's own, for when many rewards are pending at once
		case t.reached[n.Parent] && !reported[n.Parent]:
			kind := t.Nodes[n.Parent].Kind
			reported[n.Parent] = kind == "sequence" || kind == "selector"
			// The nearest lambdas are the likeliest cause.
			nearest := slices.Clone(unseen[max(0, len(unseen)-3):])
			found = append(found, Finding{Kind: Unreached, Tree: t.Name, Path: n.Path, Message: "no play got here", Unseen: nearest})
		}
	}
	return found
}
