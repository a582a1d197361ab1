package exec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A repairableShell keeps a record of its own for each owner, as a quest's does, and so has a say
// in repairs. Its methods only read: a change is returned as a function.
type repairableShell interface {
	// Expired reports whether the owner's run has outlasted its period or its season.
	Expired(s nodes.Scope) bool
	// CheckRepair says why the owner's run may not be repaired now, if it may not.
	CheckRepair(s nodes.Scope) error
	// PlanGrant returns what must be done before the owner is given a new run. If toComplete is
	// set, that run is to be completed at once.
	PlanGrant(s nodes.Scope, toComplete bool) (prepare func(), err error)
	// PlanReset stops any run and takes back the latest attempt. earnsAgain says that the next
	// one can earn every reward.
	PlanReset(s nodes.Scope, payAgain bool) (apply func(), earnsAgain bool, err error)
	// HasPaid reports whether a node has paid, in this run or in an earlier attempt.
	HasPaid(s nodes.Scope, node string) bool
}

// topOf returns a tree's shell, or its root if it has none. To repair a whole quest or dialog is to
// repair its shell, the outermost node, which tells the game how it ended.
func topOf(t *catalog.Tree) int32 {
	top := catalog.Root
	for children := t.Nodes[top].ChildNodes; len(children) == 1 && t.Nodes[children[0]].Shell; children = t.Nodes[top].ChildNodes {
		top = children[0]
	}
	return top
}

// shellOf returns nil for a tree that has no such shell.
func shellOf(t *catalog.Tree) repairableShell {
	shell, _ := t.Nodes[topOf(t)].Impl.(repairableShell)
	return shell
}

// questOf checks a repair that only a tree with a repairable shell can have.
func (p *repairer) questOf(r *RepairOrder) (*catalog.Tree, repairableShell, error) {
	t := p.env.Catalog.ByName[r.Tree]
	switch {
	case t == nil || shellOf(t) == nil:
		return nil, nil, fmt.Errorf("%s is for quests, and %.64q is not one", r.Action, r.Tree)
	case r.Node != "":
		return nil, nil, fmt.Errorf("%s takes no node", r.Action)
	case !r.hasReason():
		return nil, nil, fmt.Errorf("%s needs a reason", r.Action)
	}
	return t, shellOf(t), nil
}

// planGrant starts a quest whatever locks it. The repair's value holds its params.
func (p *repairer) planGrant(r *RepairOrder, toComplete bool) (apply func(), err error) {
	t, shell, err := p.questOf(r)
	if err != nil {
		return nil, err
	}
	if asideIndex(p.env.Catalog, p.owner, t.Name) >= 0 {
		return nil, fmt.Errorf("%s is set aside for %s: move it to a node, or reset it", t.Name, p.owner.Name)
	}
	prepare, err := shell.PlanGrant(p.content, toComplete)
	if err != nil {
		return nil, err
	}
	for name := range r.Value.Fields() {
		if strings.HasPrefix(name, "$") {
			return nil, fmt.Errorf(`param %.64q: names that start with "$" are reserved`, name)
		}
	}
	board, err := boardOf(t, r.Value)
	return func() {
		prepare()
		p.walker.start(t, board)
	}, err
}

// planGrantAndComplete completes a quest that is not running.
func (p *repairer) planGrantAndComplete(r *RepairOrder, t *catalog.Tree) (apply func(), err error) {
	if !r.hasReason() {
		return nil, fmt.Errorf("%s is not running %q: to complete it all the same, give a reason", p.owner.Name, t.Name)
	}
	start, err := p.planGrant(r, true)
	if r.Pay {
		return func() { p.playOut(t, start) }, err
	}
	return func() {
		// The steps are passed over, or those before the first wait would run, and might pay.
		p.walker.skipped = &t.Nodes[t.Nodes[topOf(t)].ChildNodes[0]]
		defer func() { p.walker.skipped = nil }()
		start()
	}, err
}

func (p *repairer) planReset(r *RepairOrder) (apply func(), earnsAgain bool, err error) {
	t, shell, err := p.questOf(r)
	if err != nil {
		return nil, false, err
	}
	revive := func() {}
	if i := asideIndex(p.env.Catalog, p.owner, t.Name); i >= 0 {
		_, revive, err = p.planRevival(t, i)
	}
	reset, earnsAgain, refusal := shell.PlanReset(p.content, r.PayAgain)
	return func() {
		revive()
		reset()
		// The count of runs stays, because it is in the keys of rewards.
		p.touch()
		p.owner.NoteFinished(record.Finished{Tree: t.Name, Run: p.owner.LastRun(t.Name).Run})
		p.noteChange(t.Name)
		p.dispatcher.changed = true
	}, earnsAgain, errors.Join(err, refusal)
}
