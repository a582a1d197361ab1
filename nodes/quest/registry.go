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

// A registry is the extension. It holds every quest of one Invoker, and the rules for taking them.
type registry struct {
	// quests are in order of registration, which is that of the journal. autos and periodic
	// are those of them that are accepted automatically, and that have periods.
	quests, autos, periodic []*quest
	byName                  map[string]*quest
	parties                 map[string]Party
	// groups are the exclusive groups, by name.
	groups map[string][]*quest
	// limit is zero for none.
	limit int
	// periodicAutos are the places in autos of those that have periods.
	periodicAutos []int
	// plan is nil if owners have no index.
	plan *indexPlan
	log  questLog
}

func registryOf(r nodes.Registry) *registry {
	return r.Extension(extensionName, func() nodes.Extension {
		return &registry{byName: map[string]*quest{}, parties: map[string]Party{}, groups: map[string][]*quest{}}
	}).(*registry)
}

func (reg *registry) add(q *quest) {
	q.place = len(reg.quests)
	reg.quests, reg.byName[q.name] = append(reg.quests, q), q
	for _, group := range q.groups {
		reg.groups[group] = append(reg.groups[group], q)
	}
	if q.period != nil {
		reg.periodic = append(reg.periodic, q)
	}
	if q.auto && q.period != nil {
		reg.periodicAutos = append(reg.periodicAutos, len(reg.autos))
	}
	if q.auto {
		reg.autos = append(reg.autos, q)
	}
}

// Limit caps how many quests an owner may have active. List it among the definitions.
//
//go:noinline
func Limit(active int) nodes.Definition { return limit{active, nodes.Caller()} }

type limit struct {
	active int
	source nodes.Source
}

func (l limit) Define(r nodes.Registry) {
	reg := registryOf(r)
	if l.active < 1 || reg.limit != 0 {
		r.Refuse(l.source.Wrap(fmt.Errorf("limit of %d active quests: want a single limit, of 1 or more", l.active)))
	}
	reg.limit = l.active
}

func (reg *registry) Hooks() (nodes.Hooks, error) {
	hooks := nodes.Hooks{
		Events: map[string]func(nodes.Scope, events.Event) error{
			acceptEvent: reg.accept, "quest.abandon": reg.abandon, claimEvent: claim, shareEvent: reg.receiveShare,
			expireEvent: reg.expireNamed,
		},
		Queries:  map[string]func(nodes.Scope) (any, error){"journal": reg.journal},
		Seen:     reg.seen,
		Changed:  reg.changed,
		Commands: []string{"quest.accepted", "quest.refused", "quest.progress", "quest.completed", "quest.failed"},
	}
	reg.addChoiceHooks(&hooks)
	hooks.Commands = append(hooks.Commands, takeCommand, returnCommand)
	if len(reg.parties) > 0 {
		hooks.Events["party.join"], hooks.Events["party.leave"] = reg.join, reg.leave
		hooks.Events[membershipEvent], hooks.Erase = noteMembership, leaveAllParties
		hooks.Queries["party"] = queryParty
	}
	if len(reg.autos)+len(reg.periodic) > maxUnindexed {
		reg.plan = reg.planIndex()
	}
	return hooks, errors.Join(reg.check(), reg.checkSeasons())
}

func (reg *registry) named(e events.Event) (*quest, error) {
	name, err := events.Field[string](e.Data, "quest")
	if err == nil && reg.byName[name] == nil {
		err = fmt.Errorf("unknown quest %.64q", name)
	}
	return reg.byName[name], err
}

func (reg *registry) accept(s nodes.Scope, e events.Event) error {
	q, err := reg.named(e)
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
	reason := reg.obstacle(s, q)
	if reason == "" && reg.full(s) {
		reason = "limit"
	}
	if reason != "" {
		refuse(s, q.name, reason, reg.describeObstacle(s, q, reason))
		return nil
	}
	return s.StartTree(q.name, params)
}

func (reg *registry) abandon(s nodes.Scope, e events.Event) error {
	q, err := reg.named(e)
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

// status is that of the present period. It only reads, so it gives what the record
// will hold after the owner's next event.
func (q *quest) status(c nodes.Context) Status {
	switch status := q.record(c).status(); {
	case q.lapsed(c):
		return ""
	case status == Active && q.pastSeason(c): // its alarm is due
		return Failed
	case status == Active && !q.runs(c): // its tree was removed without an exit
		return Failed
	default:
		return status
	}
}

func (q *quest) underWay(c nodes.Context) bool { return q.runs(c) && !q.lapsed(c) && !q.pastSeason(c) }

// obstacle returns the reason why q cannot be taken now, or "". It ignores the limit.
func (reg *registry) obstacle(c nodes.Context, q *quest) string {
	switch status := q.status(c); {
	case q.underWay(c):
		return "active"
	case status == Completed && !q.repeatable:
		return "completed"
	case reg.lockOf(c, q).Kind != "":
		return "locked"
	}
	return ""
}

// mayRun returns, in order of registration, some quests among which are all that the owner runs.
func (reg *registry) mayRun(c nodes.Context) []*quest {
	host, ok := c.(indexHost)
	if !ok || host.Observed() {
		return reg.quests
	}
	var quests []*quest
	for _, name := range host.Running() {
		if q := reg.byName[name]; q != nil {
			quests = append(quests, q)
		}
	}
	slices.SortFunc(quests, func(a, b *quest) int { return a.place - b.place })
	return slices.Compact(quests)
}

func (reg *registry) active(c nodes.Context) (n int) {
	for _, q := range reg.mayRun(c) {
		if q.underWay(c) {
			n++
		}
	}
	return n
}

func (reg *registry) full(c nodes.Context) bool {
	if reg.limit == 0 {
		return false
	}
	if host, ok := c.(indexHost); ok && !host.Observed() && len(host.Running()) < reg.limit {
		return false
	}
	return reg.active(c) >= reg.limit
}

// check finds the quests that could never be taken, or never pay.
func (reg *registry) check() error {
	errs := []error{reg.checkPrerequisites(), reg.checkGroups()}
	for _, q := range reg.quests {
		if _, known := reg.parties[q.kind]; len(q.shares) > 0 && !known {
			errs = append(errs, q.source.Wrap(fmt.Errorf("%s: pays members, but no Party has the kind %q", q.name, q.kind)))
		}
	}
	return errors.Join(errs...)
}
