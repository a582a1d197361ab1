package npcai

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

const (
	// firstThink is the span over which first thinks are spread.
	firstThink = 500 * time.Millisecond
	// doze is how often an NPC looks for players when some are not far off.
	doze = time.Second
	// faultRest keeps a brain that panics from filling the log.
	faultRest = 10 * time.Second
	// A mind's delay is held to this range.
	minDelay, maxDelay = 10 * time.Millisecond, 24 * time.Hour
	// Wake counts in plain thinks. Visiting visitsPerThink entities counts as one more,
	// and leaving an NPC to be saved as thinksPerSave.
	visitsPerThink, thinksPerSave = 16, 4
)

// A schedule says who thinks next. An NPC with no player within the sleep radius
// dozes, and one with none in the cells around it leaves the queue altogether.
type schedule struct {
	agenda   agenda
	sleepers map[cell][]*NPC
	// visits counts the entities that minds have gone over in this turn.
	visits int
}

// plan sets when an NPC next thinks.
func (z *zone) plan(n *NPC, at time.Duration) {
	z.rouse(n)
	n.due = max(at, 1)
	if n.pushed != nil {
		n.due = max(min(n.due, n.pushed.until), 1)
	}
	// An earlier entry will plan this one when it comes up.
	if n.queued == 0 || n.due < n.queued {
		n.queued = n.due
		z.agenda.add(turn{n.due, n})
	}
}

func (z *zone) Due() (time.Duration, bool) {
	if len(z.unsavable) > 0 { // only a step can report them
		return z.now, true
	}
	at, planned := z.agenda.next()
	planned = planned && !z.holding
	if ask, wanted := z.nextAsk(); wanted && (!planned || ask < at) {
		at, planned = ask, true
	}
	if len(z.strangers) > 0 && (!planned || z.reviewAt < at) {
		at, planned = z.reviewAt, true
	}
	return at, planned
}

func (z *zone) Wake(s nodes.Scope, limit int) (done int) {
	z.enter(s)
	defer z.leave()
	z.askIfDue()
	for ; done < limit && !z.holding; done++ {
		if at, planned := z.agenda.next(); !planned || at > z.now {
			break
		}
		t := z.agenda.take()
		if n := t.npc; t.at == n.queued && !n.removed {
			unsaved := len(z.unsaved)
			n.queued, z.visits = 0, 0
			z.takeTurn(n)
			z.settle()
			done += z.visits/visitsPerThink + (len(z.unsaved)-unsaved)*thinksPerSave
		}
	}
	return min(done, limit)
}

func (z *zone) takeTurn(n *NPC) {
	switch {
	case n.asleep:
	case n.due > z.now:
		z.plan(n, n.due)
	case n.dead:
		z.askForBody(n)
	case z.watched(n):
		z.think(n)
	default:
		z.rest(n)
	}
}

// wake is a think out of turn.
func (z *zone) wake(n *NPC) {
	switch {
	case !z.living(n):
	case z.holding:
		z.plan(n, z.now)
	default:
		z.think(n)
	}
}

func (z *zone) think(n *NPC) {
	if n.pushed != nil && n.pushed.until <= z.now {
		z.pop(n)
	}
	delay := faultRest
	if n.body.picture == 0 || !n.body.Alive() {
		delay = doze // its body is gone or down, and the game has yet to say more
	} else if z.try(call{npc: n}) {
		delay = min(max(z.delay, minDelay), maxDelay)
		n.runErrand()
	}
	z.running = call{}
	if !z.living(n) {
		return
	}
	if n.due > z.now { // out of turn
		z.plan(n, z.now+delay)
		return
	}
	// Whole delays from the due time keep thinks spread, even when many were late together.
	missed := (z.now - n.due + delay/2).Truncate(delay)
	z.plan(n, n.due+missed+delay)
}

// watched reports whether an NPC has a reason to be awake.
func (z *zone) watched(n *NPC) bool {
	radius := z.settings.SleepRadius
	if w := n.witness; w != nil && w.picture != 0 && w.IsPlayer() && n.Distance(w) <= radius {
		return true
	}
	n.witness = nil
	z.players.within(n.body.Pos, radius, func(e *Entity) bool { n.witness = e; return false })
	return n.witness != nil || len(n.threats) > 0 || n.claim != nil || n.pushed != nil || n.spawn.Master != ""
}

func (z *zone) sleepCell(p Vec) cell { return z.players.level(z.settings.SleepRadius).cell(p) }

// around returns a cell and its neighbours.
func around(c cell) (cells [9]cell) {
	for i := range cells {
		cells[i] = cell{c.x + int32(i%3-1), c.y + int32(i/3-1)}
	}
	return cells
}

func (z *zone) rest(n *NPC) {
	level, home := z.players.level(z.settings.SleepRadius), z.sleepCell(n.body.Pos)
	for _, c := range around(home) {
		if len(level.cells[c]) > 0 {
			z.dozeOff(n)
			return
		}
	}
	n.asleep, n.bed = true, home
	z.sleepers[home] = append(z.sleepers[home], n)
}

// dozeOff plans an NPC's next look, keeping its phase.
func (z *zone) dozeOff(n *NPC) { z.plan(n, z.now+doze-(z.now-n.due%doze+doze)%doze) }

// rouse takes an NPC out of its bed.
func (z *zone) rouse(n *NPC) {
	if !n.asleep {
		return
	}
	n.asleep = false
	if z.sleepers[n.bed] = slices.DeleteFunc(z.sleepers[n.bed], func(s *NPC) bool { return s == n }); len(z.sleepers[n.bed]) == 0 {
		delete(z.sleepers, n.bed)
	}
}

// stir wakes the sleepers around a player.
func (z *zone) stir(player *Entity) {
	if len(z.sleepers) == 0 {
		return
	}
	for _, c := range around(z.sleepCell(player.Pos)) {
		sleepers := z.sleepers[c]
		delete(z.sleepers, c)
		for _, n := range sleepers {
			n.asleep = false
			z.dozeOff(n)
		}
	}
}
