package exec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A RepairOrder is the data of a repair's event. It has the options that [Repair] cannot gain,
// since programs may write that as an unkeyed literal.
type RepairOrder struct {
	Repair
	// Pay makes "complete" play the rest of the tree, and so pay its rewards.
	Pay bool `json:"pay,omitempty"`
	// IfPayment, unless it is empty, is the digest of what a dry run paid. To pay anything else is refused.
	IfPayment string `json:"if_payment,omitempty"`
	// If is set for one owner's share of a bulk repair.
	If *Precondition `json:"if,omitempty"`
}

func (r *RepairOrder) hasReason() bool { return strings.TrimSpace(r.Reason) != "" }

// A Precondition is where an owner stood in the repair's tree when it was listed.
type Precondition struct {
	// Result is "success" or "failure" for a tree that had ended, and then no other field is set.
	Result string `json:"result,omitempty"`
	Run    uint64 `json:"run,omitempty"`
	// Node, unless it is empty, must be active, and have been entered no later than EnteredBy.
	Node      string    `json:"node,omitempty"`
	EnteredBy time.Time `json:"entered_by,omitzero"`
}

const (
	// repairedVar lists the ids of the latest bulk repairs that an owner has had. A precondition
	// alone would not do: a bulk repair that is run again lists those whom it has restarted.
	repairedVar = "$repaired"
	// maxBulkRepairs is how many that list keeps.
	maxBulkRepairs = 16
)

// bulkID is the same for every owner of a bulk repair, and for every run of it by any operator.
func (r *RepairOrder) bulkID() events.Value {
	what := fmt.Sprintf("%q %q %q %q %s %t %t %q", r.Action, r.Tree, r.Node, r.Variable, r.Value, r.Pay, r.PayAgain, r.Reason)
	return events.Int(int64(xxhash.Sum64String(what) >> 11)) // JSON holds 53 bits exactly
}

// MadeFor reports whether an owner has had this bulk repair.
func (r *RepairOrder) MadeFor(o *state.Owner) bool {
	return slices.ContainsFunc(slices.Collect(o.Var(repairedVar).Items()), r.bulkID().Equal)
}

func (r *RepairOrder) noteMade(c nodes.Context) {
	ids := append(slices.Collect(c.Load(nodes.OwnerState, repairedVar).Items()), r.bulkID())
	c.Store(nodes.OwnerState, repairedVar, events.List(ids[max(0, len(ids)-maxBulkRepairs):]...))
}

// Due reports whether the repair is still meant for an owner. A single repair always is.
func (r *RepairOrder) Due(env *Env, o *state.Owner) bool {
	return r.If == nil || !r.MadeFor(o) && r.If.holds(env, o, r.Tree)
}

func (c *Precondition) holds(env *Env, o *state.Owner, tree string) bool {
	if in := o.Instance(tree); in != nil {
		return in.Run == c.Run && (c.Node == "" || c.stillAtNode(env, in))
	}
	if i := asideIndex(env.Catalog, o, tree); i >= 0 {
		saved := &o.Aside()[i]
		return saved.Run == c.Run && (c.Node == "" || slices.ContainsFunc(saved.Nodes, func(n record.Node) bool { return n.ID == c.Node }))
	}
	switch result, started := o.Result(env.Catalog, tree); {
	case !started:
		return false
	case result == nodes.Success:
		return c.Result == nodes.Success.String()
	}
	return c.Result == nodes.Failure.String()
}

func (c *Precondition) stillAtNode(env *Env, in *state.Instance) bool {
	at, known := in.Tree.ByID[c.Node]
	return known && in.Frame(at) != nil && !env.Globals.Calendar(in.Frame(at).Since).After(c.EnteredBy)
}

// asideIndex returns the place of a tree's save among those that are set aside, or -1.
func asideIndex(c *catalog.Catalog, o *state.Owner, tree string) int {
	return slices.IndexFunc(o.Aside(), func(t record.Tree) bool { return c.Successor(t.Name) == tree })
}
