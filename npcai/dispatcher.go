package npcai

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// maxCalls bounds the events that NPCs may pass each other in one step.
	maxCalls = 100_000
	// faultBackoff is the wait after a fault, which keeps a brain that panics from filling the log.
	faultBackoff = 10 * time.Second
	// The delay that a mind asks for is clamped to this range.
	minDelay, maxDelay = 10 * time.Millisecond, 24 * time.Hour
)

// A dispatcher calls the minds of a zone, one at a time, and contains their faults.
type dispatcher struct {
	*step
	// Before the step ends, each of calls is made and each of woken thinks.
	calls []call
	woken []*NPC
	// running is the call being made, and delay is what the last Think returned. run is
	// callMind, bound once so that a think allocates nothing.
	running call
	delay   time.Duration
	run     func() error
	// nearby backs the results of [NPC.Near] during one call.
	nearby []*Entity
	// visits counts the entities that minds have looked at in this turn.
	visits int
	// inputs are what the running think has read.
	inputs inputs
}

// A call is an event for a mind, or a think if the event has no name.
type call struct {
	npc   *NPC
	event Event
}

// tell queues an event for an NPC, which may be nil.
func (d *dispatcher) tell(n *NPC, e Event) {
	if n != nil {
		d.calls = append(d.calls, call{n, e})
	}
}

// tellAll queues an event once for each NPC that is not nil, in order of id.
func (d *dispatcher) tellAll(e Event, npcs ...*NPC) {
	npcs = slices.DeleteFunc(npcs, func(n *NPC) bool { return n == nil })
	slices.SortFunc(npcs, byID)
	for _, n := range slices.Compact(npcs) {
		d.tell(n, e)
	}
}

// drain makes the queued calls and passes the woken NPCs to think, until neither is left.
func (d *dispatcher) drain(think func(*NPC)) {
	for i, w := 0, 0; i < len(d.calls) || w < len(d.woken); {
		switch {
		case i == maxCalls && i < len(d.calls):
			d.scope().Report(errors.New("NPCs keep telling each other things; the rest are dropped"))
			d.calls = d.calls[:i]
		case i < len(d.calls):
			d.handle(d.calls[i].npc, d.calls[i].event)
			i++
		default:
			if n := d.woken[w]; n.living() {
				think(n)
			}
			w++
		}
	}
	// The flags are cleared last, so that an NPC thinks once however often it is woken.
	for _, n := range d.woken {
		n.woken = false
	}
	clear(d.calls)
	clear(d.woken)
	d.calls, d.woken = d.calls[:0], d.woken[:0]
}

// handle gives an event to a living NPC's mind at once.
func (d *dispatcher) handle(n *NPC, e Event) {
	if !n.living() {
		return
	}
	if n.endSkip(); n.pushed != nil {
		n.pushed.deferEvent(n, e)
	}
	d.invoke(call{n, e})
}

// think calls an NPC's Think, and returns the time until it should next be called.
func (d *dispatcher) think(n *NPC) time.Duration {
	delay, random := faultBackoff, n.pcg
	n.skip.until, d.inputs = 0, inputs{until: math.MaxInt64}
	n.assigned.beforeThink(n)
	if d.invoke(call{npc: n}) {
		delay = min(max(d.delay, minDelay), maxDelay)
		n.claim.steer(n)
		if n.assigned.afterThink(n); d.inputs.repeats && n.pcg == random {
			n.beginSkip(&d.inputs, delay)
		}
	}
	d.running = call{}
	return delay
}

// invoke makes a call, and reports whether the mind came through it without a fault.
func (d *dispatcher) invoke(c call) bool {
	if !c.npc.active().brain.parallel {
		d.scope() // Its code may share something with other zones, so it waits for the step.
	}
	d.running = c
	d.visits += len(c.npc.threats)
	err := d.try(d.run)
	if err != nil {
		d.report(c.npc, err)
	}
	c.npc.decisions.finish()
	d.nearby = d.nearby[:0]
	return err == nil
}

func (d *dispatcher) callMind() error {
	if n := d.running.npc; d.running.event.Name == "" {
		d.delay = n.Mind().Think(n)
	} else {
		n.Mind().Handle(n, d.running.event)
	}
	return nil
}

func (d *dispatcher) report(n *NPC, fault error) {
	if decision := n.Acted("fault", "stop"); decision != nil {
		decision.Reason = fault.Error()
	}
	d.scope().Report(fmt.Errorf("npc %q with brain %s: %w", n.body.ID, n.active().brain.Name, fault))
}
