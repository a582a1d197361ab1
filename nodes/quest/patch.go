package quest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Patched ends an objective whose target has been lowered to its count.
func (c *Counter) Patched(f nodes.Frame) nodes.Status { return c.recount(f, c.count(f)) }

func (d *distinct) Patched(f nodes.Frame) nodes.Status { return d.recount(f, d.count(f)) }

func (o objectiveBase) recount(f nodes.Frame, count int64) nodes.Status {
	if count < o.target {
		return nodes.Running
	}
	return o.report(f, count)
}

// Patched starts a period, a season or a time limit that the quest did not have. Those that it had
// carry over.
func (a attempt) Patched(f nodes.Frame) nodes.Status {
	a.joinPeriod(f)
	a.setAlarm(f)
	if !f.State().Bool() {
		a.startLimit(f)
	}
	return nodes.Running
}

// Patched keeps the draw on the option that runs, which may have a new id or have been
// moved to.
func (p pick) Patched(f nodes.Frame) nodes.Status {
	for i, name := range p.names {
		if f.Active(i) {
			recordOf(f, running(f)).put(picksField, p.spec.ID, events.String(name))
		}
	}
	return nodes.Running
}

// Patched implements [nodes.Patcher]. It pays a player who was at a [Choice] that this has replaced.
func (g Grant) Patched(f nodes.Frame) nodes.Status { return g.Init(f) }

// Remembers implements [nodes.Rememberer].
func (Grant) Remembers() (whole bool, marks []string) { return true, nil }

func (pick) Remembers() (bool, []string)        { return true, nil }
func (outcome) Remembers() (bool, []string)     { return true, nil }
func (*collection) Remembers() (bool, []string) { return true, nil }

// definitionSource is how the Invoker's contexts give access to today's definitions.
type definitionSource interface {
	Extension(name string) nodes.Extension
	FollowRenames(tree string, renamed func(from, to string)) (successor string)
}

// ownID drops the subtrees from a node's id, since a quest's keys know nothing of them.
func ownID(id string) string { return id[strings.LastIndex(id, "/")+1:] }

// followShare returns today's names for a share, which may have been sent before a patch.
func (reg *registry) followShare(c nodes.Context, quest, reward string) (string, string) {
	defs, ok := c.(definitionSource)
	if !ok || reg.paysMembers(quest, reward) {
		return quest, reward
	}
	renamed := reward
	successor := defs.FollowRenames(quest, func(from, to string) {
		if ownID(from) == renamed {
			renamed = ownID(to)
		}
	})
	if reg.paysMembers(successor, reward) {
		return successor, reward
	}
	return cmp.Or(successor, quest), renamed
}

func (reg *registry) paysMembers(quest, reward string) bool {
	q := reg.byName[quest]
	return q != nil && slices.Contains(q.shares, shareVar(quest, reward))
}

// followRename moves what the record, the blackboard and a party's member keep under a
// node's id.
func (q *quest) followRename(s nodes.Save, from, to string) {
	if from, to = ownID(from), ownID(to); from == to {
		return
	}
	saved := s.Load(nodes.OwnerState, q.variable)
	for _, field := range []string{countsField, paidField, picksField} {
		if byID := saved.Get(field); !byID.Get(from).IsNil() {
			kept := byID.Get(from)
			if field == paidField {
				kept = larger(kept, byID.Get(to))
			}
			saved = saved.With(field, byID.With(from, events.Value{}).With(to, kept))
		}
	}
	if saved.Get(outcomeField).Text() == from {
		saved = saved.With(outcomeField, events.String(to))
	}
	for pick, option := range saved.Get(picksField).Fields() {
		if option.Text() == from {
			saved = saved.With(picksField, saved.Get(picksField).With(pick, events.String(to)))
		}
	}
	s.Store(nodes.OwnerState, q.variable, saved)
	if s.Load(nodes.RootBlackboard, outcomeVar).Text() == from {
		s.Store(nodes.RootBlackboard, outcomeVar, events.String(to))
	}
	moveCount(s, nodes.RootBlackboard, earnedPrefix+from, earnedPrefix+to)
	moveCount(s, nodes.OwnerState, shareVar(q.name, from), shareVar(q.name, to))
}

func moveCount(s nodes.Save, place nodes.Place, from, to string) {
	s.Store(place, to, larger(s.Load(place, from), s.Load(place, to)))
	s.Store(place, from, events.Value{})
}

// larger takes nil to be less than any count.
func larger(a, b events.Value) events.Value {
	if a.IsNil() || b.Int() > a.Int() {
		return b
	}
	return a
}
