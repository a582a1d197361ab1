package quest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// A LogChange is the data of the command quest.log.
type LogChange struct {
	// Reset says to forget the owner's log first. The whole log follows, in this command and the next.
	Reset bool `json:"reset,omitempty"`
	// Quests replace the entries of the same name, or are new.
	Quests []LogEntry `json:"quests,omitempty"`
	// Removed are the quests that are no longer listed.
	Removed []string `json:"removed,omitempty"`
}

// A logSender is the extension that [Log] adds. At the end of each step it makes again the entries
// that the step may have changed, and sends those that differ from their saved digests. So no code
// that changes a quest has to tell it.
type logSender struct {
	reg *registry
	// layout covers the names and the order of the quests, and revision all of their revisions.
	layout, revision uint64
	revisions        map[string]uint64
	// dependents are, by the name of a variable or a tree, the quests that are sure to read it.
	dependents map[string][]int
}

func (x *logSender) Hooks() (nodes.Hooks, error) {
	x.revisions, x.dependents = map[string]uint64{}, map[string][]int{}
	layout, revision := fnv.New64a(), fnv.New64a() // which never fail to write
	for _, l := range x.reg.log.listings {
		x.revisions[l.name] = l.revision(x.reg)
		_, _ = fmt.Fprintln(layout, l.name, l.kind)
		_, _ = fmt.Fprintln(revision, x.revisions[l.name])
		for _, name := range l.related(x.reg) {
			for _, read := range []string{name, recordVar(name)} {
				x.dependents[read] = append(x.dependents[read], l.place)
			}
		}
	}
	x.layout, x.revision = layout.Sum64(), revision.Sum64()
	return nodes.Hooks{Commands: []string{logName}}, nil
}

// related returns the quests whose records can change this one's entry.
func (l *listing) related(reg *registry) []string {
	names := []string{l.name}
	for _, p := range l.after {
		names = append(names, p.quests...)
	}
	for _, group := range l.groups {
		for _, rival := range reg.groups[group] {
			names = append(names, rival.name)
		}
	}
	return names
}

// The Invoker reaches Revisions, Outdated and StepEnded by type assertion: see catalog.Follower.

func (x *logSender) Revisions() map[string]uint64 { return x.revisions }

func (x *logSender) Outdated(s nodes.Scope) bool {
	host := s.(logHost)
	var saved logMark
	return x.follows(host) && (!saved.decode(host, len(x.reg.quests)) || saved.stamp != x.stampOf(host))
}

// follows passes over a stranger, so that an event which does nothing leaves no trace.
func (x *logSender) follows(host logHost) bool {
	online, _ := host.Presence()
	return len(x.reg.log.byCategory[category{kind: host.Owner().Kind()}]) > 0 && (online || !host.Blank())
}

func (x *logSender) stampOf(host logHost) logStamp {
	renames, migrations := host.Patches()
	return logStamp{
		layout:  hashOf(x.layout, string(host.Owner())), // an import may give another name
		content: hashOf(x.revision^renames^migrations<<1^uint64(host.CalendarSteps())<<2, dialog.Language(host)),
	}
}

func hashOf(seed uint64, text string) int64 {
	sum := fnv.New64a()
	sum.Write(append(binary.BigEndian.AppendUint64(nil, seed), text...))
	return int64(sum.Sum64())
}

func (x *logSender) StepEnded(s nodes.Scope, changed []string) {
	host := s.(logHost)
	w, loaded := host.FollowerCache().(*logWatch)
	if !loaded {
		if !x.follows(host) {
			return
		}
		w = loadLogWatch(host, len(x.reg.quests))
	}
	u := logUpdate{logSender: x, host: host, watch: w}
	if steps := host.CalendarSteps(); !loaded || len(changed) > 0 || steps != w.calendarSteps {
		w.calendarSteps = steps
		u.checkStamp()
	}
	next := min(w.changes, w.rollsOver)
	due := next != never && host.Now().Unix() >= next
	if due {
		w.changes, w.rollsOver = never, never
		w.markOpen()
	}
	if u.findStale(changed); w.stale.next(0) >= 0 || !loaded || due {
		u.send()
		w.save(host)
		host.SetFollowerCache(w)
	}
	u.setAlarm()
}

// A logUpdate is one step's work on one owner's log.
type logUpdate struct {
	*logSender
	host  logHost
	watch *logWatch

	// The remaining fields are the command that is being filled.
	reset   bool
	entries []json.RawMessage
	removed []string
	size    int
}

// checkStamp has every entry made again if the definitions or the language have changed.
func (u *logUpdate) checkStamp() {
	w, stamp := u.watch, u.stampOf(u.host)
	if w.stamp == stamp {
		return
	}
	if u.reset = w.stamp.layout != stamp.layout; u.reset {
		forgetDigests(u.host, max(w.quests, len(u.reg.quests)))
		clear(w.open)
	}
	w.stamp, w.quests, w.changes, w.rollsOver = stamp, len(u.reg.quests), never, never
	for _, l := range u.reg.log.byCategory[category{kind: u.host.Owner().Kind()}] {
		w.stale.add(l.place)
	}
	u.host.ListRuns()
}

func (u *logUpdate) findStale(changed []string) {
	w := u.watch
	for i := range w.volatile.all {
		w.stale.add(i)
	}
	for _, name := range changed {
		for _, i := range u.dependents[name] {
			w.stale.add(i)
		}
		for i := range w.readers.of(name) {
			w.stale.add(i)
		}
	}
	if slices.Contains(changed, pendingVar) {
		w.markOpen() // which has those that had a pending reward
		for _, r := range pending.Get(u.host) {
			if q := u.reg.byName[r.Quest]; q != nil {
				w.stale.add(q.place)
			}
		}
	}
}

func (u *logUpdate) send() {
	w, owed := u.watch, pending.Get(u.host)
	if len(w.readers.pairs) > maxReadsEach*len(u.reg.quests) {
		w.readers = readers{}
		w.markOpen()
	}
	for i := range w.stale.all {
		if l := u.reg.log.listings[i]; l.kind == u.host.Owner().Kind() {
			u.update(l, owed)
		}
	}
	clear(w.stale)
	u.flush()
}

// update adds a quest to the command, unless the game has its entry already.
func (u *logUpdate) update(l *listing, owed []PendingReward) {
	var entry LogEntry
	if d := u.draft(l); d.Status != "" {
		if entry = l.finish(u.host, d, owed); len(entry.Pending) > 0 {
			u.watch.open.add(l.place)
		}
	}
	online, _ := u.host.Presence()
	if !replaceDigest(u.host, l.place, digestOf(entry, online)) {
		return
	}
	if entry.Status == "" {
		u.removed, u.size = append(u.removed, l.name), u.size+len(l.name)
	} else {
		text := entry.encode()
		u.entries, u.size = append(u.entries, text), u.size+len(text)
	}
	if u.size >= maxPageBytes {
		u.flush()
	}
}

// draft reads a quest's entry, and notes what would change it.
func (u *logUpdate) draft(l *listing) (d draft) {
	w, i := u.watch, l.place
	w.open.remove(i)
	w.volatile.remove(i)
	var fault error
	read, _ := u.host.Track(func() {
		fault = u.host.Look(func() {
			d = l.standing(u.host, u.reg)
			l.complete(u.host, &d)
		})
	})
	read = slices.DeleteFunc(read, func(name string) bool { return slices.Contains(u.dependents[name], i) })
	w.readers.add(i, read)
	if fault != nil { // as in the query, it is left out
		w.open.add(i)
		return draft{}
	}
	lambdas := d.tested || d.Status != "" && l.computesArgs
	if len(read) > 0 || lambdas || min(d.changes, d.rollsOver) != never || l.runs(u.host) {
		w.open.add(i)
	}
	// A deadline moves with the calendar, and play time with the owner's presence.
	if d.Status == Active && l.limit > 0 || lambdas && u.readsTime(l, d) {
		w.volatile.add(i)
	}
	w.changes, w.rollsOver = min(w.changes, d.changes), min(w.rollsOver, d.rollsOver)
	return d
}

// readsTime reports whether the author's lambdas read something whose changes are not logged.
func (u *logUpdate) readsTime(l *listing, d draft) bool {
	_, repeatable := u.host.Track(func() {
		_ = u.host.Look(func() { // it has just run without a fault
			if d.tested {
				_ = slices.ContainsFunc(l.tests, func(test func(nodes.Context) bool) bool { return !test(u.host) })
			}
			if l.computesArgs && d.Status != "" {
				l.readArgs(u.host)
			}
		})
	})
	return !repeatable
}

func (u *logUpdate) flush() {
	if !u.reset && u.size == 0 {
		return
	}
	// This is a LogChange whose entries have been encoded.
	data, err := json.Marshal(struct {
		LogChange
		Quests []json.RawMessage `json:"quests,omitempty"`
	}{LogChange{Reset: u.reset, Removed: u.removed}, u.entries})
	if err != nil {
		u.host.Abort(err)
	}
	u.host.Issue(events.Command{Name: logName, Data: events.Body(data)})
	u.reset, u.entries, u.removed, u.size = false, nil, nil, 0
}

// setAlarm has the owner woken when the calendar next changes an entry. One who has gone offline
// is left alone, or the start of a season would wake every player that there has ever been.
func (u *logUpdate) setAlarm() {
	online, known := u.host.Presence()
	at := u.watch.changes
	if known {
		at = min(at, u.watch.rollsOver)
	}
	if at == never {
		return
	}
	first := u.host.Load(nodes.OwnerState, alarmVar)
	switch {
	case known && !online:
		if first.Int() == at {
			u.leaveAlarmToAttempts(at)
		}
	case first.IsNil() || at < first.Int():
		u.host.Store(nodes.OwnerState, alarmVar, events.Int(at))
	}
}

// leaveAlarmToAttempts puts off the alarm until an attempt under way needs it.
func (u *logUpdate) leaveAlarmToAttempts(from int64) {
	at := int64(never)
	for _, q := range u.reg.mayRun(u.host) {
		if q.runs(u.host) {
			at = min(at, q.alarmTime(u.host))
		}
	}
	if at == never {
		u.host.Store(nodes.OwnerState, alarmVar, events.Value{})
	} else if at > from {
		u.host.Store(nodes.OwnerState, alarmVar, events.Int(at))
	}
}
