package quest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// ship goes on from a story's save under other definitions. Any event loads the player.
func ship(t *testing.T, s *story, definitions ...nodes.Definition) *story {
	return invokertest.New(t, definitions, invokertest.From(s.Snapshot()), invokertest.StartAt(s.Now())).Send("back")
}

func step(id string) nodes.Node { return quest.Count(id, id, 1) }

func TestALoweredTargetCompletesOnce(t *testing.T) {
	s := take(play(t, quest.New("a", quest.Count("kill", "kill", 10), pay)), "a").SendN(9, "kill")
	lowered := quest.New("a", quest.Count("kill", "kill", 8), pay)
	s = ship(t, s, lowered)
	s.Expect("quest.progress", data{"count": 8, "target": 8}).Expect("reward.grant").Expect("quest.completed").ExpectNothing()
	ship(t, s, lowered).Send("kill").ExpectNothing()
}

func TestRenamedObjectivesKeepTheirJournalEntries(t *testing.T) {
	s := take(play(t, quest.New("a", step("x"), quest.Count("y", "y", 3))), "a").Send("x").Send("y")
	s = ship(t, s, quest.New("a", quest.Count("u", "x", 1), quest.Count("v", "y", 3)).Version(2),
		nodes.Migrate("a", 1, nodes.RenameNode("x", "u"), nodes.RenameNode("y", "v"))).ExpectNothing()
	want := []quest.Progress{{ID: "u", Count: 1, Target: 1, Done: true}, {ID: "v", Count: 1, Target: 3}}
	assert.Equal(t, want, journal(s).Quests[0].Objectives)
}

func TestARenamedQuestKeepsItsRecord(t *testing.T) {
	s := take(play(t, quest.New("a", pay, kill)), "a").Expect("reward.grant")
	s = ship(t, s, quest.New("b", pay, kill), nodes.RenameTree("a", "b"))
	win(take(abandon(s, "b"), "b")).ExpectNothing()
	refused(ship(t, s, quest.New("c", pay, kill), nodes.RenameTree("a", "b"), nodes.RenameTree("b", "c")), "c", "completed")
}

func TestARestartedQuestStaysAccepted(t *testing.T) {
	s := take(play(t, quest.New("a", step("x"))), "a")
	s = ship(t, s, quest.New("a", kill).Version(2), nodes.Migrate("a", 1, nodes.Restart())).ExpectNothing()
	refused(s, "a", "active")
	win(s)
}

func TestAnAddedLimitStartsAtThePatchAndThenCarriesOver(t *testing.T) {
	a := quest.New("a", kill)
	s := ship(t, take(play(t, a), "a").Advance(5*time.Hour), a.Within(time.Hour)).Advance(59 * time.Minute).ExpectNothing()
	failed(ship(t, s, a.Within(9*time.Hour)).Advance(time.Minute), "timeout")

	s = ship(t, s, a).Advance(time.Hour).ExpectNothing()
	failed(ship(t, s, a.Within(time.Minute)).Advance(time.Minute), "timeout")
}

func TestAPickFollowsItsOption(t *testing.T) {
	for name, follow := range map[string]nodes.MigrationStep{"rename": nodes.RenameNode("x", "kill"), "move": nodes.MoveTo("x", "kill")} {
		t.Run(name, func(t *testing.T) {
			s := take(play(t, quest.New("a", quest.Pick("one", step("x")))), "a")
			s = ship(t, s, quest.New("a", quest.Pick("one", step("y"), step("z"), kill)).Version(2), nodes.Migrate("a", 1, follow))
			assert.Equal(t, []quest.Progress{{ID: "kill", Target: 1}}, journal(s).Quests[0].Objectives)
			win(take(abandon(s, "a"), "a"))
		})
	}
}
