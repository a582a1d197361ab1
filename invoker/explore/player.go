package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/declared"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// A sandbox is an Invoker's world to play in. Every tree shares the sandbox of a seed, since
// registering the definitions costs as much as the whole game.
type sandbox struct {
	*world.World
	seed uint64
	// empty is the world before any play.
	empty *state
	// wins are the wins of prerequisites that have been looked for. One that was not found is nil.
	wins map[winKey]*state
	// observer is that of the search which is playing.
	observer *observer
}

// rewindCost is what a snapshot and its restore take from the budget, in moves.
const rewindCost = 10

// A player makes one owner's moves in a sandbox, and counts them against a budget.
type player struct {
	*observer
	sandbox *sandbox
	// left is how many moves the budget has left.
	left int
}

// rewind puts the sandbox back in a state, and forgets the last outcome.
func (p *player) rewind(to *state) {
	p.left -= rewindCost
	p.outcome, p.sandbox.observer = outcome{}, p.observer
	p.sandbox.Runner.Observe(p.observer)
	check(p.sandbox.Rewind(to.snapshot, p.sandbox.Env.Patcher.History))
}

// A script is a run of steps, with the names of the made-up data in them.
type script struct {
	steps   []Step
	guesses []string
}

// follow plays a script from a state, and returns where it leads, which is not yet in any graph.
func (p *player) follow(from *state, sc script) *state {
	p.rewind(from)
	st := &state{
		parent: from, via: sc.steps, depth: from.depth + length(sc.steps), guesses: union(from.guesses, sc.guesses...),
		speculations: from.speculations, used: from.used, view: p.look(),
	}
	for _, step := range sc.steps {
		for range step.Times {
			st.view = p.play(step, st.view)
		}
	}
	return st
}

// play makes a step once from where the owner stands, and returns the new view.
func (p *player) play(step Step, from view) view {
	check(p.explorer.interrupted())
	p.left--
	e := events.Event{Owner: cmp.Or(step.Owner, p.owner), Name: step.Event, Data: p.explorer.complete(step), Broadcast: step.Broadcast}
	if e.Broadcast = e.Broadcast || step.Event == events.WorldSet && len(p.explorer.catalog.WorldVariables) > 0; e.Broadcast {
		e.Owner = ""
	}
	for _, a := range from.Nodes {
		if a.Request != "" && strings.HasPrefix(step.To, a.Tree+"/") && p.nodeOf(a).Path == step.To {
			fields := map[string]events.Value{"to": events.String(a.Request)}
			maps.Insert(fields, step.Data.Value().Fields())
			e.Data = events.Body(events.Map(fields).String())
		}
	}
	if step.Wait > 0 {
		check(p.sandbox.Update(step.Wait))
	} else {
		check(p.sandbox.HandleEvent(e))
	}
	check(p.sandbox.Notice(p.owner))
	p.sandbox.Commands()
	v := p.look()
	if o := &p.outcome; p.tree.leads && o.exit != nodes.Running && p.tree.conversationEnded(v) {
		o.ended, o.won = true, o.exit == nodes.Success
	}
	return v
}

// A view is what an owner's trees are doing, with three texts by which to compare it. None holds
// the time, command ids or random numbers, so that a loop comes back to an equal view.
type view struct {
	exec.View
	// place lists the tree's active nodes, and counts how far its awaits and repeats have
	// counted. shape holds all the state but for those counts.
	place, shape, counts string
}

func (v view) key() string { return v.shape + v.counts }

func (p *player) look() view {
	v := must(p.sandbox.View(p.owner))
	var place, shape, counts []byte
	shape = fmt.Append(shape, p.steering(v.Vars), v.Online)
	for _, a := range v.Nodes {
		shape = fmt.Append(shape, a.Tree, a.Index, withoutEffectCounts(a.Board), a.Request != "", "|")
		n := p.nodeOf(a)
		if p.tree.played[a.Tree] == nil {
			shape = fmt.Append(shape, withoutToken(n, a.State))
			continue
		}
		if a.Index == 0 {
			place = append(place, a.Tree...)
		}
		place = append(strconv.AppendInt(place, int64(a.Index), 10), ' ')
		shape = strconv.AppendInt(shape, int64(a.Timer), 10)
		if counting(n) {
			counts = append(strconv.AppendInt(counts, a.State.Int(), 10), ' ')
		} else {
			shape = fmt.Append(shape, withoutToken(n, a.State))
		}
	}
	return view{v, string(place), string(shape), string(counts)}
}

func (p *player) nodeOf(a exec.ActiveNode) *invoker.NodeOutline {
	return &p.explorer.byName[a.Tree].Nodes[a.Index]
}

// survey notes what a new state waits at, and what could move it unseen.
func (p *player) survey(st *state) {
	timers := 0
	var leaves []*invoker.NodeOutline
	for _, a := range st.view.Nodes {
		home := p.tree.played[a.Tree]
		if home == nil {
			continue
		}
		n := &home.Nodes[a.Index]
		leaves = append(slices.DeleteFunc(leaves, func(up *invoker.NodeOutline) bool { return n.Parent >= 0 && up == &home.Nodes[n.Parent] }), n)
		p.explorer.reach(home, a.Index) // it may have started before this search did
		if answered(n, a.State) {
			continue
		}
		st.reads, st.watched = union(st.reads, a.Reads.Vars...), union(st.watched, a.Reads.Vars...)
		for _, tree := range a.Reads.Trees {
			st.unseen = union(st.unseen, "how the tree "+tree+" ends, which "+n.Path+" asks")
		}
		if a.Reads.Time {
			st.unseen = union(st.unseen, "the time for which "+n.Path+" waits")
		}
		if what := hidden(n); what != "" && (a.Reads.Partial || len(a.Hints) > 0) {
			st.unseen = union(st.unseen, what)
		}
		if a.Timer > 0 {
			timers++
		}
	}
	if timers > 1 {
		st.unseen = union(st.unseen, "every order of its timers")
	}
	// A node that no event can move is the likeliest to blame, so it is named first.
	slices.SortStableFunc(leaves, func(a, b *invoker.NodeOutline) int { return min(len(a.Events), 1) - min(len(b.Events), 1) })
	for _, n := range leaves {
		if n.Kind != "detour" || len(leaves) == 1 { // the blame lies in the dialog that it waits for
			st.waiting = append(st.waiting, n.Path)
		}
	}
}

// recordCoverage notes whether the play to st ended the tree, and which variables it changed.
func (p *player) recordCoverage(st *state) {
	t, o := p.tree, &p.outcome
	t.ended = t.ended || o.ended && !o.crashed || o.lapped
	t.won = t.won || o.won
	for name, v := range st.view.Vars.Fields() {
		own := slices.Contains(o.used, name) || !slices.Contains(o.foreign, name)
		if own && !v.Equal(st.parent.view.Vars.Get(name)) {
			t.writes[name] = true
		}
	}
}

// recordFaults notes the faults of the play to st, with the variables that it used on the way.
func (p *player) recordFaults(st *state) {
	st.used = union(st.used, p.outcome.used...)
	for _, f := range p.outcome.faults {
		c := candidate{Finding: Finding{Kind: Fault, Path: cmp.Or(f.path, p.tree.Name), Message: f.err.Error(), Steps: st.steps(), Seed: p.sandbox.seed}}
		if !errors.As(f.err, new(misspelling)) && !declared.IsAboutName(f.err) {
			c.Unseen, c.used = union(st.guesses, f.unseen...), st.used
		}
		p.tree.note(c)
	}
}

// An observer gathers what the Invoker reports while one tree is played for one owner.
type observer struct {
	explorer *explorer
	tree     *treeInfo
	// owner is the tree's own, unless it is played for the sake of another tree.
	owner events.Owner
	// outcome covers the moves since the last rewind.
	outcome outcome
	// items are the nodes below the tree's groups that this search has started.
	items map[int]bool
}

// An outcome is what the Invoker reported of some moves.
type outcome struct {
	// lapped says that a round of an endless tree has ended, which counts as an ending.
	ended, won, lapped bool
	// exit is how the root of a played tree last ended, if any has.
	exit nodes.Status
	// newItem says that a group has run an item for the first time in the search.
	newItem bool
	// crashed says that a fault has failed a tree.
	crashed   bool
	faults    []fault
	rejection error
	// unseen is what was hidden in the nodes that ran.
	unseen []string
	// used are the owner's variables that the tree read or wrote, foreign those that
	// other trees did, and asked those that extensions did.
	used, foreign, asked []string
	// sent are the events that nodes raised or sent.
	sent []sentEvent
	// heard says that a node has taken the latest event, so that a rejection is that node's.
	heard bool
}

type fault struct {
	path   string
	err    error
	unseen []string
}

type sentEvent struct {
	path  string
	event events.Event
}

func (o *outcome) fault(path string, err error, unseen ...string) {
	if err != nil {
		o.faults = append(o.faults, fault{path, err, unseen})
	}
}

// Variable, Result, Event and Command implement [exec.Observer].
func (o *observer) Variable(tree, path, name string) {
	if quest, is := recorded(name); is && tree != "" && quest != tree {
		if err := o.explorer.checkPast("quest", quest); err != nil {
			o.outcome.fault(path, err)
			return
		}
	}
	switch {
	case tree == "":
		o.outcome.asked = append(o.outcome.asked, name)
		return
	case o.tree.played[tree] != nil:
		o.outcome.used = union(o.outcome.used, name)
	default:
		o.outcome.foreign = union(o.outcome.foreign, name)
	}
	o.explorer.byName[tree].uses[name] = true
	o.explorer.noteVisitsRead(o.explorer.byName[tree], path, name)
}

func (o *observer) Result(tree, path, other string) {
	if tree != "" {
		o.outcome.fault(path, o.explorer.checkPast("tree", other))
	}
}

func (o *observer) Event(tree, path string, e events.Event) {
	if tree == "" {
		return
	}
	if cat := o.explorer.catalog; !cat.IsResidents(e.Owner, e.Name) {
		o.outcome.fault(path, cat.Declared.CheckEvent(e))
	}
	if err := o.explorer.checkEvent(e.Name, e.Data); err != nil {
		o.outcome.fault(path, err)
	} else {
		o.outcome.sent = append(o.outcome.sent, sentEvent{path, e})
	}
}

func (o *observer) Command(path string, c events.Command) {
	if path != "" {
		o.outcome.fault(path, o.explorer.catalog.Declared.CheckCommand(c))
	}
}

// rejected blames the node that raised or sent an event which the Invoker or an
// extension would not take.
func (o *observer) rejected(e events.Event, reason error) {
	i := slices.IndexFunc(o.outcome.sent, func(sent sentEvent) bool {
		return sent.event.Owner == e.Owner && sent.event.From == e.From && sent.event.Name == e.Name && sent.event.Data == e.Data
	})
	if i < 0 {
		o.outcome.rejection = reason
		return
	}
	var unseen []string
	// These are rejected for their data alone. Any other may be for the state of its owner.
	if naming[e.Name] == "" && e.Name != events.StateSet && !strings.HasPrefix(e.Name, "dialog.") {
		unseen = []string{"what else has happened to " + string(e.Owner)}
	}
	o.outcome.fault(o.outcome.sent[i].path, fmt.Errorf("its %s is rejected: %w", e.Name, reason), unseen...)
}

func (o *observer) trace(t invoker.Trace) {
	switch t.Kind {
	case invoker.TraceEvent, invoker.TraceHeard:
		o.outcome.heard = t.Kind == invoker.TraceHeard
	case invoker.TraceFault:
		o.outcome.crashed = true
		o.outcome.fault(t.Path, t.Err)
	case invoker.TraceRejected:
		if !o.outcome.heard {
			o.rejected(t.Event, t.Err)
		}
	default:
	}
	home := o.tree.played[t.Tree]
	if t.Owner != o.owner || home == nil {
		return
	}
	i := home.index[t.Path]
	n := &home.Nodes[i]
	if o.explorer.reach(home, i); home == o.tree {
		o.noteItem(i)
	} else {
		o.tree.entered[home] = true
	}
	switch polled := n.Kind == "ticker" || n.Kind == "poll"; {
	case t.Kind == invoker.TraceExit && i == 0 && o.tree.leads: // another dialog may go on
		o.outcome.exit = t.Status
	case t.Kind == invoker.TraceExit && i == 0:
		o.outcome.ended, o.outcome.won = true, t.Status == nodes.Success
	case t.Kind == invoker.TraceExit:
		o.outcome.lapped = o.outcome.lapped || home.laps[i] && t.Status == nodes.Success
	case t.Kind == invoker.TraceTimer && polled: // what it reads is in the View
	case n.Kind == "goto", n.Kind == "jump" && hidden(n) == "":
		o.outcome.unseen = union(o.outcome.unseen, "whether "+n.Path+" is meant to loop for ever")
	case hidden(n) != "":
		o.outcome.unseen = union(o.outcome.unseen, hidden(n))
	}
}
