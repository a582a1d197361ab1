package quest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	choiceCommand = "quest.choice"
	chooseEvent   = "quest.choose"
)

// Choice sends quest.choice, waits for quest.choose to name one of its options, pays that and
// succeeds. What the owner remembers, and what the key names, is the choice and not the option.
// So an owner who has chosen passes it unasked in a later attempt, however its options are edited.
//
// An open choice has been earned. If the quest expires, is withdrawn or fails meanwhile, the first
// option is paid, unless the quest's season is over.
func Choice(id string, options ...Grant) nodes.Node {
	c := rewardChoice{id: id, options: slices.Clone(options)}
	spec := payerSpec(id, options)
	spec.Events = []nodes.Subscription{{Name: chooseEvent, Filters: []nodes.Filter{nodes.Where("choice", id)}}}
	spec.Captions = []string{"one of " + c.optionIDs()}
	spec.Source = nodes.Caller()
	if listed, err := events.ValueOf(c.listing().Options); err == nil {
		spec.Detail = listed.String() // so that a player who is choosing hears of any edit
	}
	c.spec = spec
	return c
}

// payerSpec describes a step that pays one of several grants.
func payerSpec(id string, grants []Grant) *nodes.Spec {
	spec := &nodes.Spec{Kind: rewardKind, ID: id, Effect: true}
	if len(grants) == 0 {
		spec.Err = errors.New("has no rewards")
	}
	seen := map[string]bool{}
	for _, g := range grants {
		err := errors.Join(g.err, events.ValidateName(g.id))
		if seen[g.id] {
			err = errors.New("is there twice")
		}
		if seen[g.id] = true; err != nil {
			spec.Err = errors.Join(spec.Err, fmt.Errorf("its reward %q: %w", g.id, err))
		}
		spec.Commands = append(spec.Commands, g.commands...)
	}
	return spec
}

type rewardChoice struct {
	described
	id      string
	options []Grant
}

func (c rewardChoice) Init(f nodes.Frame) nodes.Status {
	if tooLate(f) {
		return nodes.Running
	}
	if _, due := nextPass(f, c.id); !due {
		earn(f, c.id)
		return nodes.Success
	}
	f.Store(nodes.RootBlackboard, offeredPrefix+c.id, events.Bool(true))
	f.Emit(choiceCommand, events.Data{"quest": f.Tree(), "choice": c.id, "options": c.listing().Options})
	return nodes.Running
}

func (c rewardChoice) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	if e.Data.Get("quest").Text() != f.Tree() {
		return nodes.Running
	}
	option := e.Data.Get("option").Text()
	i := slices.IndexFunc(c.options, func(g Grant) bool { return g.id == option })
	if i < 0 {
		f.Reject(fmt.Errorf("unknown option %.64q: want one of %s", option, c.optionIDs()))
		return nodes.Running
	}
	if tooLate(f) {
		return nodes.Running
	}
	c.options[i].payAs(f, c.id)
	return nodes.Success
}

// Exit pays the first option of a choice that the player has had no chance to finish. It comes
// before the attempt's exit, so the key is still that of the period in which the choice was earned.
func (c rewardChoice) Exit(f nodes.Frame, why nodes.Status) {
	offered := f.Load(nodes.RootBlackboard, offeredPrefix+c.id).Bool()
	f.Store(nodes.RootBlackboard, offeredPrefix+c.id, events.Value{})
	if q := questNamed(f, f.Tree()); offered && why == nodes.Interrupted && q != nil && q.cutShort(f) && !q.pastSeason(f) {
		c.options[0].payAs(f, c.id)
	}
}

// cutShort reports whether the attempt is being ended by a limit, a FailOn, its period, its party or
// a withdrawal. Whoever abandons or repairs a quest has decided what becomes of its rewards.
func (q *quest) cutShort(f nodes.Frame) bool {
	stopping := f.Load(nodes.OwnerState, stoppingVar).Text()
	return stopping == expired || stopping == disbanded || q.pauseLock(f) == LockWithdrawn || !f.Load(nodes.RootBlackboard, failureVar).IsNil()
}

// Patched asks again, since the options may have changed.
func (c rewardChoice) Patched(f nodes.Frame) nodes.Status { return c.Init(f) }

func (rewardChoice) Remembers() (bool, []string) { return true, nil }

func (c rewardChoice) Hints(f nodes.Frame) (hints []nodes.Hint) {
	for _, g := range c.options {
		hints = append(hints, nodes.Hint{Name: chooseEvent, Data: events.Data{"quest": f.Tree(), "choice": c.id, "option": g.id}})
	}
	return hints
}

func (c rewardChoice) grants() []Grant { return c.options }

func (c rewardChoice) listing() ListedReward {
	listed := ListedReward{ID: c.id}
	for _, g := range c.options {
		listed.Options = append(listed.Options, g.listing())
	}
	return listed
}

func (c rewardChoice) optionIDs() string {
	ids := make([]string, len(c.options))
	for i, g := range c.options {
		ids[i] = g.id
	}
	return strings.Join(ids, ", ")
}

func isChoice(step rewardStep) bool {
	_, is := step.payer.(rewardChoice)
	return is
}

// addChoiceHooks leaves a game with no choices free to use their names for its own ends.
func (reg *registry) addChoiceHooks(hooks *nodes.Hooks) {
	if slices.ContainsFunc(reg.quests, func(q *quest) bool { return slices.ContainsFunc(q.rewards, isChoice) }) {
		hooks.Events[chooseEvent] = reg.checkChoose
		hooks.Commands = append(hooks.Commands, choiceCommand)
	}
}

// checkChoose rejects a quest.choose that no step is waiting for. The step checks the option.
func (reg *registry) checkChoose(s nodes.Scope, e events.Event) error {
	q, err := reg.named(e)
	id, idErr := events.Field[string](e.Data, "choice")
	_, optionErr := events.Field[string](e.Data, "option")
	if err := errors.Join(err, idErr, optionErr); err != nil {
		return err
	}
	active := func(node string) bool { return s.Inspect(q.name, node, func(nodes.Frame) {}) }
	switch i := slices.IndexFunc(q.rewards, func(step rewardStep) bool { return step.id == id && isChoice(step) }); {
	case q.runs(s) && !active(""): // it is set aside, and keeps the event for when it runs again
		return nil
	case i < 0:
		return fmt.Errorf("quest %s has no choice %.64q", q.name, id)
	case !active(q.rewards[i].node):
		return fmt.Errorf("the choice %q of quest %s is not open", id, q.name)
	}
	return nil
}
