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
	extensionName = "quest"
	acceptEvent   = "quest.accept"
)

// A book is the extension: every quest of one Invoker, and the rules for taking them.
type book struct {
	// quests are in order of registration, which is that of the journal.
	quests, autos, periodic []*quest
	byName                  map[string]*quest
	parties                 map[string]Party
	// limit is zero for none.
	limit int
}

func bookOf(r nodes.Registry) *book {
	return r.Extension(extensionName, func() nodes.Extension {
		return &book{byName: map[string]*quest{}, parties: map[string]Party{}}
	}).(*book)
}

func (b *book) add(q *quest) {
	b.quests, b.byName[q.name] = append(b.quests, q), q
	if q.period != nil {
		b.periodic = append(b.periodic, q)
	}
	if q.auto {
		b.autos = append(b.autos, q)
	}
}

// Limit caps how many quests an owner may have active. List it among the definitions.
func Limit(active int) nodes.Definition { return limit{active, nodes.Caller()} }

type limit struct {
	active int
	source nodes.Source
}

func (l limit) Define(r nodes.Registry) {
	b := bookOf(r)
	if l.active < 1 || b.limit != 0 {
		r.Refuse(l.source.Wrap(fmt.Errorf("limit of %d active quests: want a single limit, of 1 or more", l.active)))
	}
	b.limit = l.active
}

func (b *book) Hooks() (nodes.Hooks, error) {
	hooks := nodes.Hooks{
		Events: map[string]func(nodes.Scope, events.Event) error{
			acceptEvent: b.accept, "quest.abandon": b.abandon, claimEvent: claim, shareEvent: b.receiveShare,
			expireEvent: b.expireNamed,
		},
		Queries: map[string]func(nodes.Scope) (any, error){"journal": b.journal},
		Seen: func(s nodes.Scope) {
			b.adjustAll(s)
			b.expire(s)
			b.autoAccept(s, true)
		},
	}
	if len(b.parties) > 0 {
		hooks.Events["party.join"], hooks.Events["party.leave"] = b.join, b.leave
		hooks.Events[membershipEvent], hooks.Erase = noteMembership, disband
		hooks.Queries["party"] = queryParty
	}
	if len(b.autos) > 0 {
		hooks.Changed = func(s nodes.Scope) { b.autoAccept(s, false) }
	}
	return hooks, b.check()
}

func (b *book) named(e events.Event) (*quest, error) {
	name, err := events.Field[string](e.Data, "quest")
	if err == nil && b.byName[name] == nil {
		err = fmt.Errorf("unknown quest %.64q", name)
	}
	return b.byName[name], err
}

func (b *book) accept(s nodes.Scope, e events.Event) error {
	q, err := b.named(e)
	if err != nil {
		return err
	}
	params := e.Data.Get("params")
	for name := range params.Fields() {
		if strings.HasPrefix(name, "$") {
			return fmt.Errorf(`param %.64q: names that start with "$" are reserved`, name)
		}
	}
	q.adjust(q.record(s)) // Seen does not run for a message or a timer
	if q.lapsed(s) {
		stop(s, q, expired)
	}
	reason := b.obstacle(s, q)
	if reason == "" && b.full(s) {
		reason = "limit"
	}
	if reason != "" {
		refuse(s, q.name, reason)
		return nil
	}
	return s.StartTree(q.name, params)
}

func (b *book) abandon(s nodes.Scope, e events.Event) error {
	q, err := b.named(e)
	if err != nil {
		return err
	}
	if stop(s, q, "abandoned"); q.runs(s) {
		return fmt.Errorf("quest %s is set aside until a patch fits its save", q.name)
	}
	return nil
}

func stop(s nodes.Scope, q *quest, reason string) {
	if q.runs(s) {
		s.Store(nodes.OwnerState, stoppingVar, events.String(reason))
		s.StopTree(q.name)
		s.Store(nodes.OwnerState, stoppingVar, events.Value{})
	}
}

func (q *quest) runs(c nodes.Context) bool {
	result, started := c.Result(q.name)
	return started && result == nodes.Running
}

// status is that of the present period. It only reads, so it goes by what the owner
// will find once seen.
func (q *quest) status(c nodes.Context) Status {
	switch status := q.record(c).status(); {
	case q.lapsed(c):
		return ""
	case status == Active && !q.runs(c): // its tree was removed without an exit
		return Failed
	default:
		return status
	}
}

func (q *quest) underWay(c nodes.Context) bool { return q.runs(c) && !q.lapsed(c) }

// obstacle returns the reason, but for the limit, why q cannot be taken now.
func (b *book) obstacle(c nodes.Context, q *quest) string {
	switch status := q.status(c); {
	case q.underWay(c):
		return "active"
	case status == Completed && !q.repeatable:
		return "completed"
	case status == Failed && q.oneAttempt, !b.unlocked(c, q):
		return "locked"
	}
	return ""
}

func (b *book) unlocked(c nodes.Context, q *quest) bool {
	if c.Owner().Kind() != q.kind || c.Load(nodes.OwnerState, rosterVar).Len() < b.parties[q.kind].MinSize {
		return false
	}
	for _, p := range q.after {
		r := b.byName[p.name].record(c)
		if r.get(completionsField).Int() == 0 || len(p.outcomes) > 0 && !slices.Contains(p.outcomes, r.get(outcomeField).Text()) {
			return false
		}
	}
	return !slices.ContainsFunc(q.tests, func(test func(nodes.Context) bool) bool { return !test(c) })
}

func (b *book) active(c nodes.Context) (n int) {
	for _, q := range b.quests {
		if q.underWay(c) {
			n++
		}
	}
	return n
}

func (b *book) full(c nodes.Context) bool { return b.limit > 0 && b.active(c) >= b.limit }

// autoAccept repeats a quest, or begins its period, only when the owner is seen. Else
// one that is completed at once would go round for ever, or pay an absent player.
func (b *book) autoAccept(s nodes.Scope, seen bool) {
	for _, q := range b.autos {
		status := q.status(s)
		due := status == "" && (seen || !q.lapsed(s)) || seen && status == Completed && q.repeatable
		if due && !q.runs(s) && b.unlocked(s, q) && !b.full(s) {
			if err := s.StartTree(q.name, events.Value{}); err != nil {
				s.Abort(err)
			}
		}
	}
}

// check finds the quests that could never be taken, or never pay.
func (b *book) check() error {
	var errs []error
	cleared := map[*quest]bool{}
	for _, q := range b.quests {
		if _, known := b.parties[q.kind]; len(q.shares) > 0 && !known {
			errs = append(errs, q.source.Wrap(fmt.Errorf("%s: pays members, but no Party has the kind %q", q.name, q.kind)))
		}
		for _, p := range q.after {
			if err := b.checkPrerequisite(q, p); err != nil {
				errs = append(errs, q.source.Wrap(fmt.Errorf("%s: comes after the quest %q, which %w", q.name, p.name, err)))
			}
		}
		errs = append(errs, b.cycles(q, nil, cleared))
	}
	return errors.Join(errs...)
}

func (b *book) checkPrerequisite(q *quest, p prerequisite) error {
	earlier := b.byName[p.name]
	if earlier == nil {
		return errors.New("is not registered")
	}
	if earlier.kind != q.kind {
		return fmt.Errorf("is for a %s, not a %s", earlier.kind, q.kind)
	}
	for _, outcome := range p.outcomes {
		if !slices.Contains(earlier.outcomes, outcome) {
			return fmt.Errorf("has no outcome %q", outcome)
		}
	}
	return nil
}

func (b *book) cycles(q *quest, path []string, cleared map[*quest]bool) (err error) {
	if q == nil || cleared[q] {
		return nil
	}
	if i := slices.Index(path, q.name); i >= 0 {
		return q.source.Wrap(fmt.Errorf("%s: its prerequisites form a cycle: %s after %s", q.name, strings.Join(path[i:], " after "), q.name))
	}
	for _, p := range q.after {
		err = errors.Join(err, b.cycles(b.byName[p.name], append(path, q.name), cleared))
	}
	cleared[q] = true
	return err
}
