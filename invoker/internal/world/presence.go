package world

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// playClock returns the clock that an owner's play time follows while it is online.
func (inv *World) playClock(o *owner) playClock {
	server := o.presence().Server
	if server == "" {
		return unbroken
	}
	// If the server has gone and the owner has yet to hear, another may have its name by now.
	for i := range inv.broadcasts {
		if b := &inv.broadcasts[i]; b.Number > o.broadcast && b.Name == serverGone && serverOf(b) == server {
			return playClock{Played: b.Data.Get("played").Int(), Since: b.Data.Get("since").Int(), Until: b.Data.Get("until").Int()}
		}
	}
	return inv.serverClock(server)
}

func (inv *World) playTime(o *owner, clock int64) int64 {
	p := o.presence()
	switch {
	case !p.Online:
		return p.Played
	case p.Server == "":
		return p.Played + clock - p.Since
	}
	return p.Played + inv.playClock(o).at(clock) - p.Since
}

func (s *step) setPresence(e events.Event) error {
	online, server := e.Name == events.Online, e.Data.Get("server").Text()
	if server != "" && events.ValidateName(server) != nil {
		server = "" // no heartbeat can name it, and the field may be the game's own
	}
	switch was := s.owner.presence(); {
	case online:
		s.moveTo(record.Presence{Online: true, Server: server})
	case server == "" || was.Server == "" || server == was.Server: // else it is from a server that the player has left
		s.moveTo(record.Presence{})
	}
	return nil
}

// moveTo gives the owner another presence, and carries its play time over.
func (s *step) moveTo(p record.Presence) {
	inv, o, was := s.inv, s.owner, s.owner.presence()
	if p.Online == was.Online && p.Server == was.Server {
		return
	}
	s.touch()
	p.Played, p.Since = inv.playTime(o, inv.world.Clock), inv.serverClock(p.Server).at(inv.world.Clock)
	inv.unlistPlayer(o)
	o.more().presence = p
	inv.listPlayer(o)
	s.retimed = true
}

func (inv *World) listPlayer(o *owner) {
	if server := o.presence().Server; server != "" {
		inv.keys.set(record.ListenerKey(serverGone, server, o.name), nil)
	}
}

func (inv *World) unlistPlayer(o *owner) {
	if server := o.presence().Server; server != "" {
		inv.park(o, false)
		inv.keys.delete(record.ListenerKey(serverGone, server, o.name))
	}
}

// park notes whether an owner has a timer that waits for its server's clock to run again. Such
// a timer is not in the timer index, so the heartbeat that ends the silence must wake the owner.
func (inv *World) park(o *owner, parked bool) {
	p := o.presence()
	if p.Parked == parked {
		return
	}
	if key := record.ListenerKey(serverBack, p.Server, o.name); parked {
		inv.keys.set(key, nil)
	} else {
		inv.keys.delete(key)
	}
	o.rare.presence.Parked = parked
	inv.markDirty(o)
}

// recheckTimers corrects a due time that was worked out before a server's clock stopped or
// ran again.
func (inv *World) recheckTimers(o *owner) {
	if p := o.presence(); p.Server != "" && (p.Parked || o.due != 0 && o.due <= inv.world.Clock) {
		inv.indexTimers(o)
	}
}

// offer gives an owner the next broadcast.
func (inv *World) offer(o *owner, b *record.Broadcast) {
	switch server := serverOf(b); {
	case server == "":
		o.broadcast = b.Number
		e := events.Event{Owner: o.name, Name: b.Name, Data: b.Data, From: b.From, Broadcast: true}
		inv.step.event(o, &e, b.Hops, b.At)
	case b.Name == serverGone && server == o.presence().Server:
		// The presence changes first, while playClock still finds the clock in b.
		s := &inv.step
		s.begin(o, 0, b.At)
		s.moveTo(record.Presence{})
		o.broadcast = b.Number
		s.event(o, &events.Event{Owner: o.name, Name: events.Offline, Data: mustBody(events.Data{"server": server})}, 0, b.At)
	default:
		o.broadcast = b.Number
	}
}

// portablePresence returns an owner's presence with no time of its server's clock in it.
func (inv *World) portablePresence(o *owner) record.Presence {
	p := o.presence()
	if p.Server != "" {
		p.Played, p.Since, p.Parked = inv.playTime(o, inv.world.Clock), 0, false
	}
	return p
}

// adoptPresence puts an imported presence on this world's clock for its server.
func (inv *World) adoptPresence(p *record.Presence) {
	if p.Parked = false; p.Server != "" {
		p.Since = inv.serverClock(p.Server).at(inv.world.Clock)
	}
}

func checkPresence(p record.Presence) error {
	if p.Server == "" {
		return nil
	}
	if !p.Online {
		return errors.New("the presence names a server, but is not online")
	}
	return events.ValidateName(p.Server)
}
