package dialog

import (
	"errors"
	"fmt"
	"maps"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	// MaxDetours is how many detours a conversation may be inside at once.
	MaxDetours = 64
	// maxHops bounds the jumps and detours that follow each other with no wait between them.
	maxHops = 1000
)

// A Transfer is a node that takes the conversation to another dialog, or to the start of its
// own. Its methods return changed copies.
type Transfer struct {
	id     string
	detour bool
	// to is empty if pick chooses the dialog.
	to   string
	pick func(nodes.Context) string
	// written holds the params as they were given, and params reads their values.
	written        events.Data
	params         func(nodes.Context) events.Body
	err, paramsErr error
	source         nodes.Source
}

// Jump finishes this dialog, and all that wait for it at detours, and goes on with another in the
// same conversation.
func Jump(id, dialog string) Transfer {
	return Transfer{id: id, to: dialog, err: events.ValidateName(dialog), source: nodes.Caller()}.With(nil)
}

// Detour runs another dialog in the same conversation, and then ends as that did.
func Detour(id, dialog string) Transfer {
	t := Jump(id, dialog)
	t.detour = true
	return t
}

// JumpFunc is [Jump] to the dialog that pick names. An unknown name fails the tree.
func JumpFunc(id string, pick func(nodes.Context) string) Transfer {
	t := Transfer{id: id, pick: pick, source: nodes.Caller()}
	if pick == nil {
		t.err = errNilFunction
	}
	return t.With(nil)
}

// DetourFunc is [Detour] to the dialog that pick names. An unknown name fails the tree.
func DetourFunc(id string, pick func(nodes.Context) string) Transfer {
	t := JumpFunc(id, pick)
	t.detour = true
	return t
}

// With gives params to the other dialog. They are read like the data of [nodes.Emit].
func (t Transfer) With(params events.Data) Transfer {
	t.params, t.paramsErr = nodes.Computed(params)
	t.written = maps.Clone(params)
	return t
}

// Spec implements [nodes.Node].
func (t Transfer) Spec() nodes.Spec {
	spec := nodes.Spec{Kind: "jump", ID: t.id, Transient: !t.detour, Enters: []string{t.to}, Err: errors.Join(t.err, t.paramsErr), Source: t.source}
	if t.detour { // it has all the effects of the other dialog
		spec.Kind, spec.Effect = "detour", true
	}
	return spec
}

// A placedTransfer is a transfer at one place in a tree.
type placedTransfer struct {
	Transfer
	tree, id string
}

// Register implements [nodes.Registrant].
func (t Transfer) Register(r nodes.Registry, tree, id string) {
	x := extensionIn(r)
	x.transfers = append(x.transfers, placedTransfer{t, tree, id})
}

func (x *extension) checkTransfers() error {
	var errs []error
	for _, t := range x.transfers {
		if x.scripts[t.tree] == nil {
			errs = append(errs, t.source.Wrap(fmt.Errorf("%s: %q leads to a dialog, which only a dialog can", t.tree, t.id)))
		} else if p, err := x.scripts[t.tree].byID[t.id], x.checkTarget(t.Transfer); p != nil && err != nil {
			errs = append(errs, p.Source.Wrap(fmt.Errorf("%s: %q %w", t.tree, t.id, err)))
		}
	}
	return errors.Join(errs...)
}

func (x *extension) checkTarget(t Transfer) error {
	if t.to == "" {
		return nil
	}
	target := x.scripts[t.to]
	if target == nil {
		return fmt.Errorf("leads to %q, which is no dialog", t.to)
	}
	for _, p := range target.params {
		if _, given := t.written[p.Name]; !given {
			return fmt.Errorf("leads to %q without the param %q that it needs", t.to, p.Name)
		}
	}
	return nil
}

// Init implements [nodes.Node].
func (t Transfer) Init(f nodes.Frame) nodes.Status {
	s, own := sessionOf(f)
	switch {
	case !own:
		return nodes.Running
	case s.Hops >= maxHops:
		f.Abort(fmt.Errorf("follows %d jumps and detours with no wait between them: look for a loop", maxHops))
	case t.detour && len(s.Callers) >= MaxDetours:
		f.Abort(fmt.Errorf("is inside %d detours already, which is the limit", MaxDetours))
	}
	to, params := t.destination(f)
	s = sessionVar.Get(f) // the author's functions may have changed it
	s.depart(to, params, dialogTimeout(f), t.detour)
	s.save(f)
	return nodes.Running
}

func (t Transfer) destination(f nodes.Frame) (dialog string, params events.Value) {
	if dialog = t.to; t.pick != nil {
		dialog = t.pick(f)
	}
	target := extensionOf(f).scripts[dialog]
	if target == nil {
		f.Abort(fmt.Errorf("leads to %.64q, which is no dialog", dialog))
	}
	if params = t.params(f).Value(); params.Len() == 0 {
		params = events.Value{}
	}
	for _, p := range target.params {
		if err := p.Check(params.Get(p.Name)); err != nil {
			f.Abort(fmt.Errorf("start %s: %w", dialog, err))
		}
	}
	return dialog, params
}

// Changed implements [nodes.Watcher]: a detour ends when the conversation has come back to it.
func (Transfer) Changed(f nodes.Frame) nodes.Status {
	s, own := sessionOf(f)
	if !own || s.Result == nodes.Running || s.over() || s.leaving() {
		return nodes.Running
	}
	result := s.Result
	s.Result = nodes.Running
	s.save(f)
	return result
}

// Exit implements [nodes.Exiter]: a detour that is interrupted takes the conversation back.
func (Transfer) Exit(f nodes.Frame, _ nodes.Status) {
	s, own := sessionOf(f)
	if at := s.waiting(dialogName(f)); at >= 0 {
		s.cutShort(f, at)
		s.save(f)
	} else if own {
		s.Result = nodes.Running
		s.save(f)
	}
}

// Return finishes this dialog from any depth of steps, as running out of them does. The detour
// that led to it succeeds. If none did, the conversation is finished.
//
//go:noinline
func Return(id string) nodes.Node { return goBack{id, nodes.Caller()} }

type goBack struct {
	id     string
	source nodes.Source
}

func (g goBack) Spec() nodes.Spec { return nodes.Spec{Kind: "return", ID: g.id, Source: g.source} }

func (g goBack) Register(r nodes.Registry, tree, id string) {
	extensionIn(r).needDialog(tree, id, g.source)
}

func (goBack) Init(f nodes.Frame) nodes.Status {
	updateSession(f, func(s *session) { s.Returning = true })
	return nodes.Running
}
