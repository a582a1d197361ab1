package quest

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Season is a stretch of the calendar, made by [NewSeason], to which any number of quests may be
// tied with [Def.During].
type Season struct {
	name       string
	start, end time.Time
	zone       string
	err        error
}

// NewSeason lasts from start up to, but not including, end. Both are written like
// "2030-12-01 05:00", in an IANA zone. Changes of the clocks are treated as in [Daily].
func NewSeason(name, start, end, zone string) Season {
	s := Season{name: name, zone: zone}
	location, err := loadZone(zone)
	if err == nil {
		s.start, err = parseDate(start, location)
	}
	if err == nil {
		s.end, err = parseDate(end, location)
	}
	if err == nil && !s.end.After(s.start) {
		err = fmt.Errorf("ends at %q: want a time after its start, %q", end, start)
	}
	if err = errors.Join(events.ValidateName(name), err); err != nil {
		s.err = fmt.Errorf("its season %.64q: %w", name, err)
	}
	return s
}

func parseDate(text string, zone *time.Location) (time.Time, error) {
	wall, err := time.Parse("2006-01-02 15:04", text)
	if err != nil || wall.Year() <= 1970 || wall.Year() >= 2150 {
		return time.Time{}, fmt.Errorf("has the date %q: want one such as 2030-12-01 05:00, from 1971 to 2149", text)
	}
	return instant(wall, zone), nil
}

// Name returns the name by which the game knows the season.
func (s Season) Name() string { return s.name }

// Start returns the season's first instant.
func (s Season) Start() time.Time { return s.start }

// End returns the first instant after the season.
func (s Season) End() time.Time { return s.end }

// Open reports whether the season is on. Use it as a test in dialogs and other trees.
func (s Season) Open(c nodes.Context) bool {
	if err := s.check(); err != nil {
		c.Abort(err)
	}
	now := stepTime(c)
	return !now.Before(s.start) && now.Before(s.end)
}

func (s Season) check() error {
	if s.err == nil && s.end.IsZero() {
		return errors.New("has an empty season: use NewSeason")
	}
	return s.err
}

// During locks the quest before and after a season. An attempt that is still under way at the
// end fails as "expired" at that moment, whether or not its owner is playing.
func (d Def) During(s Season) Def {
	if d.season != nil {
		return d.withError(errors.New("has two seasons: want one"))
	}
	d.season = &s
	return d.withError(s.check())
}

// checkSeasons refuses two seasons of one name, which the game could not tell apart.
func (reg *registry) checkSeasons() error {
	var errs []error
	first := map[string]*quest{}
	for _, q := range reg.quests {
		if q.season == nil || q.season.check() != nil {
			continue
		}
		switch other := first[q.season.name]; {
		case other == nil:
			first[q.season.name] = q
		case !other.season.start.Equal(q.season.start) || !other.season.end.Equal(q.season.end):
			errs = append(errs, q.source.Wrap(fmt.Errorf("%s: its season %q has other dates in %s", q.name, q.season.name, other.name)))
		}
	}
	return errors.Join(errs...)
}

// pastSeason goes by the time of the step's cause, so that a timer or a broadcast from before the
// end counts however late it is taken.
func (d *Def) pastSeason(c nodes.Context) bool {
	return d.season != nil && !stepTime(c).Before(d.season.end)
}

func stepTime(c nodes.Context) time.Time {
	if step, ok := c.(interface{ StepTime() time.Time }); ok {
		return step.StepTime()
	}
	return c.Now()
}

// calendarLock holds the locks that only time can lift.
func (q *quest) calendarLock(c nodes.Context) Lock {
	switch {
	case q.season == nil:
	case q.pastSeason(c):
		return Lock{Kind: LockSeasonOver}
	case stepTime(c).Before(q.season.start):
		return Lock{Kind: LockSeason, Until: q.season.start}
	}
	if until := q.cooldownEnd(c); !until.IsZero() {
		return Lock{Kind: LockCooldown, Until: until}
	}
	return Lock{}
}

// A calendarWait spares an owner's index from asking, at each step, about the Auto quests that have a
// calendarLock. Those of past seasons pile up over the years.
type calendarWait struct {
	waiting bool
	// until is when the first lock ends, in Unix seconds, unless the calendar is stepped.
	until int64
	steps time.Duration
}

func (w *calendarWait) add(c nodes.Context, lock Lock) {
	if !w.waiting {
		*w = calendarWait{waiting: true, until: never, steps: calendarSteps(c)}
	}
	if !lock.Until.IsZero() {
		w.until = min(w.until, lock.Until.Unix())
	}
}

func (w *calendarWait) over(c nodes.Context) bool {
	return w.waiting && (c.Now().Unix() >= w.until || calendarSteps(c) != w.steps)
}
