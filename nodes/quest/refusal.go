package quest

import (
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// refuse tells the game, and has the Invoker log the refusal with the event. The explanation
// follows the quest's name in a sentence.
func refuse(c nodes.Context, quest, reason, explanation string) {
	c.Emit("quest.refused", events.Data{"quest": quest, "reason": reason})
	if log, ok := c.(interface{ NoteRefusal(code, reason string) }); ok {
		log.NoteRefusal(reason, quest+" "+explanation)
	}
}

// describeObstacle puts into words the reason why q cannot be taken.
func (reg *registry) describeObstacle(c nodes.Context, q *quest, reason string) string {
	switch reason {
	case "active":
		return "is already under way"
	case "completed":
		return "has already been completed"
	case "limit":
		return fmt.Sprintf("would be over the limit of %d active quests", reg.limit)
	}
	return q.describeLock(reg.lockOf(c, q))
}

// describeLock leaves out when a lock ends, since the log of refusals holds no times.
func (q *quest) describeLock(lock Lock) string {
	others := strings.Join(lock.Quests, " or ")
	switch lock.Kind {
	case LockOwner:
		return "is for a " + q.kind
	case LockAttempted:
		return "allows one attempt, which has been made"
	case LockAfter, LockAfterAny:
		return "needs " + others + " to be completed first" + endingIn("outcome", lock.Outcomes)
	case LockAfterFailure:
		return "needs " + others + " to have failed first" + endingIn("reason", lock.Reasons)
	case LockRival:
		return "is shut out by its rival " + others
	case LockPartySize:
		return fmt.Sprintf("needs a party of %d or more", lock.Members)
	case LockSeason:
		return "waits for its season to begin"
	case LockSeasonOver:
		return "belongs to a season that is over"
	case LockCooldown:
		return "waits for its cooldown to end"
	case LockPaused, LockWithdrawn:
		return "is " + string(lock.Kind)
	default:
		return "has a condition that is not met"
	}
}

func endingIn(noun string, endings []string) string {
	if len(endings) == 0 {
		return ""
	}
	return ", with the " + noun + " " + strings.Join(endings, " or ")
}
