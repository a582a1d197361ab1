package nodes_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

func TestLeaves(t *testing.T) {
	asLevel := func(c nodes.Context) nodes.Status { return nodes.Status(level.Get(c)) }
	tell := func(c nodes.Context, ok bool, data events.Value) {
		c.Emit(data.Get("word").Text()+"."+strconv.FormatBool(ok), nil)
	}
	run(t, []row{
		{"exec", do("x", func(c nodes.Context) { c.Emit("ran", nil) }), plays{"start: ran success"}},
		{"exec error", nodes.Selector(nodes.Exec("x", func(nodes.Context) error { return errors.New("no") }), say("never")), plays{"start: fault"}},
		{"emit", say("hi"), plays{"start: hi success"}},
		{"condition", nodes.Condition("x", is(1)), plays{"level=1 | start: success", "start: failure"}},
		{"fail", nodes.Fail("x"), plays{"start: failure"}},
		{"await", on("a"), plays{"a | start | b | a: success"}},
		{"await times", nodes.Await("x", "a", nodes.Times(3)), plays{"start | a | a | a: success"}},
		{"await when", nodes.Await("x", "a", nodes.When(func(c nodes.Context, _ events.Event) bool { return is(1)(c) })), plays{
			"start | a | level=1 | a: success",
		}},
		{"wait", nodes.Wait("x", time.Minute), plays{"start | +59s | +1s: success"}},
		{"wait nothing", nodes.Wait("x", 0), plays{"start: success"}},
		{"wait for", nodes.WaitFor("x", func(c nodes.Context) time.Duration { return time.Duration(level.Get(c)) * time.Second }), plays{
			"level=5 | start | level=1 | +4s | +1s: success", "level=-1 | start: fault",
		}},
		{"wait until", nodes.WaitUntil("x", is(2)), plays{"start | level=1 | +1h | level=2: success", "level=2 | start: success"}},
		{"ticker", nodes.Ticker("x", time.Minute, is(1)), plays{"start | +1m | level=1 | +59s | +1s: success", "level=1 | start: success"}},
		{"poll", nodes.Poll("x", time.Minute, asLevel), plays{
			"start | +1m | level=1 | +1m: success", "start | level=2 | +59s | +1s: failure",
			"level=2 | start: failure", "start | level=3 | +1m: fault",
		}},
		{"request", nodes.Request("x", "ask", nil, time.Minute, tell), plays{
			"start: ask | +59s | accept: said.true success | accept",
			"start: ask | refuse: said.false failure | +1h",
			"start: ask | +59s | +1s: request.cancelled failure | accept",
		}},
		{"late reply", nodes.Sequence(nodes.Race("r", nodes.Request("x", "ask", nil, time.Minute, tell), on("a")), on("b")), plays{
			"start: ask | a: request.cancelled | accept | +1h | b: success",
		}},
		{"send", nodes.Sequence(nodes.Send("x", nodes.To(ann), "a", events.Data{"level": level}), nodes.Await("y", "a", nodes.Where("level", 4))), plays{
			"level=4 | start: success", "level=3 | start | a",
		}},
		{"send to nobody", nodes.Send("x", nodes.To("nobody"), "a", nil), plays{"start: fault"}},
	})
}

func TestAwaitDoesNotCountWhatItsHandlerRefuses(t *testing.T) {
	refuseTwo := nodes.Handle(func(c nodes.Context, _ events.Event) error {
		if level.Get(c) == 2 {
			return errors.New("not now")
		}
		return nil
	})
	p := newPlayer(t, nodes.Await("x", "a", refuseTwo, nodes.Times(2)))
	p.play([]string{"start", "a", "level=2"})
	p.Send("a").ExpectRejected("t/x: not now")
	p.play([]string{"level=0", "a: success"})
}

func TestChoices(t *testing.T) {
	run(t, []row{
		{"sequence", nodes.Sequence(task("a"), task("b")), plays{
			"start | b | a | b: success", "start | a.no: failure", "start | a | b.no: failure",
		}},
		{"selector", nodes.Selector(task("a"), task("b")), plays{
			"start | b | a: success", "start | a.no | b: success", "start | a.no | b.no: failure",
		}},
		{"if", nodes.If(is(0), task("a")), plays{"start | level=1 | a: success", "start | a.no: failure", "level=1 | start: success"}},
		{"if else", nodes.IfElse(is(0), task("a"), task("b")), plays{
			"start | level=1 | b | a: success", "level=1 | start | level=0 | a | b: success", "level=1 | start | b.no: failure",
		}},
		{"switch", nodes.Switch(level.Get, nodes.Default[int](task("c")), nodes.Case(0, task("a")), nodes.Case(1, task("b"))), plays{
			"start | level=1 | b | c | a: success", "level=1 | start | b.no: failure", "level=9 | start | a | c: success",
		}},
		{"switch with no default", nodes.Switch(level.Get, nodes.Case(1, task("a"))), plays{"start: failure"}},
		{"random", nodes.RandomSelector("x", nodes.Option("rare", 1e-9, task("b")), nodes.Option("usual", 1e9, task("a"))), plays{
			"start | b | a: success", "start | a.no | a | b: success", "start | a.no | b.no: failure",
		}},
	})
}

func TestParallels(t *testing.T) {
	abc := []nodes.Node{task("a"), task("b"), task("c")}
	run(t, []row{
		{"race", nodes.Race("x", abc...), plays{"start | b: success", "start | c.no: failure"}},
		{"any", nodes.Any("x", abc...), plays{"start | a.no | c.no | b: success", "start | a.no | c.no | b.no: failure"}},
		{"all", nodes.All("x", abc...), plays{"start | c | c | a | b: success", "start | a | b.no: failure"}},
		{"at least", nodes.AtLeast("x", 2, abc...), plays{"start | a | b.no | c: success", "start | a.no | c.no: failure"}},
		{"exhaust", nodes.Exhaust("x", abc...), plays{"start | a | b | c: success", "start | a.no | b | c: failure"}},
		{"settled while starting", nodes.Any("x", probe("p", on("a")), say("won"), say("never")), plays{"start: p.in won p.interrupted success"}},
		{"one event for two branches", nodes.Race("x", probe("p", on("a")), probe("q", nodes.Await("too", "a"))), plays{
			"start: p.in q.in | a: p.success q.interrupted success | a",
		}},
	})
}

func TestLoops(t *testing.T) {
	beat := nodes.Sequence(nodes.Wait("w", time.Minute), say("beat"))
	run(t, []row{
		{"repeat", nodes.Repeat("x", 3, task("a")), plays{"start | a | a | a: success | start | a | a | a: success", "start | a | a.no: failure"}},
		{"repeat at once", nodes.Repeat("x", 2, say("hi")), plays{"start: hi hi success"}},
		{"forever", nodes.Forever("x", task("a")), plays{"start | a | a | a | a.no: failure"}},
		{"until success", nodes.UntilSuccess("x", task("a")), plays{"start | a.no | a.no | a: success"}},
		{"until fail", nodes.UntilFail("x", task("a")), plays{"start | a | a | a.no: success"}},

		{"repeat makes up for an outage", nodes.Repeat("x", 4, beat), plays{"start | +3m30s: beat beat beat | +29s | +1s: beat success"}},
		{"forever does not", nodes.Forever("x", beat), plays{"start | +1h: beat | +59s | +1s: beat"}},
		{"nor until fail", nodes.UntilFail("x", beat), plays{"start | +1h: beat | +59s | +1s: beat"}},
		{"nor until success", nodes.UntilSuccess("x", nodes.Invert(beat)), plays{"start | +1h: beat | +59s | +1s: beat"}},
		{"nor a jump back", nodes.Sequence(beat, nodes.Goto("w")), plays{"start | +1h: beat | +59s | +1s: beat"}},
		{"a jump forward keeps time", nodes.Sequence(nodes.Wait("first", time.Minute), nodes.Goto("w"), beat), plays{"start | +2m: beat success"}},
	})
}

func TestWrappers(t *testing.T) {
	tell := func(c nodes.Context, why nodes.Status) { c.Emit("end."+why.String(), nil) }
	raise := do("raise", func(c nodes.Context) { level.Set(c, 1); c.Raise("a", nil) })
	run(t, []row{
		{"invert", nodes.Invert(task("a")), plays{"start | a: failure", "start | a.no: success"}},
		{"named", nodes.Named("x", task("a")), plays{"start | a: success", "start | a.no: failure"}},
		{"timeout", nodes.Timeout("x", time.Minute, probe("p", task("a"))), plays{
			"start: p.in | +59s | a: p.success success | +1h", "start: p.in | a.no: p.failure failure",
			"start: p.in | +59s | +1s: p.interrupted failure",
		}},
		{"play timeout", nodes.PlayTimeout("x", time.Minute, task("a")), plays{
			"start | +1h | a: success",
			"start | " + events.Online + " | +30s | " + events.Offline + " | +1h | " + events.Online + " | +29s | +1s: failure",
		}},
		{"cooldown", nodes.Cooldown("x", time.Minute, task("a")), plays{
			"start | +1h | a: success | +59s | start: failure | +1s | start | a: success",
			"start | a.no: failure | start | stop: interrupted | start | a: success",
		}},
		{"guard", nodes.Guard("x", is(0), probe("p", task("a"))), plays{
			"start: p.in | a: p.success success", "start: p.in | a.no: p.failure failure",
			"start: p.in | level=1: p.interrupted failure", "level=1 | start: failure",
		}},
		{"guard before the next event", nodes.Guard("x", is(0), nodes.Sequence(on("b"), raise, on("a"), say("never"))), plays{"start | b: failure"}},
		{"finally", nodes.Finally("x", task("a"), tell), plays{
			"start | a: end.success success", "start | a.no: end.failure failure", "start | stop: end.interrupted interrupted",
		}},
		{"finally after a fault", nodes.Finally("x", do("bad", func(nodes.Context) { panic("boom") }), tell), plays{"start: end.failure fault"}},
	})
}

func TestSubtree(t *testing.T) {
	prey, prize := nodes.TreeVar("prey", "nothing"), nodes.TreeVar("prize", "none")
	show := func(id string) nodes.Node {
		return do(id, func(c nodes.Context) { c.Emit(prey.Get(c)+"."+prize.GetOr(c, "unset"), nil) })
	}
	hunt := nodes.Tree("hunt", show("before"), do("keep", func(c nodes.Context) { prize.Set(c, "kept") }), task("a"),
		do("export", func(c nodes.Context) { prize.Export(c, prey.Get(c)) }), show("after")).Needs(prey)
	use := func(id string, what any) nodes.Node { return nodes.Subtree(id, hunt, events.Data{"prey": what}) }
	relay := nodes.Tree("relay", use("inner", prey), show("between"))
	give := do("give", func(c nodes.Context) { prize.Return(c, "hide") })
	skin := nodes.Tree("skin", give, on("a"), show("own"))
	caller := nodes.Tree("caller", nodes.Subtree("inner", skin, nil), show("got"), on("a"))
	skip := nodes.Tree("skip", nodes.Goto("a"), say("never"), on("a"))
	run(t, []row{
		{"twice in a row", nodes.Sequence(use("first", "wolf"), show("root"), use("second", "bear"), show("end")), plays{
			"start: wolf.unset | a: wolf.kept nothing.wolf bear.unset | a: bear.kept nothing.bear success",
			"start: wolf.unset | a.no: failure",
		}},
		{"twice at once", nodes.All("x", use("first", "wolf"), use("second", "bear")), plays{
			"start: wolf.unset bear.unset | a: wolf.kept bear.kept success",
		}},
		{"a new blackboard each time", nodes.Repeat("x", 2, use("only", "wolf")), plays{
			"start: wolf.unset | a: wolf.kept wolf.unset | a: wolf.kept success",
		}},
		{"export passes the subtrees between", nodes.Sequence(nodes.Subtree("outer", relay, events.Data{"prey": "elk"}), show("root")), plays{
			"start: elk.unset | a: elk.kept elk.unset nothing.elk success",
		}},
		{"return reaches the caller alone", nodes.Sequence(nodes.Subtree("outer", caller, nil), show("root")), plays{
			"start | a: nothing.unset nothing.hide | a: nothing.unset success",
		}},
		{"return reaches the root", nodes.Sequence(nodes.Subtree("only", skin, nil), show("root")), plays{
			"start | a: nothing.unset nothing.hide success",
		}},
		{"return outside a subtree", nodes.Sequence(give, show("root")), plays{"start: nothing.hide success"}},
		{"a jump stays in its own use", nodes.Sequence(nodes.Subtree("first", skip, nil), say("half"), nodes.Subtree("second", skip, nil), on("a")), plays{
			"start | a: half | a | a: success",
		}},
		{"computed param of another type", use("x", level), plays{"start: fault"}},
	})
}
