package npcai

import "time"

// This file decides when to ask the game for a whole picture.

const (
	resyncCommand = "zone.resync"
	// resyncGap is how long a zone waits for a whole picture before it asks again.
	resyncGap = 5 * time.Second
	// maxAsks is how often it asks a silent game, waiting twice as long each time. The
	// commands are durable, so a game that comes back later still finds them.
	maxAsks = 7
	// strangerGrace is how long sense may lag the event that named an entity.
	strangerGrace = 3 * time.Second
)

type asking struct {
	// askedAt is when it last asked, or zero. unanswered counts the asks since the last
	// whole picture, and drops to one when the game is heard from.
	askedAt    time.Duration
	unanswered int
	// doubtful says that the picture may be wrong, though no message is known lost.
	doubtful bool
	// strangers are the ids that NPCs came to care about unsensed, and since when.
	// They are next looked at at reviewAt.
	strangers map[string]time.Duration
	reviewAt  time.Duration
}

// nextAsk returns when to ask, if the zone lacks a picture and has not given up.
func (z *zone) nextAsk() (at time.Duration, wanted bool) {
	switch {
	case !z.holding && !z.torn && !z.doubtful && !z.assembling, z.unanswered >= maxAsks:
		return 0, false
	case z.unanswered > 0:
		at = z.askedAt + resyncGap<<(z.unanswered-1)
	case z.askedAt != 0 && !z.torn: // a game can raise doubts without end
		at = z.askedAt + resyncGap
	}
	if z.assembling {
		at = max(at, z.partAt+resyncGap)
	}
	return max(at, z.now), true
}

func (z *zone) askIfDue() {
	if len(z.strangers) > 0 && z.reviewAt <= z.now {
		z.reviewStrangers()
	}
	if at, wanted := z.nextAsk(); wanted && at <= z.now {
		z.ask()
	}
}

func (z *zone) ask() {
	z.askedAt = max(z.now, 1)
	z.unanswered++
	z.scope.Emit(resyncCommand, nil)
}

// expect notes that an NPC cares about an id. If word that it is gone overtook the
// event that named it, only a whole picture will say so again.
func (z *zone) expect(id string) {
	if _, noted := z.strangers[id]; noted || id == "" || z.entities[id] != nil {
		return
	}
	if len(z.strangers) == 0 {
		z.strangers, z.reviewAt = map[string]time.Duration{}, z.now+strangerGrace
	}
	z.strangers[id] = z.now
}

func (z *zone) reviewStrangers() {
	for id, since := range z.strangers {
		if z.now-since >= strangerGrace {
			z.doubtful = z.doubtful || z.entities[id] == nil && len(z.foes[id])+len(z.pets[id]) > 0
			delete(z.strangers, id)
		}
	}
	z.reviewAt = z.now + strangerGrace
}
