package perception

import "time"

const (
	// askInterval is how long a zone waits for a full update before it asks again.
	askInterval = 5 * time.Second
	// maxAsks is how often it asks a silent game, waiting twice as long each time. The
	// commands are durable, so a game that comes back later still finds them.
	maxAsks = 7
	// senseLag is how long a sense message may lag the event that named an entity.
	senseLag = 3 * time.Second
)

// A Header is the part of a sense message that places it in the sequence and in a full update.
type Header struct {
	Seq  *uint64
	Full bool
	More bool
}

// A Sync follows the game's sense messages, which may be lost, and decides when the zone
// needs a full update. None of it is saved. The zero Sync needs none.
type Sync struct {
	// Paused keeps brains from thinking until a full update has come. PausedSince is when
	// they last could, as near as the save tells.
	Paused      bool
	PausedSince time.Duration
	// Heard says that some valid message has come.
	Heard bool
	// FullUpdates counts the full updates that have begun.
	FullUpdates uint64
	// Missed says that a message was lost. Doubtful says that the zone may be wrong about
	// the world, although no message is known to be lost.
	Missed, Doubtful bool

	// receiving says that more parts of a full update are to come. The last came at partAt.
	receiving bool
	partAt    time.Duration
	// lastSeq is the number of the last message that had one, if numbered says that any had.
	lastSeq  uint64
	numbered bool

	// askedAt is when the zone last asked, or zero. unanswered counts the asks since the
	// last full update, and drops to one when the game is heard from.
	askedAt    time.Duration
	unanswered int
	// unsensed holds the ids that NPCs referred to before they were sensed, and since when.
	// They are next checked at reviewAt.
	unsensed map[string]time.Duration
	reviewAt time.Duration
}

// Begin notes a valid message, before it is applied.
func (s *Sync) Begin(h Header, now time.Duration) {
	s.Heard = true
	skipped := false
	if h.Seq != nil {
		skipped = s.numbered && *h.Seq > s.lastSeq && *h.Seq-s.lastSeq > 1
		// A zone that joins a sequence late, as after a restart, has missed its start.
		s.Missed = s.Missed || *h.Seq != s.lastSeq+1 && (*h.Seq > 0 || s.lastSeq > 0)
		s.lastSeq, s.numbered = *h.Seq, true
	}
	switch {
	case h.Full && !s.receiving:
		s.FullUpdates++
		// A full update makes up for earlier gaps, but a gap just before it may be its own first part.
		s.receiving, s.Missed, s.partAt = true, skipped, now
	case h.Full:
		s.partAt = now
	case s.receiving && now-s.partAt >= askInterval: // The final part was lost.
		s.receiving, s.Missed = false, true
	}
	// The game is there, so there is no more reason to back off.
	s.unanswered = min(s.unanswered, 1)
}

// End follows the applying of a message. If that completed a full update with no part missing,
// it calls complete, and then unpauses the zone.
func (s *Sync) End(h Header, complete func()) {
	if !h.Full || h.More {
		return
	}
	if s.receiving = false; !s.Missed {
		complete()
		s.Paused, s.Doubtful, s.unanswered, s.unsensed = false, false, 0, nil
	}
}

// Refuse notes an invalid message, so that the other parts of a full update do not pass for all of it.
func (s *Sync) Refuse(h Header, now time.Duration) {
	s.Missed = s.Missed || s.receiving || h.Full && h.More
	if h.Full {
		s.receiving, s.partAt = h.More, now
	}
}

// Reset follows a restart of the game. The new game's full update may have overtaken the word
// of that, so one that is being received counts as incomplete.
func (s *Sync) Reset() { *s = Sync{receiving: s.receiving, partAt: s.partAt, Missed: true} }

// Expect notes that an NPC refers to an id that has not been sensed. If word that the entity is
// gone overtook the event that named it, only a full update will say so again.
func (s *Sync) Expect(id string, now time.Duration) {
	if len(s.unsensed) == 0 {
		s.unsensed, s.reviewAt = map[string]time.Duration{}, now+senseLag
	}
	if _, noted := s.unsensed[id]; !noted {
		s.unsensed[id] = now
	}
}

// Due returns when ShouldAsk next needs calling, if it does.
func (s *Sync) Due(now time.Duration) (at time.Duration, wanted bool) {
	at, wanted = s.nextAsk(now)
	if len(s.unsensed) > 0 && (!wanted || s.reviewAt < at) {
		return s.reviewAt, true
	}
	return at, wanted
}

// ShouldAsk reports whether it is time to ask for a full update. The function missing says
// whether an id that was given to Expect is still referred to and still not sensed.
func (s *Sync) ShouldAsk(now time.Duration, missing func(id string) bool) bool {
	if len(s.unsensed) > 0 && s.reviewAt <= now {
		for id, since := range s.unsensed {
			if now-since >= senseLag {
				s.Doubtful = s.Doubtful || missing(id)
				delete(s.unsensed, id)
			}
		}
		s.reviewAt = now + senseLag
	}
	at, wanted := s.nextAsk(now)
	return wanted && at <= now
}

// Asked notes that the zone has asked for a full update.
func (s *Sync) Asked(now time.Duration) {
	s.askedAt = max(now, 1)
	s.unanswered++
}

// nextAsk returns when to ask, if the zone needs a full update and has not given up.
func (s *Sync) nextAsk(now time.Duration) (at time.Duration, wanted bool) {
	switch {
	case !s.Paused && !s.Missed && !s.Doubtful && !s.receiving, s.unanswered >= maxAsks:
		return 0, false
	case s.unanswered > 0:
		at = s.askedAt + askInterval<<(s.unanswered-1)
	case s.askedAt != 0 && !s.Missed: // A game can raise doubts without end, so these asks are spaced.
		at = s.askedAt + askInterval
	}
	if s.receiving {
		at = max(at, s.partAt+askInterval)
	}
	return max(at, now), true
}
