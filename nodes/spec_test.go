package nodes_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

func TestRegistrationNamesTheFaultAndItsPath(t *testing.T) {
	const (
		nilFunc = "t/x: has a nil function"
		empty   = "t/x: has no children"
		zero    = "t/x: has the duration 0s"
		noChild = "t/x: child 1 is nil"
	)
	a, b, yes := on("a"), on("b"), is(0)
	inner := nodes.Tree("inner", a)
	needy := inner.Needs(nodes.TreeVar("prey", ""))
	for _, c := range []struct {
		node nodes.Node
		want string
	}{
		{nodes.Exec("x", nil), nilFunc},
		{nodes.Condition("x", nil), nilFunc},
		{nodes.Fail(""), "t/condition[0]: needs an id"},
		{nodes.Emit("x", "a.*", nil), "is a wildcard"},
		{nodes.Emit("x", "a", events.Data{"n": math.NaN()}), "not a finite number"},
		{nodes.Emit("x", "a", events.Data{"n": []any{level}}), `variable "level" stands where it is not read`},
		{nodes.Emit("x", "a", events.Data{"n": (func(nodes.Context) any)(nil)}), nilFunc},
		{nodes.Send("x", nil, "a", nil), nilFunc},
		{nodes.Send("x", nodes.To(ann), "a.*", nil), "is a wildcard"},
		{nodes.Request("x", "a", nil, 0), zero},
		{nodes.Request("x", "a", nil, time.Second, nil), nilFunc},
		{nodes.Await("x", "a.*"), "is a wildcard"},
		{nodes.Await("x", "a", nodes.Times(0)), "t/x: counts 0 events"},
		{nodes.Await("x", "a", nodes.Handle(nil)), nilFunc},
		{nodes.Await("x", "a", nodes.When(nil)), nilFunc},
		{nodes.Await("x", "a", nodes.Where("n", math.NaN())), `t/x: filter on "n"`},
		{nodes.Wait("x", -time.Second), "t/x: has the negative duration -1s"},
		{nodes.WaitBetween("x", time.Minute, time.Second), "the range is backward"},
		{nodes.WaitFor("x", nil), nilFunc},
		{nodes.WaitUntil("x", nil), nilFunc},
		{nodes.Ticker("x", 0, yes), zero},
		{nodes.Ticker("x", time.Second, nil), nilFunc},
		{nodes.Poll("x", time.Second, nil), nilFunc},
		{nodes.Sequence(), "t/sequence[0]: has no children"},
		{nodes.Selector(a, a), `duplicate id "a"`},
		{nodes.If(nil, a), "t/if[0]: has a nil function"},
		{nodes.IfElse(yes, a, nil), "t/if[0]: child 2 is nil"},
		{nodes.Switch(nil, nodes.Case(1, a)), "t/switch[0]: has a nil function"},
		{nodes.Switch(level.Get), "t/switch[0]: has no children"},
		{nodes.Switch(level.Get, nodes.Case(1, a), nodes.Case(1, b)), "case 2 repeats case 1"},
		{nodes.Switch(level.Get, nodes.Default[int](a), nodes.Default[int](b)), "case 2 repeats case 1"},
		{nodes.RandomSelector("x", nodes.NoRepeats()), empty},
		{nodes.RandomSelector("x", nodes.Option("o", 0, a)), `t/x: option "o" has the weight 0`},
		{nodes.RandomSelector("x", nodes.Option("o", math.NaN(), a)), "has the weight NaN"},
		{nodes.RandomSelector("x", nodes.Option("o", 1, a), nodes.Option("o", 1, b)), `t/x: has two options named "o"`},
		{nodes.Race("x"), empty},
		{nodes.Any("x"), empty},
		{nodes.All("", a), "t/all[0]: needs an id"},
		{nodes.Exhaust("x"), empty},
		{nodes.AtLeast("x", 0, a), "t/x: needs 0 successes of 1 children"},
		{nodes.AtLeast("x", 3, a, b), "t/x: needs 3 successes of 2 children"},
		{nodes.Repeat("x", 0, a), "t/x: repeats 0 times"},
		{nodes.Forever("x", nil), noChild},
		{nodes.UntilSuccess("", a), "t/until_success[0]: needs an id"},
		{nodes.UntilFail("x", nil), noChild},
		{nodes.Invert(nil), "t/invert[0]: child 1 is nil"},
		{nodes.Timeout("x", 0, a), zero},
		{nodes.PlayTimeout("x", 0, a), zero},
		{nodes.Cooldown("x", 0, a), zero},
		{nodes.Guard("x", nil, a), nilFunc},
		{nodes.Finally("x", a, nil), nilFunc},
		{nodes.Named("x/y", a), `"/" is kept for subtrees`},
		{nodes.Goto("nowhere"), `t/goto[0]: jumps to "nowhere", which is no node`},
		{nodes.Goto(""), `jumps to "", which is no node`},
		{nodes.All("x", a, nodes.Goto("a")), `jumps to "a", in another branch of t/x`},
		{nodes.Sequence(nodes.Goto("x/a"), nodes.Subtree("x", inner, nil)), `jumps to "x/a", which is no node`},
		{nodes.Sequence(b, nodes.Subtree("x", nodes.Tree("out", nodes.Goto("b")), nil)), `jumps to "b", which is no node`},
		{nodes.Subtree("", inner, nil), "t/subtree[0]: needs an id"},
		{nodes.Subtree("x", needy, nil), `t/x: param "prey" is missing`},
		{nodes.Subtree("x", needy, events.Data{"prey": 1}), `t/x: param "prey": `},
	} {
		_, err := invoker.New([]nodes.Definition{nodes.Tree("t", c.node)}, invoker.Config{})
		assert.ErrorContains(t, err, c.want)
	}
}
