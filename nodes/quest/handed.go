package quest

import (
	"cmp"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// handedVar holds, by quest, the items that have been taken and not yet paid for. It is apart
// from the records so that it can be found after a patch has removed the quest.
const handedVar = "$quest.handed"

// noteHanded adds to the items that the running quest has yet to pay for.
func noteHanded(c nodes.Context, items events.Value) {
	all := c.Load(nodes.OwnerState, handedVar)
	owed := all.Get(c.Tree())
	for item, n := range items.Fields() {
		owed = owed.With(item, events.Int(owed.Get(item).Int()+n.Int()))
	}
	c.Store(nodes.OwnerState, handedVar, all.With(c.Tree(), owed))
}

// releaseHanded forgets the unpaid items of the quests that chosen picks by today's name, which is
// empty for one that is retired. It has the game return them if giveBack is set, and reports
// whether there were any.
func releaseHanded(c nodes.Context, giveBack bool, chosen func(quest string) bool) (found bool) {
	all := c.Load(nodes.OwnerState, handedVar)
	if all.IsNil() {
		return false
	}
	left := events.Value{}
	for name, items := range all.Fields() {
		current := name
		if defs, ok := c.(definitionSource); ok {
			current = defs.FollowRenames(name, func(_, _ string) {})
		}
		if !chosen(current) {
			left = left.With(name, items)
			continue
		}
		if found = true; giveBack {
			c.Issue(itemsCommand(returnCommand, cmp.Or(current, name), items))
		}
	}
	if found {
		c.Store(nodes.OwnerState, handedVar, left)
	}
	return found
}

// keepItems is called when the running quest pays. What has been handed in is then the game's for
// good, and is not asked for again after a failure.
func keepItems(c nodes.Context) {
	q := questNamed(c, c.Tree())
	if q == nil || !releaseHanded(c, false, q.isNamed) {
		return
	}
	for _, id := range q.handIns {
		if passes := c.Load(nodes.RootBlackboard, earnedPrefix+id); !passes.IsNil() {
			q.record(c).put(paidField, id, passes)
		}
	}
}

func (q *quest) isNamed(name string) bool { return name == q.name }

// returnStrayItems returns what was handed in to quests that a patch has ended without an exit.
func (reg *registry) returnStrayItems(c nodes.Context) {
	releaseHanded(c, true, func(name string) bool {
		result, started := c.Result(name)
		return !started || result != nodes.Running
	})
}
