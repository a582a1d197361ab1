package dialog

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Dialog is a definition of a conversation. Its methods return changed copies.
type Dialog struct {
	name    string
	steps   []nodes.Node
	version uint64
	params  []nodes.VarSpec
	timeout time.Duration
	err     error
	source  nodes.Source
	notes   nodes.MemoryNotes

	restartable, uncounted bool
}

// New defines a dialog that runs its steps in order, and ends after the last or
// with the first that fails. Its name is also that of its tree.
func New(name string, steps ...nodes.Node) Dialog {
	return Dialog{name: name, steps: slices.Clone(steps), version: 1, source: nodes.Caller()}
}

// Name returns the name by which the game starts the dialog.
func (d Dialog) Name() string { return d.name }

// Version is as [nodes.TreeDef.Version].
func (d Dialog) Version(version uint64) Dialog {
	d.version = version
	return d
}

// Needs makes dialog.start reject params that lack one of these blackboard
// variables, or give it another type.
func (d Dialog) Needs(params ...nodes.Variable) Dialog {
	d.params = slices.Clone(d.params)
	for _, p := range params {
		d.params = append(d.params, p.Spec())
	}
	return d
}

// Timeout ends the conversation when a prompt has gone unanswered for so long.
// It does not run between prompts, so it never cuts a payment short.
func (d Dialog) Timeout(limit time.Duration) Dialog {
	d.timeout, d.err = limit, nil
	if limit <= 0 {
		d.err = errors.New("has a timeout that is not positive")
	}
	return d
}

// Restartable starts the dialog again for a player whose place in it a patch has removed, where
// the save would otherwise be set aside. The effects that it has had for the player so far, such
// as a payment or a reward, then succeed without happening a second time.
func (d Dialog) Restartable() Dialog {
	d.restartable = true
	return d
}

// Uncounted keeps no count of visits, so that [Visits] is always 0.
func (d Dialog) Uncounted() Dialog {
	d.uncounted = true
	return d
}

// At gives the place where the dialog is written, if that is not the call of [New].
func (d Dialog) At(source nodes.Source) Dialog {
	d.source = source
	return d
}

// Noted is for a dialog that is compiled from a script: see [nodes.MemoryNotes].
func (d Dialog) Noted(notes nodes.MemoryNotes) Dialog {
	d.notes = notes
	return d
}

// Define implements [nodes.Definition].
func (d Dialog) Define(r nodes.Registry) {
	s := newScript(d)
	r.AddTree(nodes.TreeSpec{
		Name: d.name, Version: d.version, Params: d.params, Managed: true, Restartable: d.restartable,
		Steps: []nodes.Node{conversation{s}}, OnRename: followDetour, Source: d.source, Notes: d.notes,
	})
	extensionIn(r).add(r, s)
}

// Start implements [nodes.Starter]. It makes up the params that the dialog needs.
func (d Dialog) Start(tree string) []nodes.Hint {
	if tree != d.name {
		return nil
	}
	candidates := []events.Value{events.Int(1), events.String("text"), events.Bool(true), events.List(), events.Map(nil)}
	params := events.Data{}
	for _, p := range d.params {
		if i := slices.IndexFunc(candidates, func(v events.Value) bool { return p.Check(v) == nil }); i >= 0 {
			params[p.Name] = candidates[i]
		}
	}
	return []nodes.Hint{{Name: startEvent, Data: events.Data{"dialog": d.name, "params": params}}}
}

// End finishes the conversation, from any depth of steps and detours.
//
//go:noinline
func End(id string) nodes.Node { return end{id, nodes.Caller()} }

type end struct {
	id     string
	source nodes.Source
}

func (e end) Spec() nodes.Spec { return nodes.Spec{Kind: "end", ID: e.id, Source: e.source} }

func (e end) Register(r nodes.Registry, tree, id string) {
	extensionIn(r).needDialog(tree, id, e.source)
}

func (end) Init(f nodes.Frame) nodes.Status {
	updateSession(f, func(s *session) { s.Ending, s.Settling = finished, false })
	return nodes.Running
}

// StartQuest raises quest.accept and succeeds, whether or not the quest is then
// accepted. Its params may be nil, and are read like the data of [nodes.Emit].
func StartQuest(id, quest string, params events.Data) nodes.Node {
	read, err := nodes.Computed(params)
	return startQuest{id: id, quest: quest, params: read, written: maps.Clone(params), err: errors.Join(err, events.ValidateName(quest)), source: nodes.Caller()}
}

const acceptEvent = "quest.accept"

type startQuest struct {
	id, quest string
	params    func(nodes.Context) events.Body
	written   events.Data
	err       error
	source    nodes.Source
}

func (q startQuest) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "start_quest", ID: q.id, Effect: true, Err: q.err, Source: q.source,
		Sends: []nodes.Hint{{Name: acceptEvent, Data: events.Data{"quest": q.quest}}},
	}
}

func (q startQuest) Init(f nodes.Frame) nodes.Status {
	data := events.Data{"quest": q.quest}
	if params := q.params(f).Value(); params.Len() > 0 {
		data["params"] = params
	}
	f.Raise(acceptEvent, data)
	return nodes.Success
}
