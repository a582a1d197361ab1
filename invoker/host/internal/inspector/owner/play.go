package owner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	suggestionsPerPage = 24
	variablesPerPage   = 12
)

// A play holds the events that would do something for an owner now.
type play struct {
	Awaited, Dialogs, Quests, Trees web.Paged[suggestion]
	Variables                       web.Paged[variable]
}

// A suggestion is an event that one click sends.
type suggestion struct {
	// Label is on its button, and For says which step wants it.
	Label, For string
	Name       string
	Owner      events.Owner
	// Data holds the samples too, and Fixed is the rest in words.
	Data    events.Body
	Fixed   string
	Samples []sample
}

// A sample is a made-up value in a suggestion, which the user may replace.
type sample struct {
	// Input is the name of the form's field that replaces it.
	Input, Name string
	Value       events.Value
}

// A variable is one that the game may set.
type variable struct {
	Name string
	// Value is the owner's own, or the default if Unset.
	Value, Sample events.Value
	Unset         bool
}

func suggest(r *web.Request, st *standing, log *questLog, settable []nodes.VarSpec) play {
	var awaited, dialogs, quests, trees []suggestion
	for _, in := range st.Runs {
		for _, a := range in.nodes {
			if !in.Paused {
				awaited = append(awaited, in.awaitedAt(a)...)
			}
		}
	}
	available := map[string]bool{}
	if log != nil {
		for _, name := range log.Journal.Available {
			available[name] = true
		}
	}
	for _, o := range st.outlines {
		switch category := drawing.Category(o); {
		case category == "quest" && available[o.Name]:
			quests = append(quests, start(st.Owner, "quest.accept", o))
		case category == "dialog" && st.Run(o.Name) == nil:
			dialogs = append(dialogs, start(st.Owner, "dialog.start", o))
		case category == "tree" && !o.Managed && st.Run(o.Name) == nil:
			trees = append(trees, start(st.Owner, events.TreeStart, o))
		}
	}
	var variables []variable
	for _, spec := range settable {
		v := variable{Name: spec.Name, Value: spec.Initial, Sample: sampleOf(spec), Unset: true}
		if own, set := st.State.Vars[spec.Name]; set {
			v.Value, v.Unset = own, false
		}
		variables = append(variables, v)
	}
	page := func(parameter string, all []suggestion) web.Paged[suggestion] {
		return web.Paginate(r, parameter, all, suggestionsPerPage)
	}
	return play{
		page("awaited", awaited), page("dialogs", dialogs), page("accept", quests), page("trees", trees),
		web.Paginate(r, "variables", variables, variablesPerPage),
	}
}

// awaitedAt returns the events that would move a node on. Replies and choices have panels of
// their own, and a broadcast would reach every owner.
func (in *run) awaitedAt(a exec.ActiveNode) (all []suggestion) {
	n := in.outline.Nodes[a.Index]
	step := in.Tree + "/" + n.ID
	if n.Kind == "quest" { // a quest itself listens only for what fails it
		step = "fails " + in.Tree
	}
	for _, hint := range a.Awaited(n.Events) {
		body, err := hint.Data.Body()
		if err != nil || hint.Broadcast || hint.Name == events.Reply || hint.Name == "dialog.choose" {
			continue
		}
		s := suggestion{Label: hint.Name, For: step, Name: hint.Name, Owner: cmp.Or(hint.Owner, in.Owner), Data: body}
		fixed := body.Value()
		for _, field := range slices.Sorted(maps.Keys(hint.Data)) {
			if hint.Name == events.StateSet || reads(n, hint.Name, field) {
				s.Samples = append(s.Samples, sample{fieldInput + field, field, fixed.Get(field)})
				fixed = fixed.With(field, events.Value{})
			}
		}
		s.Fixed = goods(fixed)
		all = append(all, s)
	}
	return all
}

// reads reports whether a node takes any value in a field of an event, so that a hint has made one up.
func reads(n invoker.NodeOutline, event, field string) bool {
	return slices.ContainsFunc(n.Events, func(on nodes.Subscription) bool {
		return on.Name == event && slices.ContainsFunc(on.Reads, func(r nodes.FieldRead) bool { return r.Field == field })
	})
}

// start returns the event that starts a definition, whose category is also the field that names it.
func start(owner events.Owner, event string, o invoker.Outline) suggestion {
	s := suggestion{Label: o.Name, Name: event, Owner: owner, Samples: paramsOf(o)}
	data := events.Map(nil).With(drawing.Category(o), events.String(o.Name))
	for _, p := range s.Samples {
		data = data.With("params", data.Get("params").With(p.Name, p.Value))
	}
	s.Data = events.Body(data.String())
	return s
}

func paramsOf(o invoker.Outline) (params []sample) {
	for _, p := range o.Params {
		params = append(params, sample{paramInput + p.Name, p.Name, sampleOf(p)})
	}
	return params
}

// sampleOf returns a value that the variable would take, or nil.
func sampleOf(spec nodes.VarSpec) events.Value {
	for _, v := range []events.Value{events.Int(100), events.Bool(true), events.String("text"), events.List(), events.Map(nil)} {
		if _, err := spec.Normalize(v); err == nil {
			return v
		}
	}
	return events.Value{}
}

// A prompt is the open line of a dialog, from the query "dialog".
type prompt struct {
	Dialog, Prompt, Speaker, Text string
	Choices                       []struct {
		ID, Text   string
		Enabled    bool
		ReasonText string `json:"reason_text"`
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

// A request is a command whose reply a node awaits.
type request struct {
	ID, Step string
	// Command is nil unless it is among the recent ones.
	Command *events.Command
}

// Reply returns the data of an answer to the request.
func (q request) Reply(ok bool) (events.Body, error) { return events.Data{"to": q.ID, "ok": ok}.Body() }

func (s section) openRequests(ctx context.Context, st *standing) (open []request, _ error) {
	for _, in := range st.Runs {
		for _, a := range in.nodes {
			if a.Request != "" {
				open = append(open, request{ID: a.Request, Step: in.Tree + "/" + in.outline.Nodes[a.Index].ID})
			}
		}
	}
	if len(open) == 0 {
		return nil, nil
	}
	recent, err := s.Support.Commands(ctx, st.Owner)
	for i := range open {
		if at := slices.IndexFunc(recent, func(c events.Command) bool { return c.ID == open[i].ID }); at >= 0 {
			open[i].Command = &recent[at]
		}
	}
	return open, err
}
