package quest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// playerKind owns quests by default, and is what parties are made of.
const playerKind = "player"

// A Def is a quest to list among the definitions. Its methods return changed copies.
type Def struct {
	name    string
	version uint64
	kind    string
	steps   []nodes.Node
	params  []nodes.VarSpec

	after  []prerequisite
	groups []string
	tests  []func(nodes.Context) bool

	auto, repeatable, oneAttempt bool
	period                       *Period
	season                       *Season
	cooldown                     time.Duration
	streak                       bool

	limit     time.Duration
	playLimit bool
	failOn    []nodes.Subscription

	logged logOptions

	source nodes.Source
	err    error
}

// New defines a quest for players, which runs its steps in order. It is completed
// after the last and fails with the first that fails. Once completed it stays so;
// after a failure it may be taken again, from zero.
func New(name string, steps ...nodes.Node) Def {
	d := Def{name: name, version: 1, kind: playerKind, steps: slices.Clone(steps), source: nodes.Caller()}
	// The name goes into progress commands unescaped, and into keys between slashes.
	if strings.Contains(name, "/") || events.String(name).String() != `"`+name+`"` {
		d.err = errors.New("its name holds a slash, or a character that JSON escapes")
	}
	return d
}

// Name returns the name by which the game accepts the quest.
func (d Def) Name() string { return d.name }

// Version is as for a tree: see [nodes.TreeDef.Version].
func (d Def) Version(version uint64) Def {
	d.version = version
	return d
}

// For gives the quest to owners of another kind than "player", such as a [Party].
func (d Def) For(kind string) Def {
	d.kind = kind
	return d.withError(checkKind(kind))
}

// Needs makes quest.accept reject params that lack one of these blackboard
// variables, or give it another type.
func (d Def) Needs(params ...nodes.Variable) Def {
	for _, p := range params {
		d.params = append(slices.Clip(d.params), p.Spec())
	}
	return d
}

// When locks the quest while test is false. The test may only read, and has no
// blackboard. It is not asked again once the quest is accepted.
func (d Def) When(test func(nodes.Context) bool) Def {
	d.tests = append(slices.Clip(d.tests), test)
	return d.withError(needTest(test))
}

// Auto accepts the quest as soon as it is available to an owner who is playing. One
// that failed or was abandoned is left alone until its next period.
func (d Def) Auto() Def {
	d.auto = true
	return d
}

// Repeatable lets the quest be taken again as soon as it is completed.
func (d Def) Repeatable() Def {
	d.repeatable = true
	return d
}

// OneAttempt locks the quest once it has failed or been abandoned, until its next
// period if it has periods.
func (d Def) OneAttempt() Def {
	d.oneAttempt = true
	return d
}

// Resets lets the quest be completed once in each period. One left unfinished fails
// as "expired" when its owner is next seen.
func (d Def) Resets(p Period) Def {
	d.period = &p
	return d.withError(p.check())
}

// Within fails the quest as "timeout" when limit has passed on the wall clock.
func (d Def) Within(limit time.Duration) Def {
	d.limit, d.playLimit = limit, false
	if limit <= 0 {
		return d.withError(fmt.Errorf("has the time limit %v: want a positive one", limit))
	}
	return d
}

// WithinPlay is [Def.Within] on a clock that runs only while the owner is online.
func (d Def) WithinPlay(limit time.Duration) Def {
	d = d.Within(limit)
	d.playLimit = true
	return d
}

// FailOn fails the quest on an event that passes every filter, before its steps hear
// of it. The reason is the event's name.
func (d Def) FailOn(event string, filters ...nodes.Filter) Def {
	d.failOn = append(slices.Clip(d.failOn), nodes.Subscription{Name: event, Filters: slices.Clone(filters)})
	return d
}

func (d Def) withError(err error) Def {
	d.err = errors.Join(d.err, err)
	return d
}

// Define implements [nodes.Definition].
func (d Def) Define(r nodes.Registry) {
	reg, q := registryOf(r), compile(d)
	if len(reg.quests) == 0 {
		r.AddTree(nodes.TreeSpec{Name: pendingTree, Version: 1, Steps: []nodes.Node{rewardOfferer{}}, Managed: true})
	}
	reg.add(q)
	reg.log.add(r, q)
	r.AddTree(nodes.TreeSpec{
		Name: d.name, Version: d.version, Steps: []nodes.Node{attempt{q}}, Params: d.params, Managed: true, OnRename: q.followRename,
		OwnerKind: d.kind, Requires: slices.Concat(d.required(LockAfter)...), Source: d.source,
	})
}

func needTest(test func(nodes.Context) bool) error {
	if test == nil {
		return errors.New("has a nil test")
	}
	return nil
}

func checkKind(kind string) error {
	if err := events.Owner(kind + ".1").Validate(); err != nil {
		return fmt.Errorf("bad owner kind %q: %w", kind, err)
	}
	return nil
}

// Start implements [nodes.Starter]. The quest's prerequisites are in its
// [nodes.TreeSpec], and a tool meets those first.
func (d Def) Start(tree string) []nodes.Hint {
	switch tree {
	case d.name:
		return []nodes.Hint{{Name: acceptEvent, Data: events.Data{"quest": d.name}}}
	case pendingTree:
		return []nodes.Hint{{Name: claimEvent}}
	}
	return nil
}
