package quest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// The statuses that the log gives to a quest which has not been taken in its present period.
const (
	Available Status = "available"
	Locked    Status = "locked"
)

// A LogEntry is a quest as a game can show it. Its texts are in the owner's language.
type LogEntry struct {
	Quest string `json:"quest"`
	// Order sorts the entries as the query does, which is in order of registration.
	Order        int    `json:"order"`
	Status       Status `json:"status"`
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	Category     string `json:"category,omitempty"`
	CategoryText string `json:"category_text,omitempty"`

	// Steps are those of an active quest. None that lies ahead is among them.
	Steps []LogStep `json:"steps,omitempty"`
	// Paused says that an operator has paused the active quest.
	Paused bool `json:"paused,omitempty"`
	// Outcome is that of a completed quest, and Reason that of a failed one.
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// CanAccept says that the quest may be taken, or taken again, given room under the [Limit].
	CanAccept bool `json:"can_accept,omitempty"`
	// Lock says why it may not, unless it is active or completed for good.
	Lock     Lock   `json:"lock,omitzero"`
	LockText string `json:"lock_text,omitempty"`

	// Deadline is when an active quest fails, by its time limit, its reset or the end of its season.
	Deadline time.Time `json:"deadline,omitzero"`
	// SecondsLeft is the time until then, and PlaySecondsLeft what is left of a limit in play time.
	// Both are as of when the entry was made, and running down is no change to it.
	SecondsLeft     int64 `json:"seconds_left,omitempty"`
	PlaySecondsLeft int64 `json:"play_seconds_left,omitempty"`
	// ResetsAt is the end of the period, unless the quest is Locked and has no Streak.
	ResetsAt  time.Time `json:"resets_at,omitzero"`
	Streak    int       `json:"streak,omitempty"`
	Season    string    `json:"season,omitempty"`
	SeasonEnd time.Time `json:"season_end,omitzero"`

	// Rewards are on offer. Pending ones have been earned, and wait for the game to confirm them.
	Rewards []ListedReward  `json:"rewards,omitempty"`
	Pending []PendingReward `json:"pending,omitempty"`
	// Cut says that the entry was too large for a message, so some of it is left out.
	Cut bool `json:"cut,omitempty"`
}

// logHost is what the Invoker's contexts offer the log. Package exec documents the methods.
type logHost interface {
	indexHost
	Look(run func()) error
	CalendarSteps() time.Duration
	Presence() (online, known bool)
	FollowerCache() interface{ Bytes() int }
	SetFollowerCache(cache interface{ Bytes() int })
	StoreQuietly(name string, v events.Value)
	ListRuns()
}

// A draft is an entry that has yet to get its texts. It has no status if the log does not list it.
type draft struct {
	LogEntry
	args, params events.Value
	// changes is when the calendar next changes it, in Unix seconds.
	changes int64
	// rollsOver is when it next changes in nothing but its ResetsAt.
	rollsOver int64
	// tested says that the author's lambdas had a say in it.
	tested bool
}

// standing fills in whether the quest is taken, and whether it can be.
func (l *listing) standing(s nodes.Scope, reg *registry) draft {
	d := draft{LogEntry: LogEntry{Quest: l.name, Order: l.place, Status: l.status(s), Category: l.category}, changes: never, rollsOver: never}
	switch reg.obstacle(s, l.quest) {
	case "":
		d.CanAccept, d.tested = true, len(l.tests) > 0
	case "locked":
		d.Lock = reg.lockOf(s, l.quest)
		d.tested = d.Lock.Kind == LockCondition
	}
	switch {
	case d.Status != "":
	case d.Lock.Kind == "":
		d.Status = Available
	case !l.hidden:
		d.Status = Locked
	}
	return d
}

// complete adds all else that is read from the owner, apart from its pending rewards and its language.
func (l *listing) complete(s nodes.Scope, d *draft) {
	l.addTimes(s, d)
	if d.Status == "" {
		return
	}
	switch r := l.record(s); d.Status {
	case Active:
		d.Steps, d.Paused = l.currentSteps(s), l.pauseLock(s) == LockPaused
		s.Inspect(l.name, "", func(f nodes.Frame) {
			for _, p := range l.params {
				d.params = d.params.With(p.Name, f.Load(nodes.RootBlackboard, p.Name))
			}
		})
	case Completed:
		d.Outcome = r.get(outcomeField).Text()
	case Failed:
		d.Reason = r.get(reasonField).Text()
	}
	if d.Lock.Kind != LockSeasonOver && d.Lock.Kind != LockWithdrawn {
		d.Rewards = l.unpaidRewards(s)
	}
	if l.readArgs != nil {
		d.args = l.readArgs(s).Value()
	}
}

func (l *listing) addTimes(s nodes.Scope, d *draft) {
	t, now := l.timing(s), s.Now()
	d.Deadline, d.PlaySecondsLeft, d.Streak = t.deadline, wholeSeconds(t.playLeft), t.streak
	if !t.deadline.IsZero() {
		d.SecondsLeft = wholeSeconds(t.deadline.Sub(now))
	}
	dates := []time.Time{d.Lock.Until, t.cooldownEnd}
	switch {
	case t.streak > 0 || l.status(s) != "":
		d.ResetsAt, dates = t.nextReset, append(dates, t.periodEnd)
	case d.Status == Available && !t.nextReset.IsZero():
		d.ResetsAt, d.rollsOver = t.nextReset, t.nextReset.Unix()
	}
	if t.season != nil {
		d.Season, d.SeasonEnd = t.season.Name(), t.season.End().UTC()
		dates = append(dates, t.season.Start(), t.season.End())
	}
	for _, at := range dates {
		if at.After(now) {
			d.changes = min(d.changes, at.Add(time.Second-1).Unix())
		}
	}
}

// wholeSeconds rounds up, so that zero is never shown for a quest that has time left.
func wholeSeconds(d time.Duration) int64 { return int64((max(d, 0) + time.Second - 1) / time.Second) }

// finish adds the quest's share of the pending rewards, and its texts.
func (l *listing) finish(c nodes.Context, d draft, owed []PendingReward) LogEntry {
	e := d.LogEntry
	for _, r := range owed {
		if r.Quest == l.name {
			e.Pending = append(e.Pending, r)
		}
	}
	e.Title, e.Description = l.title.Text(c, d.args), l.description.Text(c, d.args)
	e.CategoryText = l.categoryName.Text(c, events.Value{})
	// The author's words explain the author's locks, and would mislead about an operator's.
	if kind := e.Lock.Kind; kind != "" && kind != LockPaused && kind != LockWithdrawn {
		e.LockText = l.locked.Text(c, d.args)
	}
	stepArgs := d.args
	for name, v := range d.params.Fields() {
		stepArgs = stepArgs.With(name, v)
	}
	for i, step := range e.Steps {
		e.Steps[i].Text = step.label.Text(c, stepArgs.With(countArg, events.Int(step.Count)).With(targetArg, events.Int(step.Target)))
	}
	return e
}

const (
	// maxEntryBytes and maxPageBytes together keep a page or a command within the size of an event's data.
	maxEntryBytes = 64 << 10
	maxPageBytes  = 128 << 10
)

// encode leaves out first the rewards, and then the steps and the texts, if the entry is too large with them.
func (e LogEntry) encode() json.RawMessage {
	for _, cut := range []func(){
		func() { e.Rewards, e.Pending = nil, nil },
		func() { e.Description, e.LockText = "", "" },
		func() { e = LogEntry{Quest: e.Quest, Order: e.Order, Status: e.Status, CanAccept: e.CanAccept} },
	} {
		if text, err := json.Marshal(e); err == nil && fits(text, len(e.Rewards)+len(e.Pending) > 0) {
			return text
		}
		cut()
		e.Cut = true
	}
	text, _ := json.Marshal(e) // what is left cannot fail
	return text
}

// fits also checks the depth of an entry that holds the author's data.
func fits(entry []byte, hasData bool) bool {
	return len(entry) <= maxEntryBytes && (!hasData || events.Body(slices.Concat([]byte(`{"":[`), entry, []byte("]}"))).Validate() == nil)
}
