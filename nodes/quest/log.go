package quest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// Log has every change to an owner's quest log sent as the command quest.log, whose data is a
// [LogChange]. List it once among the definitions. The query quest.log is answered without it too.
//
// The texts are for every quest that has no [Def.Texts] of its own, and may be nil.
//
//go:noinline
func Log(texts *dialog.Texts) nodes.Definition { return logDef{texts, nodes.Caller()} }

type logDef struct {
	texts  *dialog.Texts
	source nodes.Source
}

func (d logDef) Define(r nodes.Registry) {
	reg := registryOf(r)
	if reg.log.sent {
		r.Refuse(d.source.Wrap(errors.New("quest.Log is listed twice: give other texts to a quest with its method Texts")))
		return
	}
	reg.log.sent, reg.log.texts = true, d.texts
	for _, l := range reg.log.listings {
		if l.texts == nil {
			l.label(r, d.texts)
		}
	}
	r.Extension(logName, func() nodes.Extension { return &logSender{reg: reg} })
}

// logName is that of the query, of the command and of the extension that sends it.
const logName = "quest.log"

// logOptions are the part of a [Def] that only the log uses.
type logOptions struct {
	texts       *dialog.Texts
	category    string
	args        events.Data
	hidden      bool
	hiddenSteps []string
}

// Texts gives the quest's texts in the log, in place of those given to [Log]. Their keys are
// "<quest>.title" and "<quest>.step.<id>", and if the author wants them "<quest>.description",
// "<quest>.locked" and "category.<category>".
func (d Def) Texts(texts *dialog.Texts) Def {
	d.logged.texts = texts
	return d
}

// TextArgs gives arguments to the quest's texts. As in [nodes.Emit], a member may be a variable
// or a func(nodes.Context) any. They may only read, and have no blackboard. The text of a step
// also gets "count", "target" and the params that the quest [Def.Needs].
func (d Def) TextArgs(args events.Data) Def {
	d.logged.args = maps.Clone(args)
	for name, arg := range args {
		if v, ok := arg.(nodes.Variable); ok && v.Spec().Place != nodes.OwnerState {
			d = d.withError(fmt.Errorf("has the text argument %q on a blackboard, which it lacks until it is taken", name))
		}
	}
	_, err := nodes.Computed(args)
	return d.withError(err)
}

// Category files the quest under a name, such as "main" or "daily", by which the log can be asked.
func (d Def) Category(name string) Def {
	d.logged.category = name
	if err := events.ValidateName(name); err != nil {
		return d.withError(fmt.Errorf("its category: %w", err))
	}
	return d
}

// HiddenWhileLocked leaves the quest out of the log while it is locked and has not been taken.
func (d Def) HiddenWhileLocked() Def {
	d.logged.hidden = true
	return d
}

// HideSteps leaves steps out of the log, such as an Await that springs an ambush.
func (d Def) HideSteps(ids ...string) Def {
	d.logged.hiddenSteps = append(slices.Clip(d.logged.hiddenSteps), ids...)
	return d
}

// A questLog is what the log knows of the definitions.
type questLog struct {
	// listings are in the order of the registry's quests.
	listings []*listing
	// byCategory has them by kind of owner and category, and under no category all of that kind.
	byCategory map[category][]*listing
	// sent and texts are set by [Log].
	sent  bool
	texts *dialog.Texts
}

type category struct{ kind, name string }

// A listing is how the log shows one quest.
type listing struct {
	*quest
	logOptions
	steps []listedStep
	// readArgs is nil if the texts have no arguments.
	readArgs func(nodes.Context) events.Body
	// computesArgs says that not all of them are fixed.
	computesArgs bool

	title, description, locked, categoryName dialog.Label
}

func (g *questLog) add(r nodes.Registry, q *quest) {
	l := &listing{quest: q, logOptions: q.logged}
	if len(l.args) > 0 {
		l.readArgs, _ = nodes.Computed(l.args) // TextArgs has refused any error
	}
	for _, arg := range l.args {
		_, err := events.ValueOf(arg)
		l.computesArgs = l.computesArgs || err != nil
	}
	r.Refuse(l.findSteps())
	l.label(r, cmp.Or(l.texts, g.texts))
	if g.listings = append(g.listings, l); g.byCategory == nil {
		g.byCategory = map[category][]*listing{}
	}
	for _, name := range slices.Compact([]string{"", l.category}) {
		in := category{q.kind, name}
		g.byCategory[in] = append(g.byCategory[in], l)
	}
}

// label registers the quest's texts, if it has any.
func (l *listing) label(r nodes.Registry, texts *dialog.Texts) {
	if texts == nil {
		return
	}
	args := slices.Sorted(maps.Keys(l.args))
	own := func(key, role string, optional bool) dialog.Label {
		return texts.Label(r, dialog.LabelSpec{Key: l.name + "." + key, Args: args, Optional: optional, Tree: l.name, Role: role, Source: l.source})
	}
	l.title = own("title", "The quest's title.", false)
	l.description = own("description", "The quest's description.", true)
	l.locked = own("locked", "Why the quest cannot be taken yet.", true)
	if l.category != "" {
		l.categoryName = texts.Label(r, dialog.LabelSpec{Key: "category." + l.category, Optional: true, Role: "A category of quests.", Source: l.source})
	}
	stepArgs := append(slices.Clone(args), countArg, targetArg)
	for _, p := range l.params {
		stepArgs = append(stepArgs, p.Name)
	}
	for i := range l.steps {
		s := &l.steps[i]
		s.text = texts.Label(r, dialog.LabelSpec{
			Key: l.name + ".step." + s.id, Args: stepArgs, Plural: targetArg, Optional: s.needsText,
			Tree: l.name, Role: "A step of the quest.", Source: cmp.Or(s.source, l.source),
		})
	}
}

// revision changes with all that an entry takes from the definitions, apart from what lambdas give.
func (l *listing) revision(reg *registry) uint64 {
	sum := fnv.New64a()
	add := func(parts ...any) { _, _ = fmt.Fprintln(sum, parts...) } // a hash does not fail
	add(l.name, l.kind, l.category, l.hidden, l.title.Digest(), l.description.Digest(), l.locked.Digest(), l.categoryName.Digest())
	add(l.repeatable, l.oneAttempt, l.after, len(l.tests), l.limit, l.playLimit, reg.parties[l.kind].MinSize)
	add(l.groups, l.cooldown, l.streak)
	if p := l.period; p != nil {
		add(p.zone, p.hour, p.minute, p.weekly, p.day, p.date)
	}
	if s := l.season; s != nil {
		add(s.name, s.start.Unix(), s.end.Unix())
	}
	for _, step := range l.rewards {
		listed, _ := json.Marshal(step.listing()) // registration refuses data that cannot be sent
		add(string(listed), step.under)
	}
	for _, name := range slices.Sorted(maps.Keys(l.args)) {
		fixed, _ := events.ValueOf(l.args[name]) // nil for one that is computed
		add(name, fixed)
	}
	for _, s := range l.steps {
		add(s.id, s.target, s.optional, s.text.Digest())
	}
	return sum.Sum64()
}
