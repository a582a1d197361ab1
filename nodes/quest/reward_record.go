package quest

import "github.com/throughline-engine/throughline/nodes"

// The Invoker reaches these methods by type assertion, to list what an owner's save says was paid.

// Completions counts the owner's completions of the quest, with one that a reset has taken back.
func (a attempt) Completions(c nodes.Context) int64 {
	r := a.record(c)
	completions := r.get(completionsField).Int()
	for _, times := range r.get(paidField).Fields() {
		if times.Int() == paidInFull {
			return completions + 1
		}
	}
	return completions
}

// TimesPaid returns how often a node has paid since the quest was last completed, and whether the
// quest keeps that count for it. A member's share counts as one payment, of whatever age.
func (a attempt) TimesPaid(c nodes.Context, node string) (times int64, kept bool) {
	for _, step := range a.rewards {
		if step.node != node {
			continue
		}
		if _, paid := loadShare(c, shareVar(a.name, step.id)); paid {
			return 1, true
		}
		if times = a.record(c).get(paidField).Get(step.id).Int(); times == paidInFull {
			times = 0 // a reset marks every reward, whichever way the quest went
		}
		return times, true
	}
	return 0, false
}
