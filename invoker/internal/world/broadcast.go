package world

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A broadcast reaches an owner in one of two ways: the sweep of the listener
// index gets there, or the owner is visited first for another reason and catches
// up. Each owner saves the number of the last one that it was offered, so both
// together offer it once.

func (s *step) Broadcast(name string, data events.Data) {
	e := s.compose("", name, data)
	// Twice the limit, so that a flood from the game leaves content its share.
	if others := len(s.inv.broadcasts) + s.inv.post.broadcasts; others >= 2*maxBroadcasts {
		s.Abort(fmt.Errorf("broadcast %s: %d others are still under way", name, others))
	}
	if e.Broadcast = true; s.inv.post.byLetter() {
		s.mail(e)
		s.inv.post.broadcasts++
		return
	}
	s.inv.announce(&e, s.nextHop(name))
}

func (inv *World) announce(e *events.Event, hops uint64) {
	if len(inv.audiences[e.Name]) == 0 {
		return
	}
	inv.enqueue(record.Broadcast{Name: e.Name, Data: e.Data, From: e.From, Hops: hops})
}

// enqueue numbers a broadcast and puts it under way.
func (inv *World) enqueue(b record.Broadcast) {
	inv.world.Broadcasts++
	b.Number, b.At = inv.world.Broadcasts, inv.world.Clock
	inv.broadcasts = append(inv.broadcasts, b)
	inv.keys.set(record.BroadcastKey(b.Number), record.EncodeBroadcast(&b))
}

// Congested reports that so many broadcasts are under way that a host should
// call only Work until some have finished.
func (inv *World) Congested() bool { return len(inv.broadcasts) >= maxBroadcasts }

// catchUp gives an owner its due timers and broadcasts, in the order of their
// times.
func (inv *World) catchUp(o *owner) {
	inv.resume(o)
	inv.recheckTimers(o)
	// Either kind of step may make a broadcast, so look again after each.
	for fired := 0; ; {
		b, by := inv.nextBroadcast(o), inv.world.Clock
		if b != nil {
			by = b.At
		}
		switch {
		case o.due != 0 && o.due <= by:
			origin := o.due
			if fired++; fired > maxReplay {
				origin = inv.world.Clock
			}
			inv.fireTimer(o, origin)
		case b != nil:
			inv.offer(o, b)
		default:
			return
		}
	}
}

// nextBroadcast returns the oldest one that the owner has not been offered, or nil.
func (inv *World) nextBroadcast(o *owner) *record.Broadcast {
	if len(inv.broadcasts) == 0 || o.broadcast >= inv.world.Broadcasts {
		return nil
	}
	oldest := inv.broadcasts[0].Number
	return &inv.broadcasts[max(o.broadcast+1, oldest)-oldest]
}

// sweepBroadcast takes the oldest broadcast to some of its listeners, and
// returns how many.
func (inv *World) sweepBroadcast(limit int) (int, error) {
	b := inv.broadcasts[0]
	for _, prefix := range inv.audience(&b) {
		listeners, err := inv.keys.scan(max(prefix, after(b.Done)), record.End(prefix), limit)
		if err != nil {
			return 0, err
		}
		if len(listeners) == 0 {
			continue
		}
		for _, l := range listeners {
			if err := inv.wake(record.ListenerOwner(l.Key)); err != nil {
				return 0, err
			}
		}
		inv.broadcasts[0].Done = listeners[len(listeners)-1].Key
		inv.keys.set(record.BroadcastKey(b.Number), record.EncodeBroadcast(&inv.broadcasts[0]))
		return len(listeners), nil
	}
	inv.keys.delete(record.BroadcastKey(b.Number))
	inv.broadcasts = inv.broadcasts[1:]
	return 1, nil
}
