package quest

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// cooledField is when a quest with a cooldown was last completed, in milliseconds of [steadyTime].
const cooledField = "cooled"

// Cooldown makes the quest [Def.Repeatable], and locks it for a time after each completion. A
// failure starts no cooldown.
func (d Def) Cooldown(wait time.Duration) Def {
	d.repeatable, d.cooldown = true, wait
	if wait <= 0 {
		return d.withError(fmt.Errorf("has the cooldown %v: want a positive one", wait))
	}
	return d
}

func (q *quest) startCooldown(r record) {
	if q.cooldown > 0 {
		r.update(fields{cooledField: events.Int(steadyTime(r.c).UnixMilli())})
	}
}

// cooldownEnd returns the zero time unless a cooldown is running.
func (q *quest) cooldownEnd(c nodes.Context) time.Time {
	if q.cooldown == 0 {
		return time.Time{}
	}
	saved := q.record(c).get(cooledField)
	began, now := time.UnixMilli(saved.Int()), steadyTime(c)
	// A start that is far ahead was imported from a world with another calendar.
	if saved.IsNil() || now.Sub(began).Abs() >= q.cooldown {
		return time.Time{}
	}
	return began.Add(q.cooldown).Add(calendarSteps(c)).UTC()
}

// steadyTime is the calendar time as it would be if no clock had ever been set.
func steadyTime(c nodes.Context) time.Time { return stepTime(c).Add(-calendarSteps(c)) }

func calendarSteps(c nodes.Context) time.Duration {
	if step, ok := c.(interface{ CalendarSteps() time.Duration }); ok {
		return step.CalendarSteps()
	}
	return 0
}
