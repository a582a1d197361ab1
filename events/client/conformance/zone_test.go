package conformance

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const zoneID = "forêt"

var (
	senseSubject  = events.DefaultWorld.SenseSubject(zoneID)
	intentSubject = events.DefaultWorld.IntentSubject(zoneID)
)

// awaitMove waits until the game is handed a move for the wolf, and then forgets the intents so far.
func (s *scenario) awaitMove() {
	s.t.Helper()
	s.game.until("the wolf is told to move", func() bool { return slices.Contains(s.game.intents, "wolf move") })
	s.game.intents = nil
}

// awaitSense does something, and waits for a later sense message that passes a test.
func (s *scenario) awaitSense(what string, act func(), test func(sense events.Value) bool) {
	s.t.Helper()
	earlier := len(s.orchestrator.messages(senseSubject))
	act()
	s.game.until(what, func() bool { return slices.ContainsFunc(s.orchestrator.messages(senseSubject)[earlier:], test) })
}

func isFull(sense events.Value) bool { return sense.Get("full").Equal(events.Bool(true)) }

// reported returns the ids of a sense message's entities, sorted.
func reported(sense events.Value) (ids []string) {
	for entity := range sense.Get("entities").Items() {
		ids = append(ids, entity.Get("id").Text())
	}
	slices.Sort(ids)
	return ids
}

func isFullOf(ids ...string) func(events.Value) bool {
	return func(sense events.Value) bool { return isFull(sense) && slices.Equal(reported(sense), ids) }
}

func (s *scenario) zoneStarts() {
	s.game.do("zone %s", zoneID)
	s.game.do("entity hero player 3000 0 0")
	s.game.do("entity rock thing 5 5 0")
	s.game.do("entity wolf npc 0 0 0")
	s.game.do(`tell npc.spawn {"npc":"wolf","brain":"wolf","pos":[0,0,0],"path":[[200,0,0],[200,200,0]]}`)
	s.awaitMove()
	require.Len(s.t, s.orchestrator.stored("reset"), 1, "opening a zone sends reset")
	s.game.until("a full update is sent", func() bool { return slices.ContainsFunc(s.orchestrator.messages(senseSubject), isFull) })

	s.game.do("entity wolf npc 200 0 0")
	s.game.do("arrive wolf")
	s.game.until("arrived is stored", func() bool { return len(s.orchestrator.stored("arrived")) > 0 })
	var moves []int64
	for _, batch := range s.orchestrator.messages(intentSubject) {
		for intent := range batch.Get("intents").Items() {
			if intent.Get("do").Text() == "move" {
				moves = append(moves, intent.Get("move").Int())
			}
		}
	}
	require.Contains(s.t, moves, s.orchestrator.stored("arrived")[0].Data.Get("move").Int(), "arrived does not have the move's id")
	s.awaitMove()
}

func (s *scenario) senseDeltas() {
	steps, earlier := 0, len(s.orchestrator.messages(senseSubject))
	s.game.until("sense leaves out the rock, which has not changed", func() bool {
		// The hero keeps walking, since any one step may fall into a full update.
		steps++
		s.game.do("entity hero player 3000 %d 0", steps%100)
		return slices.ContainsFunc(s.orchestrator.messages(senseSubject)[earlier:], func(sense events.Value) bool {
			return !isFull(sense) && slices.Contains(reported(sense), "hero") && !slices.Contains(reported(sense), "rock")
		})
	})
	s.awaitSense("sense says that the rock is gone", func() { s.game.do("gone rock") }, func(sense events.Value) bool {
		return isFullOf("hero", "wolf")(sense) || slices.ContainsFunc(slices.Collect(sense.Get("gone").Items()), events.String("rock").Equal)
	})
	all := s.orchestrator.messages(senseSubject)
	for i, sense := range all {
		require.Equal(s.t, all[0].Get("seq").Int()+int64(i), sense.Get("seq").Int(), "sense is not numbered one by one")
	}
}

func (s *scenario) lostSense() {
	// The game can tell that this message may be lost.
	s.awaitSense("the lost entity is reported again", func() {
		s.proxy.set(trap{action: dropRequest, text: "stray"})
		s.game.do("entity stray thing 9 9 0")
	}, func(sense events.Value) bool { return slices.Contains(reported(sense), "stray") })
	require.True(s.t, s.proxy.sprung())
	s.game.run(100 * time.Millisecond)

	// Only the zone can tell of this gap, and it says so with zone.resync.
	s.awaitSense("a gap in sense brings a full update", func() {
		require.NoError(s.t, s.orchestrator.conn.Publish(senseSubject, []byte(`{"seq":1000000}`)))
	}, isFullOf("hero", "stray", "wolf"))
}

func (s *scenario) orchestratorKilled() {
	for i := range 30 {
		s.earn(fmt.Sprint("around the kill ", i))
		if i == 20 {
			s.game.until("some events are stored", func() bool { return s.isStored("around the kill 0") })
			s.orchestrator.kill()
			s.proxy.route("")
		}
	}
	s.game.do("gone stray")
	s.game.run(100 * time.Millisecond)
	s.game.intents = nil
	s.awaitSense("the restart brings a full update", func() {
		s.orchestrator.start()
		s.reconnect()
	}, isFullOf("hero", "wolf"))
	s.awaitMove()
	require.Len(s.t, s.orchestrator.stored("reset"), 1, "a zone is reset only when the game starts")
}
