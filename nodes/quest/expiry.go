package quest

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An attempt expires at the end of its period or its season. A period's end is by default noticed
// only when the owner is next seen, so that a reset touches no save. A season's end, and a period's
// in a game that has asked for it, sets the owner's alarm: a timer for all its attempts together.

// alarmVar is no later than the first such end among the attempts under way, in Unix seconds.
const alarmVar = "$quest.alarm"

// Alarm returns the variable of the owners' alarms, what to do when one is due, and how to set it afresh.
// The functions are nil if no quest needs one. The Invoker reaches it by type assertion.
func (reg *registry) Alarm() (variable string, ring, restore func(nodes.Scope)) {
	for _, q := range reg.quests {
		if q.alarmAtReset = reg.log.sent && q.period != nil; q.hasAlarm() || reg.log.sent {
			ring, restore = reg.ring, func(s nodes.Scope) { reg.setAlarms(s, nil) }
		}
	}
	return alarmVar, ring, restore
}

func (q *quest) hasAlarm() bool { return q.season != nil || q.alarmAtReset }

// alarmTime returns never for an attempt that needs no alarm.
func (q *quest) alarmTime(c nodes.Context) int64 {
	at := int64(never)
	if q.season != nil {
		at = q.season.end.Unix()
	}
	if q.alarmAtReset {
		if resets := q.record(c).get(resetsField); !resets.IsNil() {
			at = min(at, resets.Int())
		}
	}
	return at
}

// setAlarm is for an attempt that is under way.
func (q *quest) setAlarm(c nodes.Context) {
	if at := q.alarmTime(c); at != never {
		if first := c.Load(nodes.OwnerState, alarmVar); first.IsNil() || at < first.Int() {
			c.Store(nodes.OwnerState, alarmVar, events.Int(at))
		}
	}
}

// clearAlarm is for an attempt that is ending, so that an owner with no other is not woken.
func (q *quest) clearAlarm(c nodes.Context) {
	if !q.hasAlarm() || c.Load(nodes.OwnerState, alarmVar).Int() != q.alarmTime(c) {
		return
	}
	c.Store(nodes.OwnerState, alarmVar, events.Value{})
	registryIn(c).setAlarms(c, q)
}

// setAlarms sets the alarm for every attempt under way but the one that is ending, if any.
func (reg *registry) setAlarms(c nodes.Context, ending *quest) {
	for _, q := range reg.mayRun(c) {
		if q != ending && q.hasAlarm() && q.runs(c) {
			q.setAlarm(c)
		}
	}
}

// ring ends the attempts that have expired, and sets the alarm for the rest.
func (reg *registry) ring(s nodes.Scope) {
	for _, q := range reg.mayRun(s) {
		if !q.hasAlarm() || !q.runs(s) {
			continue
		}
		if q.adjust(q.record(s)); q.pastSeason(s) || q.alarmAtReset && q.lapsed(s) {
			stop(s, q, expired)
		} else {
			q.setAlarm(s)
		}
	}
}

// tooLate reports whether the running quest has expired, and if so has it ended once its node has
// returned. To fail instead would run the branches that the author meant for other failures.
func tooLate(f nodes.Frame) bool {
	name := running(f)
	r, q := recordOf(f, name), questNamed(f, name)
	if q != nil && r.overdue() {
		q.adjust(r) // a timer or a message may have come before Seen has run
	}
	late := r.overdue() || q != nil && q.pastSeason(f)
	if late {
		f.Raise(expireEvent, events.Data{"quest": name})
	}
	return late
}

// registryIn returns today's quests, or nil for a context that is not the Invoker's.
func registryIn(c nodes.Context) *registry {
	defs, ok := c.(definitionSource)
	if !ok {
		return nil
	}
	reg, _ := defs.Extension(extensionName).(*registry)
	return reg
}

// questNamed is for a node, which knows its quest only by name. It returns nil if there is none.
func questNamed(c nodes.Context, name string) *quest {
	if reg := registryIn(c); reg != nil {
		return reg.byName[name]
	}
	return nil
}
