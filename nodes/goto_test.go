package nodes_test

import (
	"testing"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

func TestGoto(t *testing.T) {
	// leave jumps on the event a, and goal ends on b.
	leave := probe("from", nodes.Sequence(on("a"), nodes.Goto("goal")))
	goal := probe("goal", task("b"))
	never := say("never")
	const (
		begin = "start: from.in | "
		cross = "a: from.interrupted goal.in | "
		end   = "b: goal.success success"
	)
	into := func(around nodes.Node) nodes.Node { return nodes.Sequence(leave, say("skipped"), around) }
	outOf := func(around nodes.Node) nodes.Node { return nodes.Sequence(around, say("skipped"), goal) }
	unlock := do("unlock", func(c nodes.Context) { level.Set(c, 1); c.Emit("unlocked", nil) })
	run(t, []row{
		{"forward", probe("both", nodes.Sequence(probe("left", leave), never, probe("right", goal), say("next"))), plays{
			"start: both.in left.in from.in | a: from.interrupted left.interrupted right.in goal.in | b: goal.success right.success next both.success success",
			"start: both.in left.in from.in | a: from.interrupted left.interrupted right.in goal.in | b.no: goal.failure right.failure both.failure failure",
		}},
		{"backward", nodes.Sequence(say("once"), goal, leave), plays{
			"start: once goal.in | b: goal.success from.in | " + cross + "b: goal.success from.in",
		}},
		{"to a node around it", probe("goal", leave), plays{
			"start: goal.in from.in | a: from.interrupted goal.interrupted goal.in from.in",
		}},
		{"to a node that ends at once", nodes.Sequence(leave, never, say("goal"), say("next")), plays{begin + "a: from.interrupted goal next success"}},

		{"into if", into(nodes.If(is(9), goal)), plays{begin + cross + end}},
		{"into else", into(nodes.IfElse(is(0), never, goal)), plays{begin + cross + end}},
		{"from then to else", nodes.IfElse(is(0), leave, goal), plays{begin + cross + end}},
		{"into switch", into(nodes.Switch(level.Get, nodes.Case(0, never), nodes.Case(1, goal))), plays{begin + cross + end}},
		{"from case to case", nodes.Switch(level.Get, nodes.Case(0, leave), nodes.Case(1, goal)), plays{begin + cross + end}},
		{"into selector", into(nodes.Selector(never, goal, say("next"))), plays{begin + cross + "b.no: goal.failure next success"}},
		{"into random", into(nodes.RandomSelector("x", nodes.Option("other", 1e9, say("other")), nodes.Option("goal", 1e-9, goal))), plays{
			begin + cross + end, begin + cross + "b.no: goal.failure other success",
		}},
		{"from option to option", nodes.RandomSelector("x", nodes.Option("from", 1e9, nodes.Guard("g", is(0), leave)), nodes.Option("goal", 1e-9, goal)), plays{
			begin + cross + "level=1 | b.no: goal.failure failure",
		}},
		{"into invert", into(nodes.Invert(goal)), plays{begin + cross + "b: goal.success failure"}},
		{"into timeout", into(nodes.Timeout("x", time.Minute, goal)), plays{begin + "+1h | " + cross + "+59s | +1s: goal.interrupted failure"}},
		{"into repeat", into(nodes.Repeat("x", 2, nodes.Sequence(say("round"), goal))), plays{begin + cross + "b: goal.success round goal.in | " + end}},
		{"into guard", into(nodes.Guard("x", is(0), goal)), plays{begin + cross + end, begin + "level=1 | a: from.interrupted failure"}},
		{"refused on the way", into(nodes.UntilSuccess("x", nodes.Sequence(unlock, nodes.Guard("g", is(1), goal)))), plays{
			begin + "a: from.interrupted unlocked goal.in | " + end,
		}},
		{"into a branch", into(nodes.All("x", probe("beside", on("c")), nodes.Sequence(never, goal))), plays{
			begin + "a: from.interrupted beside.in goal.in | b: goal.success | c: beside.success success",
		}},

		{"out of if", outOf(nodes.If(is(0), leave)), plays{begin + cross + end}},
		{"out of switch", outOf(nodes.Switch(level.Get, nodes.Case(0, leave))), plays{begin + cross + end}},
		{"out of invert", outOf(nodes.Invert(leave)), plays{begin + cross + end}},
		{"out of forever", outOf(nodes.Forever("x", leave)), plays{begin + cross + end}},
		{"out of timeout", outOf(nodes.Timeout("x", time.Minute, leave)), plays{begin + cross + "+1h | " + end}},
		{"out of guard", outOf(nodes.Guard("x", is(0), leave)), plays{begin + cross + "level=1 | " + end}},
		{"out of a branch", outOf(nodes.All("x", leave, probe("beside", nodes.Request("r", "ask", nil, time.Hour)))), plays{
			"start: from.in beside.in ask | a: request.cancelled beside.interrupted from.interrupted goal.in | " + end,
		}},
		{"inside a branch", nodes.All("x", nodes.Sequence(leave, never, goal), probe("beside", on("c"))), plays{
			"start: from.in beside.in | " + cross + "c: beside.success | " + end,
		}},
		{"inside a timeout", nodes.Timeout("x", time.Minute, nodes.Sequence(leave, goal)), plays{begin + "+59s | " + cross + "+1s: goal.interrupted failure"}},
		{"two at once", nodes.Sequence(nodes.All("x", nodes.Goto("goal"), nodes.Goto("never")), never, goal), plays{"start: goal.in | " + end}},
	})
}
