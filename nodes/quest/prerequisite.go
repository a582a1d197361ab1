package quest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
)

// A prerequisite is met by any one of its quests.
type prerequisite struct {
	// kind is LockAfter, LockAfterAny or LockAfterFailure.
	kind   LockKind
	quests []string
	// endings are the outcomes that will do, or for a failure the reasons.
	endings []string
}

// After locks the quest until the owner has completed earlier, with one of these
// outcomes if any are given.
func (d Def) After(earlier Def, outcomes ...string) Def {
	return d.AfterNamed(earlier.name, outcomes...)
}

// AfterNamed is [Def.After] for a quest whose Def is out of reach.
func (d Def) AfterNamed(earlier string, outcomes ...string) Def {
	return d.require(LockAfter, []string{earlier}, outcomes)
}

// AfterAny locks the quest until the owner has completed at least one of these.
func (d Def) AfterAny(earlier ...Def) Def {
	names := make([]string, len(earlier))
	for i, e := range earlier {
		names[i] = e.name
	}
	return d.AfterAnyNamed(names...)
}

// AfterAnyNamed is [Def.AfterAny] for quests whose Defs are out of reach.
func (d Def) AfterAnyNamed(earlier ...string) Def {
	if len(earlier) == 0 {
		return d.withError(errors.New("comes after any of no quests: want one or more"))
	}
	return d.require(LockAfterAny, earlier, nil)
}

// AfterFailure locks the quest unless the owner's latest attempt at earlier has failed, for
// one of these reasons. If none is given, any reason but "abandoned" will do.
func (d Def) AfterFailure(earlier Def, reasons ...string) Def {
	return d.AfterFailureNamed(earlier.name, reasons...)
}

// AfterFailureNamed is [Def.AfterFailure] for a quest whose Def is out of reach.
func (d Def) AfterFailureNamed(earlier string, reasons ...string) Def {
	return d.require(LockAfterFailure, []string{earlier}, reasons)
}

func (d Def) require(kind LockKind, quests, endings []string) Def {
	d.after = append(slices.Clip(d.after), prerequisite{kind, slices.Clone(quests), slices.Clone(endings)})
	return d
}

func (p prerequisite) metBy(r record) bool {
	if p.kind != LockAfterFailure {
		return r.get(completionsField).Int() > 0 && (len(p.endings) == 0 || slices.Contains(p.endings, r.get(outcomeField).Text()))
	}
	reason := r.get(reasonField).Text()
	return r.status() == Failed && (len(p.endings) == 0 && reason != "abandoned" || slices.Contains(p.endings, reason))
}

func (p prerequisite) lock() Lock {
	if p.kind == LockAfterFailure {
		return Lock{Kind: p.kind, Quests: p.quests, Reasons: p.endings}
	}
	return Lock{Kind: p.kind, Quests: p.quests, Outcomes: p.endings}
}

// required returns the prerequisites of one kind in the form that tools take, each as its alternatives.
func (d Def) required(kind LockKind) (all [][]nodes.Prerequisite) {
	for _, p := range d.after {
		if p.kind != kind {
			continue
		}
		alternatives := make([]nodes.Prerequisite, len(p.quests))
		for i, name := range p.quests {
			alternatives[i] = nodes.Prerequisite{Quest: name, Outcomes: p.endings}
		}
		all = append(all, alternatives)
	}
	return all
}

// Prerequisites tells package explore of those that a [nodes.TreeSpec] cannot hold. The Outcomes of
// a failure are its reasons.
func (a attempt) Prerequisites() (anyOf [][]nodes.Prerequisite, failures []nodes.Prerequisite) {
	return a.required(LockAfterAny), slices.Concat(a.required(LockAfterFailure)...)
}

// captions describe the rules for taking the quest, for graph and the inspector.
func (d Def) captions() (lines []string) {
	for _, p := range d.after {
		line := "after " + strings.Join(p.quests, " or ")
		if p.kind == LockAfterFailure {
			line += " fails"
		}
		if len(p.endings) > 0 {
			line += " as " + strings.Join(p.endings, " or ")
		}
		lines = append(lines, line)
	}
	for _, group := range d.groups {
		lines = append(lines, "exclusive in "+group)
	}
	return lines
}

// checkPrerequisites finds the quests whose prerequisites no owner could meet.
func (reg *registry) checkPrerequisites() error {
	var errs []error
	for _, q := range reg.quests {
		for _, p := range q.after {
			for _, name := range p.quests {
				if err := p.check(q, reg.byName[name]); err != nil {
					errs = append(errs, q.source.Wrap(fmt.Errorf("%s: comes after the quest %q, which %w", q.name, name, err)))
				}
			}
		}
	}
	return errors.Join(append(errs, reg.checkCycles())...)
}

func (p prerequisite) check(q, earlier *quest) error {
	if earlier == nil {
		return errors.New("is not registered")
	}
	if earlier.kind != q.kind {
		return fmt.Errorf("is for a %s, not a %s", earlier.kind, q.kind)
	}
	for _, outcome := range p.lock().Outcomes {
		if !slices.Contains(earlier.outcomes, outcome) {
			return fmt.Errorf("has no outcome %q", outcome)
		}
	}
	return nil
}

// unreachable returns the quests that no order of play leads to, each with the first quest that
// it waits for in vain. A cycle through AfterAny is harmless as long as there is a way into it.
func (reg *registry) unreachable() map[*quest]*quest {
	type wait struct {
		waiter *quest
		place  int
	}
	waits, met, unmet := map[*quest][]wait{}, map[wait]bool{}, map[*quest]int{}
	reached := []*quest{nil} // nil stands for the unknown quests, which are reported apart
	for _, q := range reg.quests {
		for i, p := range q.after {
			for _, name := range p.quests {
				waits[reg.byName[name]] = append(waits[reg.byName[name]], wait{q, i})
			}
		}
		if unmet[q] = len(q.after); len(q.after) == 0 {
			reached = append(reached, q)
		}
	}
	for i := 0; i < len(reached); i++ {
		for _, w := range waits[reached[i]] {
			if met[w] {
				continue
			}
			met[w] = true
			if unmet[w.waiter]--; unmet[w.waiter] == 0 {
				reached = append(reached, w.waiter)
			}
		}
	}
	stuck := map[*quest]*quest{}
	for _, q := range reg.quests {
		for i, p := range slices.Backward(q.after) {
			if !met[wait{q, i}] {
				stuck[q] = reg.byName[p.quests[0]]
			}
		}
	}
	return stuck
}

// checkCycles reports each cycle once, and not the quests that merely come after it.
func (reg *registry) checkCycles() (err error) {
	stuck, visited := reg.unreachable(), map[*quest]bool{}
	for _, q := range reg.quests {
		var path []string
		for ; stuck[q] != nil && !visited[q]; q = stuck[q] {
			visited[q], path = true, append(path, q.name)
		}
		if i := slices.Index(path, q.name); i >= 0 {
			cycle := fmt.Errorf("%s: its prerequisites form a cycle: %s after %s", q.name, strings.Join(path[i:], " after "), q.name)
			err = errors.Join(err, q.source.Wrap(cycle))
		}
	}
	return err
}
