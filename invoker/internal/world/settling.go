package world

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// reportName is that of a report, which travels as a broadcast from nobody. It holds a space,
	// so nothing listens for it, and a release that knows no reports passes over it.
	reportName = "partition report"
	// settlingKey holds the rounds.
	settlingKey = record.LocalPrefix + "settling"
	// reportingKey marks a world whose partitions have all shown that they send reports. It is
	// part of a save, so that a restored world waits for its messages from the start.
	reportingKey = "q"
)

// To keep every step in order would take a round for each, and steps can come faster than rounds.
// These bound what is given up instead.
const (
	// tolerance is how far an event may run ahead of the messages that could matter to its owner.
	// It doubles for each roundsPerDoubling that a partition spends on one backlog.
	tolerance         = int64(time.Second)
	roundsPerDoubling = 512
	// Deadlines get the same tolerance while more than crowd owners of a partition wait at one, or
	// once it has doubled exactDoublings times.
	crowd, exactDoublings = 32, 4
	maxDoublings          = 24
)

// A settler finds out how far the partitions have settled, which is the time before which every
// message has been sent and delivered. It does so in rounds, and only while an owner waits.
//
// In a round, each partition reports a floor: the earliest time of what it has yet to do, and of
// the messages that it has sent since its last report. It reports only once it has read all the
// reports of the round before, and so all the messages ahead of them. The least floor of a round
// is therefore settled, since what a message causes is never earlier than that message.
type settler struct {
	*World
	rounds
	// reporting says that no partition is held by a release that would leave a round unanswered.
	reporting bool
	// greet has the next report ask every partition to repeat its last, which this one may have
	// missed. repeat says that another has asked so.
	greet, repeat bool
	unsaved       bool
	// stale asks for a round before any event has to wait for one.
	stale bool
	// target is the time that the partition has been trying to catch up with for behind rounds.
	target int64
	behind int
	// idle says that the partition's last floor was its clock, and leastIdle says so of the round's least.
	idle, leastIdle bool
	// early counts the rounds in a row at which this partition had work that another's clock had not reached.
	early int
}

// rounds is the saved part of a settler. Its times are on the partition's clock.
type rounds struct {
	// Round is the latest that has been read of. Reported has a bit for each partition whose
	// report in it has been read, and Least is the least of their floors.
	Round, Reported uint64
	Least           int64
	// OwnRound and OwnFloor are this partition's last report, and Oldest is the time of the
	// earliest message that it has written since.
	OwnRound         uint64
	OwnFloor, Oldest int64
	// Settled is how far the partitions have settled.
	Settled int64
	// Learned are the names of messages that have come though no definition declares them.
	Learned []string
}

func (s *settler) open(keys *keyspace.Keyspace) error {
	mark, err := keys.Get(reportingKey)
	if err != nil {
		return err
	}
	s.reporting, s.greet = len(mark) > 0, true
	saved, err := keys.Get(settlingKey)
	if saved != nil {
		if err = msgpack.Unmarshal(saved, &s.rounds); err != nil {
			err = fmt.Errorf("decode rounds: %w", err)
		}
	}
	return err
}

// passed reports whether a gate is open.
func (s *settler) passed(g gate) bool {
	if g.at <= s.Settled || s.messages.partitioned() && !s.reporting {
		return true
	}
	doublings := min(s.behind/roundsPerDoubling, maxDoublings)
	crowded := s.held.gates[deadlineGate].Len() > crowd || doublings >= exactDoublings
	return (g.kind == eventGate || g.kind == deadlineGate && crowded) && g.at-s.Settled <= tolerance<<doublings
}

func (s *settler) shut(g gate) bool { return !s.passed(g) }

// noteEvent must be told the time of each event that comes to a gate.
func (s *settler) noteEvent(at int64) { s.stale = s.stale || at-s.Settled > tolerance/2 }

func (s *settler) roundOver() bool { return bits.OnesCount64(s.Reported) == s.messages.Count }

// nextRound returns the round in which the partition should report now, if that is later than OwnRound.
func (s *settler) nextRound() uint64 {
	_, waiting := s.held.earliest(s.shut)
	if (waiting != "" || s.stale) && s.reporting && (s.Round == 0 || s.roundOver()) {
		return s.Round + 1
	}
	return s.Round
}

// owesReport reports whether the next flush will send one.
func (s *settler) owesReport() bool {
	return s.messages.partitioned() && (s.greet || s.repeat || s.nextRound() > s.OwnRound)
}

// noteSent must be told the time of each message that is written.
func (s *settler) noteSent(at int64) {
	if at < s.Oldest {
		s.Oldest, s.unsaved = at, true
	}
}

// save writes a report if one is owed, behind all the messages so far.
func (s *settler) save() {
	if s.owesReport() {
		if round := s.nextRound(); round > s.OwnRound {
			s.OwnRound, s.OwnFloor, s.Oldest, s.unsaved = round, s.floor(), math.MaxInt64, true
			s.stale, s.idle = false, s.OwnFloor == s.Clock
		}
		data := exec.MustBody(events.Data{"round": int64(s.OwnRound), "greet": s.greet, "idle": s.idle})
		s.messages.write(&message{event: events.Event{Name: reportName, Data: data}, at: s.OwnFloor})
		s.messages.unreadBroadcasts++
		s.greet, s.repeat = false, false
	}
	if s.unsaved && s.messages.partitioned() {
		value, _ := msgpack.Marshal(&s.rounds) // it holds only numbers and strings
		s.Env.Keys.Set(settlingKey, value)
	}
	s.unsaved = false
}

func (s *settler) floor() int64 {
	due, _ := record.ParseTimerKey(s.timers.floor)
	first, _ := s.held.earliest(anyGate)
	floor := min(s.Clock, s.Oldest, due, first.at)
	for i := range s.broadcasts.pending {
		floor = min(floor, s.broadcasts.pending[i].At)
	}
	return floor
}

// read takes a partition's report, whose time is its floor.
func (s *settler) read(sender int, report events.Body, floor int64) {
	s.repeat = s.repeat || report.Get("greet").Bool() && sender != s.messages.Index
	round := uint64(report.Get("round").Int())
	if round > s.Round {
		s.Round, s.Reported, s.Least = round, 0, math.MaxInt64
	}
	if round < s.Round || s.Reported&(1<<sender) != 0 {
		return
	}
	if floor < s.Least {
		s.leastIdle = report.Get("idle").Bool()
	}
	s.Reported, s.Least, s.unsaved = s.Reported|1<<sender, min(s.Least, floor), true
	if !s.reporting && (s.Round > 0 || s.roundOver()) {
		s.reporting = true
		s.Env.Keys.Set(reportingKey, []byte{1})
	}
	if !s.roundOver() {
		return
	}
	if s.early++; s.idle || !s.leastIdle {
		s.early = 0
	}
	s.Settled, s.behind = max(s.Settled, s.Least), s.behind+1
	if first, _ := s.held.earliest(anyGate); first.at > s.target {
		s.target, s.behind = s.Clock, 0
	}
}

// AwaitsClocks reports that owners wait for another partition's clock, which more rounds cannot hurry.
func (w *World) AwaitsClocks() bool {
	_, waiting := w.held.earliest(w.settler.shut)
	return waiting != "" && w.settler.early > 2
}
