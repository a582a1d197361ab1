package world

import (
	"fmt"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// Each game server has a play clock, which runs while its heartbeats come. Its players'
// presence refers to that clock, so neither a heartbeat nor the lack of one touches a player.
// Only broadcasts change these clocks, so every partition has the same ones.

const (
	defaultTTL, maxTTL = 30 * time.Second, time.Hour
	// maxServers is how many play clocks are kept.
	maxServers = 10_000
)

// The Invoker's own broadcasts, whose names the game cannot send since they hold a space.
// Each goes to the owners under that name and a server's in the listener index.
const (
	// serverGone goes to all of a server's players, with its last play clock.
	serverGone = "server gone"
	// serverBack goes to those whose timers are parked.
	serverBack = "server back"
)

// A playClock gives a time on a server's clock for one on the world's.
type playClock record.Server

// unbroken is the clock of a player with no server, and of a server before its first heartbeat.
var unbroken = playClock{Until: math.MaxInt64}

func (c playClock) at(clock int64) int64 { return c.Played + max(0, min(clock, c.Until)-c.Since) }

// reaches returns when it shows played, if it does not stop first.
func (c playClock) reaches(played int64) int64 { return c.Since + played - c.Played }

func (k *keyspace) servers() (map[string]playClock, error) {
	servers := map[string]playClock{}
	return servers, k.each(record.ServerPrefix, func(key string, value []byte) error {
		s, err := record.DecodeServer(value)
		servers[key[len(record.ServerPrefix):]] = playClock(s)
		return err
	})
}

func (inv *World) serverClock(name string) playClock {
	if c, known := inv.servers[name]; known {
		return c
	}
	return unbroken
}

// serverEvent acts on a broadcast from a game server, and ignores any other.
func (inv *World) serverEvent(e *events.Event) error {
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
		inv.dropServer(name)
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
	return inv.heartbeat(name, ttl)
}

func (inv *World) heartbeat(name string, ttl time.Duration) error {
	now := inv.world.Clock
	c, known := inv.servers[name]
	switch {
	case !known:
		if err := inv.makeRoomForServer(); err != nil {
			return err
		}
	case c.Until < now:
		c = playClock{Played: c.at(now), Since: now}
		inv.enqueue(record.Broadcast{Name: serverBack, Data: mustBody(events.Data{"server": name})})
	}
	c.Until = now + int64(ttl)
	inv.servers[name] = c
	inv.keys.set(record.ServerPrefix+name, record.EncodeServer(record.Server(c)))
	return nil
}

// makeRoomForServer drops the server that has been silent for longest, if there are too many.
func (inv *World) makeRoomForServer() error {
	if len(inv.servers) < maxServers {
		return nil
	}
	oldest, until := "", inv.world.Clock
	for name, c := range inv.servers {
		if c.Until < until || c.Until == until && name < oldest {
			oldest, until = name, c.Until
		}
	}
	if oldest == "" {
		return fmt.Errorf("%d servers are sending heartbeats, which is the limit", maxServers)
	}
	inv.dropServer(oldest)
	return nil
}

// dropServer forgets a server at once, so that its name is free, and takes its players offline.
func (inv *World) dropServer(name string) {
	c := inv.serverClock(name)
	delete(inv.servers, name)
	inv.keys.delete(record.ServerPrefix + name)
	inv.enqueue(record.Broadcast{Name: serverGone, Data: mustBody(events.Data{
		"server": name, "played": c.Played, "since": c.Since, "until": min(c.Until, inv.world.Clock),
	})})
}

// serverOf returns the server that one of the Invoker's own broadcasts is about, or else "".
func serverOf(b *record.Broadcast) string {
	if b.Name != serverGone && b.Name != serverBack {
		return ""
	}
	return b.Data.Get("server").Text()
}

// audience returns the prefixes of the listener index that a broadcast goes to.
func (inv *World) audience(b *record.Broadcast) []string {
	if server := serverOf(b); server != "" {
		return []string{record.ListenerKey(b.Name, server, "")}
	}
	return inv.audiences[b.Name]
}
