package catalog

import "github.com/throughline-engine/throughline/nodes"

// An Alarm is an extension's timer, which belongs to an owner and to none of its trees. It is set
// for a date and not for a duration, so it follows the calendar through steps and loads.
type Alarm struct {
	// Variable is the owner's variable that holds the date in Unix seconds. It is cleared before Ring
	// runs, which may set it again, but only for a later date.
	Variable string
	Ring     func(nodes.Scope)
	// Restore sets the alarm again for a run that comes back from being set aside. Ring cannot
	// stop such a run, and may have been called meanwhile.
	Restore func(nodes.Scope)
}

// An alarmKeeper is an extension that may need an Alarm. Only package quest has one.
type alarmKeeper interface {
	// Alarm returns nil functions if these definitions need none.
	Alarm() (variable string, ring, restore func(nodes.Scope))
}

func (c *Catalog) findAlarm() {
	for _, x := range c.Extensions {
		if keeper, ok := x.(alarmKeeper); ok {
			if variable, ring, restore := keeper.Alarm(); ring != nil {
				c.Alarm = Alarm{variable, ring, restore}
			}
		}
	}
}
