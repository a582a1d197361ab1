package inspector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// maxRecent bounds the events, and the commands, on an owner's page.
const maxRecent = 25

type ownerView struct {
	Owner       events.Owner
	State       invoker.State
	Online      bool
	Runs        []run
	Timers      []waiter
	Requests    []waiter
	Journal     journal
	Dialog      *prompt
	Events      []admin.Explanation
	Commands    []events.Command
	Suggestions suggestions
	// Before is where the events end, or empty if they are the newest.
	Before string
	// EventsErr and CommandsErr stand in place of a list that could not be read.
	EventsErr, CommandsErr error
	// Problems are why some other part of the page is missing.
	Problems []error
}

// Earliest is the sequence of the oldest event shown.
func (v *ownerView) Earliest() uint64 { return v.Events[len(v.Events)-1].Sequence }

// A run is a tree that the owner is in.
type run struct {
	invoker.TreeState
	// boxes is empty if the run is set aside.
	boxes []*box
}

func (r run) Root() *box {
	if len(r.boxes) == 0 {
		return nil
	}
	return r.boxes[0]
}

// Places returns the nodes that a repair can name.
func (r run) Places() []*box {
	return slices.DeleteFunc(slices.Clone(r.boxes), func(b *box) bool { return b.ID == "" })
}

// Place is the value of the repair form's field "place".
func (r run) Place(node string) string {
	return url.Values{"tree": {r.Tree}, "node": {node}}.Encode()
}

// Boards returns the nodes that hold a blackboard.
func (r run) Boards() []*box {
	return slices.DeleteFunc(slices.Clone(r.boxes), func(b *box) bool { return b.Active == nil || len(b.Board()) == 0 })
}

// Board returns the node's blackboard, without what extensions keep there.
func (b *box) Board() map[string]events.Value {
	board := map[string]events.Value{}
	for name, value := range b.Active.Board.Fields() {
		if !strings.HasPrefix(name, "$") {
			board[name] = value
		}
	}
	return board
}

// A waiter is a node with a timer or an open request.
type waiter struct {
	exec.ActiveNode
	Node string
	// Command is the request, if it is among the recent commands.
	Command *events.Command
}

// Reply returns the data of an answer to the request.
func (w waiter) Reply(ok bool) (events.Body, error) {
	return events.Data{"to": w.Request, "ok": ok}.Body()
}

// journal and prompt are the answers to queries that only some games have.
type journal struct {
	Quests []struct {
		Quest, Status, Outcome, Reason string
		Objectives                     []struct {
			ID             string
			Count, Target  int64
			Optional, Done bool
		}
	}
	Available []string
}

type prompt struct {
	Dialog, Prompt, Speaker, Text string
	Choices                       []struct {
		ID, Text string
		Enabled  bool
	}
}

// Choose returns the data of a choice, or with none of an acknowledgement.
func (p *prompt) Choose(choice string) (events.Body, error) {
	data := events.Data{"prompt": p.Prompt}
	if choice != "" {
		data["choice"] = choice
	}
	return data.Body()
}

func parseOwner(name string) (events.Owner, error) {
	owner := events.Owner(strings.TrimSpace(name))
	if err := owner.Validate(); err != nil {
		return "", badRequest(err)
	}
	return owner, nil
}

// query decodes the answer to a query. If the game has no such query, into is left as it is.
func (in *inspector) query(ctx context.Context, owner events.Owner, what string, into any) error {
	text, err := in.world.Query(ctx, owner, what)
	if refused, ok := errors.AsType[*invoker.QueryError](err); ok && refused.Code == "unknown_query" {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("query %s: %w", what, err)
	}
	return nil
}

func (in *inspector) owner(ctx context.Context, name, before string) (any, error) {
	owner, err := parseOwner(name)
	if err != nil {
		return nil, err
	}
	v := &ownerView{Owner: owner, Before: before}
	if err := in.query(ctx, owner, "state", &v.State); err != nil {
		return nil, err
	}
	// A broken owner is the one that most needs looking at, so the rest may fail in part.
	view, err := in.world.View(ctx, owner)
	v.note("trees", err)
	v.note("journal", in.query(ctx, owner, "journal", &v.Journal))
	var dialog struct{ Open *prompt }
	v.note("dialog", in.query(ctx, owner, "dialog", &dialog))
	explained, err := in.world.Why(ctx, owner, 0, before)
	v.EventsErr = err
	commands, err := in.world.Commands(ctx, owner)
	v.CommandsErr = err

	outlines := in.world.Outlines()
	v.Online, v.Dialog, v.Events, v.Commands = view.Online, dialog.Open, latest(explained), latest(commands)
	for _, state := range v.State.Trees {
		r := run{TreeState: state}
		if o, ok := find(outlines, state.Tree); ok && !state.SetAside {
			r.boxes = draw(o)
			v.markActive(r, view.Nodes, commands)
		}
		v.Runs = append(v.Runs, r)
	}
	v.Suggestions = suggest(v, outlines, in.world.GameVariables())
	return v, nil
}

func (v *ownerView) note(part string, err error) {
	if err != nil {
		v.Problems = append(v.Problems, fmt.Errorf("read %s: %w", part, err))
	}
}

// markActive marks a run's active nodes, and collects what they wait for.
func (v *ownerView) markActive(r run, active []exec.ActiveNode, commands []events.Command) {
	for _, a := range active {
		if a.Tree != r.Tree {
			continue
		}
		b := r.boxes[a.Index]
		b.Active = &a
		w := waiter{ActiveNode: a, Node: b.ID}
		if a.Timer != 0 {
			v.Timers = append(v.Timers, w)
		}
		if a.Request != "" {
			if i := slices.IndexFunc(commands, func(c events.Command) bool { return c.ID == a.Request }); i >= 0 {
				w.Command = &commands[i]
			}
			v.Requests = append(v.Requests, w)
		}
	}
}

// latest returns the end of a history, newest first.
func latest[T any](history []T) []T {
	recent := slices.Clone(history[max(0, len(history)-maxRecent):])
	slices.Reverse(recent)
	return recent
}

// suggestions are the events that would do something for an owner now.
type suggestions struct {
	Awaited, Dialogs, Quests, Trees []suggestion
	Variables                       []variable
}

type suggestion struct {
	Label, Name string
	Owner       events.Owner
	Data        events.Body
}

// A variable is one that the game may set, with a value of its type.
type variable struct {
	Name   string
	Sample events.Value
}

func suggest(v *ownerView, outlines []invoker.Outline, settable []nodes.VarSpec) (s suggestions) {
	for _, r := range v.Runs {
		for _, b := range r.boxes {
			for _, hint := range awaitedEvents(b) {
				s.Awaited = offer(s.Awaited, hint.Name, cmp.Or(hint.Owner, v.Owner), hint.Name, hint.Data)
			}
		}
	}
	for _, o := range outlines {
		switch category := categoryOf(o); {
		case slices.ContainsFunc(v.Runs, func(r run) bool { return r.Tree == o.Name }):
		case category == "dialog":
			s.Dialogs = offer(s.Dialogs, o.Name, v.Owner, "dialog.start", startData(category, o))
		case category == "quest" && slices.Contains(v.Journal.Available, o.Name):
			s.Quests = offer(s.Quests, o.Name, v.Owner, "quest.accept", startData(category, o))
		case category == "tree" && !o.Managed:
			s.Trees = offer(s.Trees, o.Name, v.Owner, "tree.start", startData(category, o))
		}
	}
	for _, spec := range settable {
		s.Variables = append(s.Variables, variable{spec.Name, sample(spec)})
	}
	return s
}

// offer adds an event to a list, unless it is there or a node's hint cannot be sent.
func offer(list []suggestion, label string, owner events.Owner, name string, data events.Data) []suggestion {
	body, err := data.Body()
	s := suggestion{label, name, owner, body}
	if err != nil || slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// awaitedEvents returns the events that would move a node on. Replies and choices have panels
// of their own, and a broadcast would reach every owner.
func awaitedEvents(b *box) []nodes.Hint {
	if b.Active == nil {
		return nil
	}
	hints := slices.Clone(b.Active.Hints)
	if len(hints) == 0 {
		for _, on := range b.Events {
			data := events.Data{}
			for _, f := range on.Filters {
				if f.Test == nil {
					data[f.Field] = f.Want
				}
			}
			hints = append(hints, nodes.Hint{Name: on.Name, Data: data, Broadcast: on.Broadcast})
		}
	}
	return slices.DeleteFunc(hints, func(h nodes.Hint) bool {
		return h.Broadcast || h.Name == events.Reply || h.Name == "dialog.choose"
	})
}

// startData returns the data that starts a definition, whose category is also the field that names it.
func startData(category string, o invoker.Outline) events.Data {
	data := events.Data{category: o.Name}
	if len(o.Params) > 0 {
		params := map[string]events.Value{}
		for _, p := range o.Params {
			params[p.Name] = sample(p)
		}
		data["params"] = events.Map(params)
	}
	return data
}

// sample returns a value that the variable would take, or nil.
func sample(spec nodes.VarSpec) events.Value {
	for _, v := range []events.Value{events.Int(100), events.Bool(true), events.String("text"), events.List(), events.Map(nil)} {
		if _, err := spec.Normalize(v); err == nil {
			return v
		}
	}
	return events.Value{}
}
