package explore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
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
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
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
		lines[0] = fmt.Sprintf("%s:%d: %s", f.File, f.Line, lines[0])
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
