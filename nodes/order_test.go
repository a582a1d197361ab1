package nodes_test

import (
	"testing"
	"time"

	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func TestAGuardMadeFalseByAnEventKeepsItsChildFromHearingIt(t *testing.T) {
	s := invokertest.New(t, []nodes.Definition{
		nodes.Tree("killer", nodes.Await("blow", "a"), do("kill", func(c nodes.Context) { level.Set(c, 1) })),
		nodes.Tree("victim", nodes.Guard("alive", is(0), nodes.Sequence(nodes.Await("hear", "a"), nodes.Emit("pay", "pay", nil)))),
	})
	s.Start("killer").Start("victim").Send("a")
	s.ExpectFinished("killer", nodes.Success).ExpectFinished("victim", nodes.Failure).ExpectNothing()
}

func TestACooldownRestsDuringAnOutage(t *testing.T) {
	round := nodes.Sequence(nodes.Wait("hour", time.Hour), nodes.Cooldown("rest", 30*time.Minute, nodes.Emit("pay", "pay", nil)))
	s := invokertest.New(t, []nodes.Definition{nodes.Tree("t", nodes.Repeat("thrice", 3, round))})
	s.Start("t").Outage(4*time.Hour).Expect("pay").Expect("pay").Expect("pay").ExpectFinished("t", nodes.Success)
}

func TestAJumpOutOfAStartingRaceIsNotLostToALaterBranch(t *testing.T) {
	s := invokertest.New(t, []nodes.Definition{nodes.Tree("t",
		nodes.Race("race", nodes.Goto("end"), nodes.Emit("later", "later", nil)),
		nodes.Emit("mid", "mid", nil),
		nodes.Emit("end", "end", nil),
	)})
	s.Start("t").Expect("end").ExpectFinished("t", nodes.Success)
}
