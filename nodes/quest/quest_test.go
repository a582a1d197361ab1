package quest_test

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

type (
	data  = events.Data
	story = invokertest.Story
	list  = []nodes.Definition
)

var (
	kill = quest.Count("kill", "kill", 1)
	pay  = quest.Reward("pay", data{"gold": 1})
	noon = quest.Daily("12:00", "UTC")
)

func play(t *testing.T, definitions ...nodes.Definition) *story {
	return invokertest.New(t, definitions)
}

func take(s *story, name string) *story {
	return s.Send("quest.accept", data{"quest": name}).Expect("quest.accepted", data{"quest": name})
}

func refused(s *story, name, reason string) {
	s.Send("quest.accept", data{"quest": name}).Expect("quest.refused", data{"quest": name, "reason": reason})
}

func failed(s *story, reason string) *story { return s.Expect("quest.failed", data{"reason": reason}) }

func abandon(s *story, name string) *story {
	return failed(s.Send("quest.abandon", data{"quest": name}), "abandoned")
}

func win(s *story) *story { return s.Send("kill").Expect("quest.progress").Expect("quest.completed") }

func journal(s *story) (j quest.Journal) {
	s.Query("journal", &j)
	return j
}

func TestJournalOnTheWire(t *testing.T) {
	s := play(t, quest.New("a", quest.Count("x", "x", 1), quest.Count("y", "y", 3), kill), quest.New("b", kill))
	var text json.RawMessage
	s.Query("journal", &text)
	assert.JSONEq(t, `{"quests":[],"available":["a","b"]}`, string(text))

	take(s, "a").Send("x").Send("y").Query("journal", &text)
	assert.JSONEq(t, `{"available":["b"],"quests":[{"quest":"a","status":"active","objectives":[
		{"id":"x","count":1,"target":1,"optional":false,"done":true},
		{"id":"y","count":1,"target":3,"optional":false,"done":false},
		{"id":"kill","count":0,"target":1,"optional":false,"done":false}]}]}`, string(text))
	assert.JSONEq(t, `{"quest":"a","objective":"y","count":1,"target":3}`, string(s.Commands()[1].Data))

	entry := journal(abandon(s, "a")).Quests[0]
	assert.Equal(t, quest.Failed, entry.Status)
	assert.EqualValues(t, 1, entry.Objectives[1].Count)
}

func TestRefusals(t *testing.T) {
	level := nodes.StateVar("level", 1).GameSet()
	s := play(t, level, quest.Limit(1),
		quest.New("a", kill), quest.New("once", kill).OneAttempt(), quest.New("again", kill).Repeatable(),
		quest.New("high", kill).When(func(c nodes.Context) bool { return level.Get(c) > 5 }))
	refused(s.As("zone.1"), "a", "locked")
	refused(s, "high", "locked")
	refused(take(s, "a"), "a", "active")
	refused(s, "once", "limit")
	refused(win(s), "a", "completed")
	s.Send("quest.abandon", data{"quest": "a"}).ExpectNothing()
	refused(abandon(take(s, "once"), "once"), "once", "locked")
	win(take(win(take(s, "again")), "again"))
	take(s.Send("state.set", data{"level": 6}), "high").ExpectNothing()
}

func TestBadRequestsAndParams(t *testing.T) {
	zone := nodes.TreeVar("zone", "")
	s := play(t, quest.New("a", nodes.Emit("go", "go", data{"zone": zone})).Needs(zone))
	s.Send("quest.accept").ExpectRejected("quest")
	s.Send("quest.abandon", data{"quest": "b"}).ExpectRejected(`unknown quest "b"`)
	s.Send("quest.accept", data{"quest": "a"}).ExpectRejected(`"zone" is missing`)
	s.Send("quest.accept", data{"quest": "a", "params": data{"zone": "z", "$quest/outcome": "x"}}).ExpectRejected("reserved")
	s.Start("a").ExpectRejected("events of its own")
	s.Send("quest.accept", data{"quest": "a", "params": data{"zone": "z"}})
	s.Expect("quest.accepted").Expect("go", data{"zone": "z"}).Expect("quest.completed").ExpectNothing()
}

func TestBadAmountsLoseNothing(t *testing.T) {
	for _, huge := range []any{int64(math.MaxInt64), 1e30} {
		s := take(play(t, quest.New("a", quest.Count("n", "kill", 5).By("amount"))), "a")
		s.Send("kill", data{"amount": 2.0}).Expect("quest.progress", data{"count": 2})
		for _, bad := range []any{"3", -1, 1.5, true, []int{1}, -1e30} {
			s.Send("kill", data{"amount": bad}).ExpectRejected("whole number")
		}
		s.Send("kill", data{"amount": 0}).ExpectNothing()
		s.Send("kill").Expect("quest.progress", data{"count": 3})
		s.Send("kill", data{"amount": huge}).Expect("quest.progress", data{"count": 5}).Expect("quest.completed")
	}
}

func TestDistinctNeedsAPlainValue(t *testing.T) {
	s := take(play(t, quest.New("a", quest.Distinct("n", "see", "id", 2))), "a")
	s.Send("see").ExpectRejected(`field "id"`)
	s.Send("see", data{"id": []int{1}}).ExpectRejected(`field "id"`)
	s.Send("see", data{"id": 10}).Expect("quest.progress", data{"count": 1})
	s.Send("see", data{"id": 10.0}).ExpectNothing()
	s.Send("see", data{"id": "10"}).Expect("quest.progress", data{"count": 2}).Expect("quest.completed")
}

func TestTwoOfThreeWithASubtree(t *testing.T) {
	sub := nodes.Subtree("sub", nodes.Tree("t", quest.Count("z", "z", 3)), nil)
	s := take(play(t, quest.New("a", nodes.AtLeast("two", 2, quest.Count("x", "x", 1), quest.Count("y", "y", 1), sub))), "a")
	assert.EqualValues(t, 1, journal(s.Send("z")).Quests[0].Objectives[2].Count)
	assert.Equal(t, []quest.Entry{{Quest: "a", Status: quest.Completed, Objectives: []quest.Progress{
		{ID: "x", Count: 1, Target: 1, Done: true}, {ID: "y", Count: 1, Target: 1, Done: true}, {ID: "z", Count: 1, Target: 3},
	}}}, journal(s.Send("x").Send("y")).Quests)
}

func TestTheLastEventAlsoCountsForAnOptionalObjective(t *testing.T) {
	s := take(play(t, quest.New("a", quest.WithOptional("o", kill, quest.Count("extra", "kill", 1)))), "a")
	assert.True(t, journal(s.Send("kill")).Quests[0].Objectives[1].Done)
}

func TestTheBossDiedBeforeTheQuest(t *testing.T) {
	dead := nodes.StateVar("dead", false).GameSet()
	s := play(t, dead, quest.New("fact", quest.Fact("boss", dead.Get)), quest.New("event", kill))
	s.Send("kill").Send("state.set", data{"dead": true})
	take(s, "fact").Expect("quest.progress").Expect("quest.completed")
	take(s, "event").ExpectNothing()

	take(s.As("player.2"), "fact").Send("state.set", data{"dead": true}).Expect("quest.progress").Expect("quest.completed")
}

var trial = quest.New("trial",
	nodes.Race("verdict",
		nodes.Sequence(nodes.Await("hang", "hang"), quest.Outcome("hanged")),
		nodes.Sequence(nodes.Await("spare", "spare"), quest.Outcome("spared")),
		nodes.Sequence(nodes.Await("flee", "flee"), quest.Fail("lost", "escaped")),
	),
).FailOn("died")

var gratitude = quest.New("gratitude", kill).After(trial, "spared").Auto()

func TestOutcomesUnlockAndAutoAccept(t *testing.T) {
	s := play(t, trial, gratitude)
	failed(take(s, "trial").Send("flee"), "escaped")
	failed(take(s, "trial").Send("died"), "died")
	take(s, "trial").Send("spare").Expect("quest.completed", data{"outcome": "spared"})
	s.Expect("quest.accepted", data{"quest": "gratitude"})
	assert.Equal(t, "spared", journal(s).Quests[0].Outcome)
	abandon(s, "gratitude").Send("online").ExpectNothing()

	refused(take(s.As("player.2"), "trial").Send("hang").Expect("quest.completed"), "gratitude", "locked")
}

func TestResultsCanBeRead(t *testing.T) {
	s := play(t, trial,
		quest.New("hunt", kill).When(func(c nodes.Context) bool { return quest.StatusOf(c, "trial") == quest.Failed }),
		quest.New("wake", kill).When(func(c nodes.Context) bool { return quest.OutcomeOf(c, "trial") == "hanged" }))
	assert.Equal(t, []string{"trial", "hunt"}, journal(failed(take(s, "trial").Send("flee"), "escaped")).Available)
	assert.Equal(t, []string{"wake"}, journal(take(s, "trial").Send("hang")).Available)
}

func TestAnInstantAutoQuestRepeatsOnceAnEvent(t *testing.T) {
	s := play(t, quest.New("a", pay).Auto().Repeatable())
	assert.Len(t, s.SendN(2, "ping").Commands(), 6)
}

func TestAFaultFailsTheQuest(t *testing.T) {
	s := play(t, quest.New("a", nodes.Exec("boom", func(nodes.Context) error { return errors.New("boom") })), nodes.Tree("plain", kill))
	failed(s.Send("quest.accept", data{"quest": "a"}).ExpectFault("boom").Expect("quest.accepted"), "fault")
	s.Start("plain").ExpectFault("belongs in a quest")
}

func TestStepsBeforeAcceptance(t *testing.T) {
	release := func(c nodes.Context, _ nodes.Status) { c.Emit("release", nil) }
	s := play(t, quest.New("a",
		nodes.Race("claim", nodes.Await("free", "free"), nodes.Invert(nodes.Await("taken", "taken"))),
		nodes.Finally("hold", nodes.Sequence(quest.Accept("accept"), kill), release),
	).FailOn("offline"))
	s.Send("quest.accept", data{"quest": "a"}).ExpectNothing()
	assert.Empty(t, journal(s).Quests)
	s.Send("taken").Expect("quest.refused", data{"reason": "busy"})
	assert.Equal(t, quest.Journal{Quests: []quest.Entry{}, Available: []string{"a"}}, journal(s))

	s.Send("quest.accept", data{"quest": "a"}).Send("free").Expect("quest.accepted")
	failed(s.Send("offline").Expect("release"), "offline").ExpectNothing()
}

func TestPlayTimeBesideTheWallClock(t *testing.T) {
	s := play(t, quest.New("play", kill).WithinPlay(10*time.Minute), quest.New("wall", kill).Within(10*time.Minute))
	take(take(s.Send("online"), "play"), "wall").Advance(4 * time.Minute).Send("offline").Advance(24 * time.Hour)
	s.Expect("quest.failed", data{"quest": "wall", "reason": "timeout"})
	s.Send("online").Advance(6*time.Minute - time.Second).ExpectNothing()
	s.Advance(time.Second).Expect("quest.failed", data{"quest": "play", "reason": "timeout"})
}

func TestPatchesKeepProgress(t *testing.T) {
	s := take(play(t, quest.New("a", quest.Count("n", "kill", 10))), "a").SendN(9, "kill")
	for target, want := range map[int]int{8: 8, 20: 10} {
		patched := quest.New("a", quest.Count("first", "x", 1), quest.Count("n", "kill", target)).Within(time.Hour).FailOn("died")
		after := invokertest.New(t, list{patched}, invokertest.From(s.Snapshot()))
		after.Send("kill").Expect("quest.progress", data{"objective": "n", "count": want, "target": target})
	}
}

func TestBystandersAreNotSaved(t *testing.T) {
	inv, err := invoker.New(list{trial, gratitude, quest.New("daily", kill).Resets(noon)}, invoker.Config{})
	require.NoError(t, err)
	written := func(name string, body events.Body) int {
		require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: body}))
		return len(slices.DeleteFunc(inv.Flush().Changes, func(c record.Change) bool { return c.Key == record.WorldKey }))
	}
	assert.Zero(t, written("ping", ""))
	assert.NotZero(t, written("quest.accept", `{"quest":"daily"}`))
}

func TestRegistrationNamesEachFlaw(t *testing.T) {
	a := quest.New("a", kill)
	for want, definitions := range map[string]list{
		"cycle: a after b after a": {a.AfterNamed("b"), quest.New("b", kill).After(a)},
		"is not registered":        {a.AfterNamed("b")},
		`no outcome "fled"`:        {trial, a.After(trial, "fled")},
		"is for a player":          {trial, a.After(trial).For("party")},
		"no Party":                 {quest.New("a", pay.ToMembers())},
		"before its Accept":        {quest.New("a", kill, quest.Accept("accept"))},
		"automatically":            {quest.New("a", quest.Accept("accept")).Auto()},
		"both repeatable":          {a.Repeatable().Resets(noon)},
		"Mars/Olympus":             {a.Resets(quest.Daily("05:00", "Mars/Olympus"))},
		"such as 05:00":            {a.Resets(quest.Daily("25:00", "UTC"))},
		"empty period":             {a.Resets(quest.Period{})},
		"time limit":               {a.Within(0)},
		"target 0":                 {quest.New("a", quest.Count("n", "kill", 0))},
		"each with an id":          {quest.New("a", quest.Pick("p", nodes.Sequence(kill)))},
		`"kill" twice`:             {quest.New("a", kill, nodes.Subtree("s", nodes.Tree("t", kill), nil))},
		"JSON escapes":             {quest.New(`a"`, kill)},
		"single limit":             {quest.Limit(0)},
		"MaxSize":                  {quest.Party{Kind: "party"}},
	} {
		_, err := invoker.New(definitions, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckPlaysQuests(t *testing.T) {
	report, err := explore.Run(list{trial, gratitude, quest.New("held", kill, pay.Pending()).After(gratitude)}, explore.Config{})
	require.NoError(t, err)
	assert.Empty(t, report.Findings)

	never := nodes.WaitUntil("never", func(nodes.Context) bool { return false })
	report, err = explore.Run(list{quest.New("stuck", kill, never)}, explore.Config{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, explore.SoftLock, report.Findings[0].Kind)
}

func BenchmarkProgress(b *testing.B) {
	inv, err := invoker.New(list{quest.New("a", quest.Count("n", "kill", math.MaxInt32).By("amount")), quest.New("daily", kill).Resets(noon)}, invoker.Config{})
	require.NoError(b, err)
	require.NoError(b, inv.HandleEvent(events.Event{Owner: "player.1", Name: "quest.accept", Data: `{"quest":"a"}`}))
	for _, name := range []string{"unheard", "kill"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := inv.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: `{"creature":"rat"}`}); err != nil {
					b.Fatal(err)
				}
				inv.Commands()
			}
		})
	}
}
