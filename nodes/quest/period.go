package quest

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Period is a schedule of resets, made by [Daily], [Weekly] or [Monthly].
type Period struct {
	zone         *time.Location
	hour, minute int
	weekly       bool
	day          time.Weekday
	// date is the day of the month, or zero unless it is monthly.
	date int
	err  error
}

// Daily resets at a time of day, such as "05:00", in an IANA zone. Each day has one
// reset: a time that comes twice counts the first time, and one that the clocks
// skip comes as much later as they jumped.
func Daily(at, zone string) Period {
	clock, err := time.Parse("15:04", at)
	if err != nil {
		return Period{err: fmt.Errorf("resets at %q: want a time such as 05:00", at)}
	}
	location, err := loadZone(zone)
	if err != nil {
		return Period{err: fmt.Errorf("resets %w", err)}
	}
	return Period{zone: location, hour: clock.Hour(), minute: clock.Minute()}
}

func loadZone(zone string) (*time.Location, error) {
	if zone == "" || zone == "Local" {
		return nil, fmt.Errorf("in the zone %q: want an IANA name such as Europe/Berlin", zone)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return nil, fmt.Errorf("in an %w: want an IANA name such as Europe/Berlin", err)
	}
	return location, nil
}

// Weekly is [Daily] on one day of the week.
func Weekly(day time.Weekday, at, zone string) Period {
	p := Daily(at, zone)
	p.weekly, p.day = true, day
	if day < time.Sunday || day > time.Saturday {
		p.err = fmt.Errorf("resets on day %d: want a day of the week", day)
	}
	return p
}

// Monthly is [Daily] on one day of the month, from 1 to 31. A month that is too short for it
// resets on its last day.
func Monthly(day int, at, zone string) Period {
	p := Daily(at, zone)
	p.date = day
	if day < 1 || day > 31 {
		p.err = fmt.Errorf("resets on day %d: want a day of the month, from 1 to 31", day)
	}
	return p
}

func (p Period) check() error {
	if p.err == nil && p.zone == nil {
		return errors.New("has an empty period: use Daily, Weekly or Monthly")
	}
	return p.err
}

// Next returns the first reset after t, or the zero time for a period that
// registration would refuse.
func (p Period) Next(t time.Time) time.Time {
	if p.check() != nil {
		return time.Time{}
	}
	year, month, day := t.In(p.zone).Date()
	// Yesterday's reset may have been pushed past midnight.
	for day--; ; day++ {
		wall := time.Date(year, month, day, p.hour, p.minute, 0, 0, time.UTC)
		if !p.resetsOn(wall) {
			continue
		}
		if reset := instant(wall, p.zone); reset.After(t) {
			return reset
		}
	}
}

func (p Period) resetsOn(wall time.Time) bool {
	if p.date == 0 {
		return !p.weekly || wall.Weekday() == p.day
	}
	lastOfMonth := time.Date(wall.Year(), wall.Month()+1, 0, 0, 0, 0, 0, time.UTC)
	return wall.Day() == min(p.date, lastOfMonth.Day())
}

// instant returns when the zone's clocks show wall. time.Date will not do: around a
// change it may choose either side, and can land on the day before.
func instant(wall time.Time, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.AddDate(0, 0, -1)), offset(wall.AddDate(0, 0, 1))
	if offset(wall.Add(-before)) != before && offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

const (
	expired = "expired"
	// expireEvent is raised by a reward that is reached after its period or its season.
	expireEvent = "quest.expire"
)

// lapsed reports whether a periodic quest has had no attempt in the present period.
// One that was running when a patch gave it periods is in the present one.
func (q *quest) lapsed(c nodes.Context) bool {
	if q.period == nil {
		return false
	}
	r := q.record(c)
	return q.period.over(r) || r.get(resetsField).IsNil() && !q.runs(c)
}

// joinPeriod puts an attempt at a periodic quest in the present period, unless it has one.
func (q *quest) joinPeriod(c nodes.Context) {
	if r := q.record(c); q.period != nil && r.get(resetsField).IsNil() {
		reset := q.period.Next(c.Now()).Unix()
		r.update(fields{resetsField: events.Int(reset)})
		expireBy(c, reset)
	}
}

// expire fails the quests of earlier periods, and catches up with patches that have
// given a running quest periods or taken them away.
func (reg *registry) expire(s nodes.Scope) {
	if first := s.Load(nodes.OwnerState, expiresVar); first.IsNil() || s.Now().Unix() < first.Int() {
		return
	}
	s.Store(nodes.OwnerState, expiresVar, events.Value{})
	for _, q := range reg.mayRun(s) {
		switch r := q.record(s); {
		case !q.runs(s) || r.get(resetsField).IsNil():
		case q.period == nil:
			r.update(fields{resetsField: {}, roundField: {}, playedField: {}})
		case r.overdue():
			stop(s, q, expired)
		default:
			expireBy(s, r.get(resetsField).Int())
		}
	}
}

// PeriodEnd returns when the first of an owner's quests expires, or the zero time. The Invoker
// reaches it by type assertion, to keep the messages of a period ahead of its end.
func (*registry) PeriodEnd(variable func(name string) events.Value) time.Time {
	if first := variable(expiresVar); first.Int() > 0 {
		return time.Unix(first.Int(), 0)
	}
	return time.Time{}
}

func (reg *registry) expireNamed(s nodes.Scope, e events.Event) error {
	q, err := reg.named(e)
	if err == nil && (q.record(s).overdue() || q.pastSeason(s)) {
		stop(s, q, expired)
	}
	return err
}

func expireBy(c nodes.Context, reset int64) {
	if first := c.Load(nodes.OwnerState, expiresVar); first.IsNil() || reset < first.Int() {
		c.Store(nodes.OwnerState, expiresVar, events.Int(reset))
	}
}
