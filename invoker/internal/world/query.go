package world

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// A QueryError is a question that could not be answered, as opposed to a world
// that could not be read. It marshals to the protocol's error object.
type QueryError struct {
	// Code is "bad_owner", "unknown_query" or "failed".
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *QueryError) Error() string { return e.Message }

// Query answers a question about an owner with JSON: "state" with a [State], and
// others as extensions define them. It changes nothing, beyond patching
// the owner as any first use does. An owner never seen is
// no error.
func (inv *World) Query(name events.Owner, what string) ([]byte, error) {
	if err := name.Validate(); err != nil {
		return nil, &QueryError{Code: "bad_owner", Message: err.Error()}
	}
	ask := inv.catalog.queries[what]
	if ask == nil {
		known := strings.Join(slices.Sorted(maps.Keys(inv.catalog.queries)), ", ")
		return nil, &QueryError{Code: "unknown_query", Message: fmt.Sprintf("unknown query %.64q: want one of %s", what, known)}
	}
	o, err := inv.peek(name, passing)
	if err != nil {
		return nil, err
	}
	s := &inv.step
	s.begin(o, 0, inv.world.Clock)
	s.readOnly = true
	defer func() { s.readOnly = false }()
	var text []byte
	err = s.outside(func() error {
		answer, err := ask(s)
		if err == nil {
			text, err = json.Marshal(answer)
		}
		return err
	})
	if err != nil {
		return nil, &QueryError{Code: "failed", Message: err.Error()}
	}
	return text, nil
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
	// SetAside says that the save fits no definition, so nothing runs.
	SetAside bool `json:"set_aside,omitempty"`
}

// State returns what the query "state" would.
func (inv *World) State(name events.Owner) (State, error) {
	if err := name.Validate(); err != nil {
		return State{}, err
	}
	o, err := inv.peek(name, passing)
	if err != nil {
		return State{}, err
	}
	return o.state(), nil
}

func (o *owner) state() State {
	state := State{Vars: map[string]events.Value{}, Trees: []TreeState{}, Finished: map[string]string{}}
	for _, v := range o.vars {
		if !strings.HasPrefix(v.Name, "$") {
			state.Vars[v.Name] = v.Value
		}
	}
	for _, in := range o.trees {
		state.Trees = append(state.Trees, in.state())
	}
	for _, t := range o.aside() {
		aside := TreeState{Tree: t.Name, Version: t.Version, Active: []string{}, Listening: []string{}, SetAside: true}
		for _, n := range t.Nodes[1:] {
			aside.Active = append(aside.Active, n.ID)
		}
		state.Trees = append(state.Trees, aside)
	}
	for _, f := range o.finished {
		state.Finished[f.Tree] = f.Result
	}
	return state
}

func (in *instance) state() TreeState {
	state := TreeState{Tree: in.tree.Name, Version: in.tree.Version, Active: []string{}, Listening: []string{}}
	for _, f := range in.frames {
		n := &in.tree.nodes[f.node]
		if n.id != "" {
			state.Active = append(state.Active, n.id)
		}
		for _, sub := range n.Events {
			state.Listening = append(state.Listening, sub.Name)
		}
		if f.rare != nil && f.rare.request != "" {
			state.Listening = append(state.Listening, events.Reply)
		}
	}
	slices.Sort(state.Listening)
	state.Listening = slices.Compact(state.Listening)
	return state
}
