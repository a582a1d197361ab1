package dialog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is what makes a Line a node. Its running is left to [activeLine].

// Spec implements [nodes.Node].
func (l Line) Spec() nodes.Spec {
	if l.form == bark {
		return nodes.Spec{Kind: "bark", ID: l.id, Effect: true, Transient: true, Shared: l.once.shared(), Err: l.validate(), Source: l.source}
	}
	spec := nodes.Spec{
		Kind: "line", ID: l.id, Keeps: true, Exclusive: true, Wraps: l.form == offer, Err: l.validate(), Source: l.source,
		Events: []nodes.Subscription{{Name: chooseEvent}, {Name: events.Online}}, Shared: l.once.shared(),
		Captions: l.captions(),
	}
	for _, o := range l.choices {
		spec.Detail += o.id + " "
		spec.Shared = append(spec.Shared, o.once.shared()...)
		if len(o.steps) > 0 {
			spec.Children = append(spec.Children, nodes.Sequence(o.steps...))
		}
	}
	return spec
}

func (l Line) captions() (all []string) {
	words, ok := l.speaker.words.(captioner)
	if !ok {
		return nil
	}
	if l.form != offer {
		all = append(all, words.Caption(l.key))
	}
	for _, o := range l.choices {
		all = append(all, "→ "+words.Caption(o.key))
	}
	return all
}

func (l Line) validate() error {
	errs := []error{l.argsErr, l.once.err}
	if l.form == offer && len(l.choices) == 0 {
		errs = append(errs, errors.New("offers no choices"))
	}
	if l.speaker.words == nil {
		errs = append(errs, errors.New("has no texts: get its speaker from Texts.Speaker"))
	}
	if l.plural != "" && !slices.Contains(l.argNames, l.plural) {
		errs = append(errs, fmt.Errorf("counts by %q, which is not among its Args", l.plural))
	}
	seen := map[string]bool{}
	for _, o := range l.choices {
		if seen[o.id] {
			errs = append(errs, fmt.Errorf("duplicate choice %q", o.id))
		}
		seen[o.id] = true
		if err := errors.Join(o.err, o.once.err, events.ValidateName(o.id)); err != nil {
			errs = append(errs, fmt.Errorf("choice %q: %w", o.id, err))
		}
	}
	return errors.Join(errs...)
}

// Register implements [nodes.Registrant].
func (l Line) Register(r nodes.Registry, tree, id string) {
	x := extensionIn(r)
	x.addMark(l.ownMark(tree), tree, id)
	for _, o := range l.choices {
		x.addMark(l.choiceMark(tree, o), tree, id)
	}
	if l.form == bark {
		textsOf(r).addLine(tree, &l)
	} else {
		x.needDialog(tree, id, l.source)
	}
}

// A line's memory is the set of its once-only choices that were taken, and holds
// lineField, which no choice can be called, for the line itself.
const lineField = ""

func (l Line) ownMark(tree string) boundMark { return l.once.bind(tree, l.id, lineField, l.key) }

func (l Line) choiceMark(tree string, o Option) boundMark {
	return o.once.bind(tree, l.id, o.id, o.key)
}

// Remembers implements [nodes.Rememberer].
func (l Line) Remembers() (whole bool, marks []string) {
	for _, o := range l.choices {
		if o.once.inMemory() {
			marks = append(marks, o.id)
		}
	}
	return l.once.inMemory(), marks
}

// Init implements [nodes.Node].
func (l Line) Init(f nodes.Frame) nodes.Status { return activeLine{l, f}.start() }

// ChildDone implements [nodes.Container].
func (l Line) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	return activeLine{l, f}.after(result)
}

// HandleEvent implements [nodes.Listener].
func (l Line) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	return activeLine{l, f}.hear(e)
}

// Update implements [nodes.Updater].
func (l Line) Update(f nodes.Frame, _ time.Duration) nodes.Status { return activeLine{l, f}.timeOut() }

// Changed implements [nodes.Watcher].
func (l Line) Changed(f nodes.Frame) nodes.Status { return activeLine{l, f}.followSession() }

// Exit implements [nodes.Exiter].
func (l Line) Exit(f nodes.Frame, _ nodes.Status) { activeLine{l, f}.exit() }

// Hints implements [nodes.Hinter].
func (l Line) Hints(f nodes.Frame) []nodes.Hint { return activeLine{l, f}.hints() }

// Patched implements [nodes.Patcher]: the open prompt goes out again as it now reads,
// under the same token.
func (l Line) Patched(f nodes.Frame) nodes.Status {
	return l.HandleEvent(f, events.Event{Name: events.Online})
}

// Refresh implements [nodes.Refresher].
func (l Line) Refresh(f nodes.Frame) { l.Patched(f) }
