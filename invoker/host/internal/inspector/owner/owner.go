// Package owner is the page of one owner, with the forms that play as it and repair it.
package owner

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// A World is what the section shows. Its methods are called from many goroutines.
type World interface {
	web.Querier
	// Outlines and GameVariables are the Invoker's, and change with a reload.
	Outlines() []invoker.Outline
	GameVariables() []nodes.VarSpec
	View(ctx context.Context, owner events.Owner) (exec.View, error)
	// Why and Commands return an owner's latest events and commands, oldest first.
	// A limit of zero is the default. before is empty, or a sequence or a time as the user typed it.
	Why(ctx context.Context, owner events.Owner, limit int, before string) ([]admin.Explanation, error)
	Commands(ctx context.Context, owner events.Owner) ([]events.Command, error)
	// Send and Repair return the sequence under which the stream has stored the change.
	Send(ctx context.Context, e events.Event) (uint64, error)
	Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (uint64, error)
}

//go:embed *.html *.css
var files embed.FS

var bundle = &web.Bundle{Name: "owner", Files: files, Uses: []*web.Bundle{drawing.Bundle}}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/owner", web.Page{Bundle: bundle, Template: "owner.html", Tab: web.Players, View: s.owner})
	site.Form("/send", change(s.send))
	site.Form("/repair", change(s.repair))
}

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
	boxes   []*box
	outline invoker.Outline
}

type box struct {
	invoker.NodeOutline
	Active *exec.ActiveNode
}

// Board returns the node's blackboard, without what extensions keep there.
func (b *box) Board() map[string]events.Value {
	board := maps.Collect(b.Active.Board.Fields())
	maps.DeleteFunc(board, func(name string, _ events.Value) bool { return name[0] == '$' })
	return board
}

func (r run) Drawing() template.HTML {
	marks := map[int]drawing.Mark{}
	for i, b := range r.boxes {
		marks[i] = drawing.Mark{Active: b.Active != nil}
	}
	return drawing.Draw(r.outline, marks)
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

func (s section) owner(r *web.Request) (any, error) {
	ctx, before := r.Context(), r.Query("before")
	owner, err := r.Owner("name")
	if err != nil {
		return nil, err
	}
	v := &ownerView{Owner: owner, Before: before}
	if err := web.Query(ctx, s.world, owner, "state", &v.State); err != nil {
		return nil, err
	}
	// A broken owner is the one that most needs looking at, so the rest may fail in part.
	view, err := s.world.View(ctx, owner)
	v.note("trees", err)
	v.note("journal", web.Query(ctx, s.world, owner, "journal", &v.Journal))
	var dialog struct{ Open *prompt }
	v.note("dialog", web.Query(ctx, s.world, owner, "dialog", &dialog))
	explained, err := s.world.Why(ctx, owner, 0, before)
	v.EventsErr = err
	commands, err := s.world.Commands(ctx, owner)
	v.CommandsErr = err

	outlines := s.world.Outlines()
	v.Online, v.Dialog, v.Events, v.Commands = view.Online, dialog.Open, latest(explained), latest(commands)
	for _, state := range v.State.Trees {
		r := run{TreeState: state}
		if o, ok := drawing.Find(outlines, state.Tree); ok && !state.SetAside {
			r.outline = o
			for _, n := range o.Nodes {
				r.boxes = append(r.boxes, &box{NodeOutline: n})
			}
			v.markActive(r, view.Nodes, commands)
		}
		v.Runs = append(v.Runs, r)
	}
	v.Suggestions = suggest(v, outlines, s.world.GameVariables())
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
