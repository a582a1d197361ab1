package dialog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	startEvent  = "dialog.start"
	chooseEvent = "dialog.choose"
	endEvent    = "dialog.end"

	barkCommand    = "dialog.bark"
	promptCommand  = "dialog.prompt"
	refusedCommand = "dialog.refused"
	endedCommand   = "dialog.ended"
)

// ScriptCommand passes a command in a writer's script on to the game.
const ScriptCommand = "dialog.command"

// The extension handles the events and the query of all dialogs.
type extension struct {
	scripts map[string]*script
	// places holds where each once-only mark is saved.
	places map[markKey][]markPlace
	// transfers are the jumps and detours of all trees, which are checked when all are known.
	transfers []placedTransfer
	// waiting are the other steps that only a conversation can move on.
	waiting []placedStep
	// registry takes the warnings of Hooks, which is given none.
	registry nodes.Registry
}

// A placedStep is a node at one place in a tree.
type placedStep struct {
	tree, id string
	source   nodes.Source
}

const extensionName = "dialog"

func extensionIn(r nodes.Registry) *extension {
	return r.Extension(extensionName, func() nodes.Extension { return newExtension(r) }).(*extension)
}

// An invokerContext is what the Invoker's contexts offer beyond [nodes.Context].
type invokerContext interface {
	Extension(name string) nodes.Extension
	Attempt() int64
	NextAttempt() events.Value
	SuspendTree(name string) (save []byte)
	ResumeTree(save []byte) error
}

// extensionOf returns an empty extension if the world has none, or c is a tool's own.
func extensionOf(c nodes.Context) *extension {
	if c, ok := c.(invokerContext); ok {
		if x, ok := c.Extension(extensionName).(*extension); ok {
			return x
		}
	}
	return &extension{}
}

func newExtension(r nodes.Registry) *extension {
	return &extension{scripts: map[string]*script{}, places: map[markKey][]markPlace{}, registry: r}
}

func (x *extension) add(r nodes.Registry, s *script) {
	x.scripts[s.name] = s
	s.check(r)
	for _, p := range s.lines {
		if p.line.form != bark { // a bark adds itself, since it may be in any tree
			textsOf(r).addLine(s.name, &p.line)
		}
	}
}

// needDialog notes a step whose tree must turn out to be a dialog.
func (x *extension) needDialog(tree, id string, source nodes.Source) {
	x.waiting = append(x.waiting, placedStep{tree, id, source})
}

func (x *extension) warnOfStepsOutsideDialogs() {
	for _, step := range x.waiting {
		if x.scripts[step.tree] == nil {
			x.registry.Warn(step.source.Wrap(fmt.Errorf("%s: %q would wait for ever outside a dialog, where only Barks can speak", step.tree, step.id)))
		}
	}
	x.waiting, x.registry = nil, nil
}

func (x *extension) Hooks() (nodes.Hooks, error) {
	x.warnOfStepsOutsideDialogs()
	return nodes.Hooks{
		Events:  map[string]func(nodes.Scope, events.Event) error{startEvent: x.start, chooseEvent: x.choose, endEvent: x.end, languageEvent: x.changeLanguage},
		Queries: map[string]func(nodes.Scope) (any, error){"dialog": x.query},
		Seen:    x.noteRequest,
		Changed: x.changed,

		Commands: []string{promptCommand, barkCommand, refusedCommand, endedCommand, ScriptCommand},
	}, x.checkTransfers()
}

// open returns the dialog that the owner is in, or nil. One whose save has been
// set aside does not count, or it would keep the player from all others.
func (x *extension) open(s nodes.Scope) *script {
	saved := s.Load(nodes.OwnerState, sessionName)
	if saved.IsNil() {
		return nil
	}
	name := saved.Get("dialog").Text()
	if !active(s, name, "") {
		return nil
	}
	return x.scripts[name]
}

func active(s nodes.Scope, tree, node string) bool {
	return s.Inspect(tree, node, func(nodes.Frame) {})
}

func isSetAside(s nodes.Scope, tree string) bool {
	result, started := s.Result(tree)
	return started && result == nodes.Running && !active(s, tree, "")
}

func (x *extension) changed(s nodes.Scope) {
	saved := s.Load(nodes.OwnerState, sessionName)
	if !saved.Get("abandoned").IsNil() {
		stopAbandoned(s)
		saved = s.Load(nodes.OwnerState, sessionName)
	}
	if saved.IsNil() {
		return
	}
	if name := saved.Get("dialog").Text(); x.scripts[name] == nil && !saved.Get("starting").Bool() && !isSetAside(s, name) {
		sessionVar.Get(s).leave(s, nodes.Interrupted) // The dialog is retired, so none of its nodes could do this.
	} else if !saved.Get("first").IsNil() {
		x.transfer(s)
	}
	x.noteRequest(s)
}

// noteRequest keeps Paying in step with the tree, where requests may run side by side or
// be taken away by a patch.
func (x *extension) noteRequest(s nodes.Scope) {
	d := x.open(s)
	if d == nil {
		return
	}
	paying := slices.ContainsFunc(d.requests, func(id string) bool { return active(s, d.name, id) })
	if paying != s.Load(nodes.OwnerState, sessionName).Get("paying").Bool() {
		now := sessionVar.Get(s)
		now.Paying = paying
		now.save(s)
	}
}

func (x *extension) start(s nodes.Scope, e events.Event) error {
	name, nameErr := events.Field[string](e.Data, "dialog")
	lang, langErr := events.FieldOr(e.Data, "lang", "")
	if err := cmp.Or(nameErr, langErr, validateLang(lang)); err != nil {
		return err
	}
	if x.scripts[name] == nil {
		return fmt.Errorf("unknown dialog %.64q", name)
	}
	if x.open(s) != nil {
		refuse(s, refusedBusy)
		return nil
	}
	if isSetAside(s, name) {
		refuse(s, refusedUnavailable)
		return nil
	}
	// Dialogs are left waiting at their detours when the one that they went to is set aside.
	if stale := sessionVar.Get(s).Callers; len(stale) > 0 {
		s.Store(nodes.OwnerState, sessionName, events.Value{})
		stopCallers(s, stale)
	}
	before, langBefore := s.Load(nodes.OwnerState, sessionName), s.Load(nodes.OwnerState, languageName)
	session{Dialog: name}.save(s)
	if lang != "" {
		rememberLanguage(s, lang)
	}
	err := s.StartTree(name, e.Data.Get("params"))
	if err != nil {
		s.Store(nodes.OwnerState, sessionName, before)
		s.Store(nodes.OwnerState, languageName, langBefore)
	}
	return err
}

// choose refuses what no line will take. The line that holds the token hears the
// event next, and judges the choice.
func (x *extension) choose(s nodes.Scope, e events.Event) error {
	prompt, promptErr := events.Field[string](e.Data, "prompt")
	_, choiceErr := events.FieldOr(e.Data, "choice", "")
	if err := errors.Join(promptErr, choiceErr); err != nil {
		return err
	}
	switch open := sessionVar.Get(s).Prompt; {
	case x.open(s) == nil:
		refuse(s, refusedClosed)
	case open == "":
		refuse(s, refusedWaiting)
	case open != prompt:
		refuse(s, refusedStale)
	}
	return nil
}

func (x *extension) end(s nodes.Scope, _ events.Event) error {
	if x.open(s) == nil {
		refuse(s, refusedClosed)
		return nil
	}
	x.noteRequest(s)
	now := sessionVar.Get(s)
	now.Ending = cmp.Or(now.Ending, left)
	now.save(s)
	return nil
}

func (x *extension) query(s nodes.Scope) (any, error) {
	return map[string]events.Data{"open": x.openPrompt(s)}, nil
}

// openPrompt describes the owner's open prompt as of now, or returns nil.
func (x *extension) openPrompt(s nodes.Scope) (open events.Data) {
	if d := x.open(s); d != nil {
		for _, p := range d.lines {
			s.Inspect(d.name, p.id, func(f nodes.Frame) {
				if l := (activeLine{p.line, f}); l.token() != "" {
					open = l.prompt()
				}
			})
		}
	}
	return open
}
