package world

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A timerIndex keeps one key for each owner that has a timer, at the time of its earliest.
type timerIndex struct {
	env      *exec.Env
	owners   *ownerCache
	presence *presenceTable
	// floor is a key before which the index is known to be empty.
	floor string
}

// earliest returns the owner's next timer and when it is due on the world's
// clock, which is zero if there is none. parked says that it left out a timer
// that cannot come due until its server's clock runs again.
func (t *timerIndex) earliest(o *state.Owner) (at state.Position, due int64, parked bool) {
	presence := o.Presence()
	for _, in := range o.Trees {
		if in.Paused() {
			continue
		}
		for i := range in.Frames {
			f := &in.Frames[i]
			if f.Rare == nil || f.Rare.Timer.Due == 0 || f.Rare.Timer.Play && !presence.Online {
				continue
			}
			when := f.Rare.Timer.Due
			if f.Rare.Timer.Play {
				clock := t.presence.clockOf(o)
				when = max(1, clock.reaches(when-presence.Played+presence.Since))
				if clock.Until < min(when, t.env.Globals.Clock) {
					parked = true
					continue
				}
			}
			if due == 0 || when < due {
				at, due = in.At(f.Node), when
			}
		}
	}
	return at, due, parked
}

// alarm returns when the owner's alarm is due on the world's clock, or zero if it has none.
func (t *timerIndex) alarm(o *state.Owner) int64 {
	alarm := t.env.Catalog.Alarm
	if alarm.Ring == nil {
		return 0
	}
	date := o.Var(alarm.Variable)
	if date.IsNil() {
		return 0
	}
	seconds := min(max(date.Int(), 0), state.LastClock/int64(time.Second)) // an import may hold any number
	return max(1, seconds*int64(time.Second)-t.env.Globals.Offset)
}

// Index keeps the owner's one key in the timer index at its next timer or its alarm.
func (t *timerIndex) Index(o *state.Owner) {
	_, due, parked := t.earliest(o)
	if alarm := t.alarm(o); alarm != 0 && (due == 0 || alarm < due) {
		due = alarm
	}
	t.presence.park(o, parked)
	if due == o.Due {
		return
	}
	if o.Due != 0 {
		t.env.Keys.Delete(record.TimerKey(o.Due, o.Name))
	}
	if due != 0 {
		key := record.TimerKey(due, o.Name)
		t.env.Keys.Set(key, nil)
		t.floor = min(t.floor, key)
	}
	o.Due = due
	t.owners.MarkDirty(o)
}

// recheck corrects a due time that was worked out before a server's clock stopped or
// ran again, or before a step of the calendar or a load moved the alarm.
func (t *timerIndex) recheck(o *state.Owner) {
	p, alarm := o.Presence(), t.alarm(o)
	if p.Server != "" && (p.Parked || o.Due != 0 && o.Due <= t.env.Globals.Clock) || alarm != 0 && (o.Due == 0 || alarm < o.Due) {
		t.Index(o)
	}
}

// nextDue returns when the earliest timer is due, or the zero time if none runs.
func (t *timerIndex) nextDue() (time.Time, error) {
	end := record.TimerKey(math.MaxInt64, "")
	first, err := t.env.Keys.Scan(t.floor, end, 1)
	if err != nil {
		return time.Time{}, err
	}
	if len(first) == 0 {
		t.floor = end
		return time.Time{}, nil
	}
	t.floor = first[0].Key
	due, _ := record.ParseTimerKey(first[0].Key)
	return t.env.Globals.Calendar(due), nil
}

const (
	defaultTTL, maxTTL = 30 * time.Second, time.Hour
	// maxServers is how many play clocks are kept.
	maxServers = 10_000
)

// The world's own broadcasts, whose names the game cannot send since they hold a space. Each
// goes to the owners who are in the listener index under its name and a server's.
const (
	// serverGone goes to all of a server's players, with its last play clock.
	serverGone = "server gone"
	// serverBack goes to those whose timers are parked.
	serverBack = "server back"
)

// onlinePrefix starts the key of every owner that is online. Those that named no server are under noServer.
const (
	onlinePrefix = record.ListenerPrefix + serverGone + "\x00"
	noServer     = "no server"
)

// A playClock is a game server's clock, which runs only while its heartbeats come.
type playClock record.Server

// alwaysRunning is the clock of a player with no server, and of a server before its first heartbeat.
var alwaysRunning = playClock{Until: math.MaxInt64}

// at returns what it shows at a time on the world's clock.
func (c playClock) at(clock int64) int64 { return c.Played + max(0, min(clock, c.Until)-c.Since) }

// reaches returns when it shows played, if it does not stop first.
func (c playClock) reaches(played int64) int64 { return c.Since + played - c.Played }

// A presenceTable keeps the play clock of each game server. A player's play time refers to that
// clock, so neither a heartbeat nor the lack of one touches the player. Only broadcasts change
// the clocks, so every partition has the same ones.
type presenceTable struct {
	env        *exec.Env
	owners     *ownerCache
	broadcasts *broadcastQueue
	servers    map[string]playClock
}

func (t *presenceTable) open(keys *keyspace.Keyspace) error {
	t.servers = map[string]playClock{}
	return keys.Each(record.ServerPrefix, func(key string, value []byte) error {
		s, err := record.DecodeServer(value)
		t.servers[key[len(record.ServerPrefix):]] = playClock(s)
		return err
	})
}

func (t *presenceTable) serverClock(name string) playClock {
	if c, known := t.servers[name]; known {
		return c
	}
	return alwaysRunning
}

// serverEvent acts on a broadcast from a game server, and ignores any other.
func (t *presenceTable) serverEvent(e *events.Event) error {
	if e.Name != events.ServerHeartbeat && e.Name != events.ServerOffline {
		return nil
	}
	name, err := events.Field[string](e.Data, "server")
	if err != nil {
		return err
	}
	if err := events.ValidateName(name); err != nil {
		return fmt.Errorf("server: %w", err)
	}
	if e.Name == events.ServerOffline {
		t.dropServer(name)
		return nil
	}
	ttl := defaultTTL
	if !e.Data.Get("ttl").IsNil() {
		seconds, err := events.Field[float64](e.Data, "ttl")
		if err != nil || seconds < 1 || seconds > maxTTL.Seconds() {
			return fmt.Errorf(`field "ttl": want a number of seconds from 1 to %v`, maxTTL.Seconds())
		}
		ttl = time.Duration(seconds * float64(time.Second))
	}
	return t.heartbeat(name, ttl)
}

func (t *presenceTable) heartbeat(name string, ttl time.Duration) error {
	now := t.env.Globals.Clock
	c, known := t.servers[name]
	switch {
	case !known:
		if err := t.makeRoomForServer(); err != nil {
			return err
		}
	case c.Until < now:
		c = playClock{Played: c.at(now), Since: now}
		t.broadcasts.enqueue(record.Broadcast{Name: serverBack, At: now, Data: exec.MustBody(events.Data{"server": name})})
	}
	c.Until = now + int64(ttl)
	t.servers[name] = c
	t.env.Keys.Set(record.ServerPrefix+name, record.EncodeServer(record.Server(c)))
	return nil
}

// makeRoomForServer drops the server that has been silent for longest, if there are too many.
func (t *presenceTable) makeRoomForServer() error {
	if len(t.servers) < maxServers {
		return nil
	}
	oldest, until := "", t.env.Globals.Clock
	for name, c := range t.servers {
		if c.Until < until || c.Until == until && name < oldest {
			oldest, until = name, c.Until
		}
	}
	if oldest == "" {
		return fmt.Errorf("%d servers are sending heartbeats, which is the limit", maxServers)
	}
	t.dropServer(oldest)
	return nil
}

// dropServer forgets a server at once, so that its name is free, and takes its players offline.
func (t *presenceTable) dropServer(name string) {
	c := t.serverClock(name)
	delete(t.servers, name)
	t.env.Keys.Delete(record.ServerPrefix + name)
	t.broadcasts.enqueue(record.Broadcast{Name: serverGone, At: t.env.Globals.Clock, Data: exec.MustBody(events.Data{
		"server": name, "played": c.Played, "since": c.Since, "until": min(c.Until, t.env.Globals.Clock),
	})})
}

// serverOf returns the server that one of the world's own broadcasts is about, or else "".
func serverOf(b *record.Broadcast) string {
	if b.Name != serverGone && b.Name != serverBack {
		return ""
	}
	return b.Data.Get("server").Text()
}

// clockOf returns the clock that an owner's play time follows while it is online.
func (t *presenceTable) clockOf(o *state.Owner) playClock {
	server := o.Presence().Server
	if server == "" {
		return alwaysRunning
	}
	// If the server has gone and the owner has yet to hear, another may have its name by now.
	for i := range t.broadcasts.pending {
		if b := &t.broadcasts.pending[i]; b.Number > o.Broadcast && b.Name == serverGone && serverOf(b) == server {
			return playClock{Played: b.Data.Get("played").Int(), Since: b.Data.Get("since").Int(), Until: b.Data.Get("until").Int()}
		}
	}
	return t.serverClock(server)
}

func (t *presenceTable) PlayTime(o *state.Owner, clock int64) int64 {
	p := o.Presence()
	switch {
	case !p.Online:
		return p.Played
	case p.Server == "":
		return p.Played + clock - p.Since
	}
	return p.Played + t.clockOf(o).at(clock) - p.Since
}

func (t *presenceTable) Update(o *state.Owner, e events.Event) (changed bool) {
	server, was := e.Data.Get("server").Text(), o.Presence().Server
	if server != "" && events.ValidateName(server) != nil {
		server = "" // no heartbeat can name it, and the field may be the game's own
	}
	if e.Name == events.Online {
		return t.set(o, record.Presence{Online: true, Server: server})
	}
	// A server that the player has already left cannot take the player offline.
	return (server == "" || was == "" || server == was) && t.set(o, record.Presence{})
}

// set gives an owner another presence, and carries its play time over. If that changed
// anything, the caller must index the owner's timers.
func (t *presenceTable) set(o *state.Owner, p record.Presence) (changed bool) {
	if was := o.Presence(); p.Online == was.Online && p.Server == was.Server {
		return false
	}
	t.owners.MarkDirty(o)
	p.Played, p.Since = t.PlayTime(o, t.env.Globals.Clock), t.serverClock(p.Server).at(t.env.Globals.Clock)
	t.unlistPlayer(o)
	o.EnsureRare().Presence = p
	t.listPlayer(o)
	return true
}

// listPlayer enters an owner among those to be told when its server goes, or the shared state changes.
func (t *presenceTable) listPlayer(o *state.Owner) {
	if p := o.Presence(); p.Online {
		t.env.Keys.Set(record.ListenerKey(serverGone, cmp.Or(p.Server, noServer), o.Name), nil)
	}
}

func (t *presenceTable) unlistPlayer(o *state.Owner) {
	if p := o.Presence(); p.Online {
		t.park(o, false)
		t.env.Keys.Delete(record.ListenerKey(serverGone, cmp.Or(p.Server, noServer), o.Name))
	}
}

// park notes whether an owner has a timer that waits for its server's clock to run again. Such
// a timer is not in the timer index, so the heartbeat that ends the silence must wake the owner.
func (t *presenceTable) park(o *state.Owner, parked bool) {
	p := o.Presence()
	if p.Parked == parked {
		return
	}
	if key := record.ListenerKey(serverBack, p.Server, o.Name); parked {
		t.env.Keys.Set(key, nil)
	} else {
		t.env.Keys.Delete(key)
	}
	o.Rare.Presence.Parked = parked
	t.owners.MarkDirty(o)
}

// portable returns an owner's presence for an export, in terms that need no server's clock.
func (t *presenceTable) portable(o *state.Owner) record.Presence {
	p := o.Presence()
	if p.Server != "" {
		p.Played, p.Since, p.Parked = t.PlayTime(o, t.env.Globals.Clock), 0, false
	}
	return p
}

// adopt puts an imported presence on this world's clock for its server.
func (t *presenceTable) adopt(p *record.Presence) {
	if p.Parked = false; p.Server != "" {
		p.Since = t.serverClock(p.Server).at(t.env.Globals.Clock)
	}
}
