package exec

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// Query runs an extension's query, which may only read, and returns its answer as JSON.
func (r *Runner) Query(o *state.Owner, ask func(nodes.Scope) (any, error)) (text []byte, err error) {
	s := r.outer.begin(o, 0, r.env.Globals.Clock)
	s.readOnly = true
	defer func() { s.readOnly = false }()
	err = s.runExtension(func() error {
		answer, err := ask(s.content)
		if err == nil {
			text, err = json.Marshal(answer)
		}
		return err
	})
	return text, err
}

// State is the answer to the query "state".
type State struct {
	// Vars are the variables that have been set, but for those whose names start
	// with "$", which extensions keep for themselves.
	Vars  map[string]events.Value `json:"vars"`
	Trees []TreeState             `json:"trees"`
	// Finished holds the result of each tree's latest finished run.
	Finished map[string]string `json:"finished"`
}

// A TreeState is where an owner stands in a running tree.
type TreeState struct {
	Tree    string `json:"tree"`
	Version uint64 `json:"version"`
	// Active are the ids of the active nodes, parents first.
	Active    []string `json:"active"`
	Listening []string `json:"listening"`
	// SetAside says that no definition can run the save, so nothing runs.
	SetAside bool `json:"set_aside,omitempty"`
}

// StateOf answers the query "state".
func StateOf(o *state.Owner) State {
	s := State{Vars: map[string]events.Value{}, Trees: []TreeState{}, Finished: map[string]string{}}
	for _, v := range o.Vars {
		if !strings.HasPrefix(v.Name, "$") {
			s.Vars[v.Name] = v.Value
		}
	}
	for _, in := range o.Trees {
		s.Trees = append(s.Trees, treeState(in))
	}
	for _, t := range o.Aside() {
		aside := TreeState{Tree: t.Name, Version: t.Version, Active: []string{}, Listening: []string{}, SetAside: true}
		for _, n := range t.Nodes[1:] {
			aside.Active = append(aside.Active, n.ID)
		}
		s.Trees = append(s.Trees, aside)
	}
	for _, f := range o.Finished {
		s.Finished[f.Tree] = f.Result
	}
	return s
}

func treeState(in *state.Instance) TreeState {
	s := TreeState{Tree: in.Tree.Name, Version: in.Tree.Version, Active: []string{}, Listening: []string{}}
	for _, f := range in.Frames {
		n := &in.Tree.Nodes[f.Node]
		if n.FullID != "" {
			s.Active = append(s.Active, n.FullID)
		}
		for _, sub := range n.Events {
			s.Listening = append(s.Listening, sub.Name)
		}
		if f.Request() != "" {
			s.Listening = append(s.Listening, events.Reply)
		}
	}
	slices.Sort(s.Listening)
	s.Listening = slices.Compact(s.Listening)
	return s
}
