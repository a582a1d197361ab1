package world

import (
	"fmt"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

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

// A playClock is a game server's clock, which runs only while its heartbeats come.
type playClock record.Server

// unbroken is the clock of a player with no server, and of a server before its first heartbeat.
var unbroken = playClock{Until: math.MaxInt64}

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
	return unbroken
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
		t.broadcasts.enqueue(record.Broadcast{Name: serverBack, Data: exec.MustBody(events.Data{"server": name})})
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
	t.broadcasts.enqueue(record.Broadcast{Name: serverGone, Data: exec.MustBody(events.Data{
		"server": name, "played": c.Played, "since": c.Since, "until": min(c.Until, t.env.Globals.Clock),
	})})
}

// serverOf returns the server that one of the Invoker's own broadcasts is about, or else "".
func serverOf(b *record.Broadcast) string {
	if b.Name != serverGone && b.Name != serverBack {
		return ""
	}
	return b.Data.Get("server").Text()
}
