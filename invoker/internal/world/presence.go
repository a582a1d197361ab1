package world

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// clockOf returns the clock that an owner's play time follows while it is online.
func (t *presenceTable) clockOf(o *state.Owner) playClock {
	server := o.Presence().Server
	if server == "" {
		return unbroken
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

// listPlayer enters an owner among those to be told when its server goes.
func (t *presenceTable) listPlayer(o *state.Owner) {
	if server := o.Presence().Server; server != "" {
		t.env.Keys.Set(record.ListenerKey(serverGone, server, o.Name), nil)
	}
}

func (t *presenceTable) unlistPlayer(o *state.Owner) {
	if server := o.Presence().Server; server != "" {
		t.park(o, false)
		t.env.Keys.Delete(record.ListenerKey(serverGone, server, o.Name))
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

// portable returns an owner's presence with no time of its server's clock in it.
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
