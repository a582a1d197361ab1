package exec

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// SavedRewards is what an owner's save says of the rewards in today's definitions. A save keeps
// only what stops a second payment, so it has neither times nor amounts.
type SavedRewards struct {
	// Paid are the rewards that it records as paid.
	Paid []SavedReward
	// Ended are the trees that can pay and have ended. The save has forgotten what they paid.
	Ended []EndedTree
}

// A SavedReward is a node that pays.
type SavedReward struct {
	Tree, Node string
	// Times is how often it has paid, or zero in an [EndedTree].
	Times int64
	// Grants are what it pays today: one, or several of which it pays one.
	Grants []Grant
}

// A Grant is the data of a reward.grant, as far as a definition fixes it.
type Grant struct {
	Fixed events.Value
	// Computed names the fields that are worked out when it is paid.
	Computed []string
}

// An EndedTree is one that the owner has been through.
type EndedTree struct {
	Tree string
	// Times counts a quest's completions, or another tree's runs.
	Times int64
	// Result is that of the latest run, and is empty for a quest.
	Result  string
	Rewards []SavedReward
}

// A rewardKeeper is the top node of a tree whose record of payments outlasts its runs.
type rewardKeeper interface {
	Completions(c nodes.Context) int64
	TimesPaid(c nodes.Context, node string) (times int64, kept bool)
}

// A oncePayer is a node that pays an owner once ever, under a name that other nodes may share.
type oncePayer interface {
	PaidOnceAs(c nodes.Context) (name string, paid bool)
}

// RecallRewards is a query whose answer is [SavedRewards].
func RecallRewards(s nodes.Scope) (any, error) {
	r := recaller{step: s.(*content).scope.step, listed: map[string]bool{}}
	_, finished := r.owner.All()
	ended := map[string]record.Finished{}
	for _, f := range finished {
		ended[f.Tree] = f
	}
	for _, t := range r.env.Catalog.Trees {
		if !t.ForActors {
			r.addTree(t, ended[t.Name])
		}
	}
	return r.saved, nil
}

type recaller struct {
	*step
	saved SavedRewards
	// listed has the names of the once-only rewards that are in saved.
	listed map[string]bool
}

func (r *recaller) addTree(t *catalog.Tree, last record.Finished) {
	ended := EndedTree{Tree: t.Name, Times: int64(last.Run), Result: last.Result}
	keeper, _ := shellOf(t).(rewardKeeper)
	if keeper != nil {
		ended.Times, ended.Result = keeper.Completions(r.content), ""
	}
	in := r.owner.Instance(t.Name)
	for i := range t.Nodes {
		n := &t.Nodes[i]
		if !pays(n) {
			continue
		}
		times, lasting := r.timesPaid(n, in, keeper)
		if times > 0 {
			r.saved.Paid = append(r.saved.Paid, SavedReward{t.Name, n.FullID, times, grantsOf(n)})
		}
		if ended.Times > 0 && !lasting {
			ended.Rewards = append(ended.Rewards, SavedReward{t.Name, n.FullID, 0, grantsOf(n)})
		}
	}
	if len(ended.Rewards) > 0 {
		r.saved.Ended = append(r.saved.Ended, ended)
	}
}

// timesPaid also reports whether the count covers the runs that have ended. in and keeper may be nil.
func (r *recaller) timesPaid(n *catalog.Node, in *state.Instance, keeper rewardKeeper) (times int64, lasting bool) {
	if once, ok := n.Impl.(oncePayer); ok {
		if name, paid := once.PaidOnceAs(r.content); paid && !r.listed[name] {
			r.listed[name], times = true, 1
		}
		return times, true
	}
	if keeper != nil {
		if times, kept := keeper.TimesPaid(r.content, n.FullID); kept {
			return times, false
		}
	}
	if in == nil {
		return 0, false
	}
	return in.Rewards().Get(n.FullID).Int(), false
}

func grantsOf(n *catalog.Node) (grants []Grant) {
	for _, command := range n.Commands {
		if command.Name != events.RewardGrant {
			continue
		}
		var g Grant
		for _, name := range slices.Sorted(maps.Keys(command.Data)) {
			if v, err := events.ValueOf(command.Data[name]); err == nil && !v.IsNil() {
				g.Fixed = g.Fixed.With(name, v)
			} else {
				g.Computed = append(g.Computed, name)
			}
		}
		grants = append(grants, g)
	}
	return grants
}
