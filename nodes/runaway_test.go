package nodes_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func TestRunawayIsStoppedAndNamedWhileOthersRun(t *testing.T) {
	const bob events.Owner = "player.bob"
	partner := func(c nodes.Context) events.Owner {
		return map[events.Owner]events.Owner{ann: bob, bob: ann}[c.Owner()]
	}
	instant := nodes.Condition("instant", is(0))
	answer := nodes.Forever("x", nodes.Sequence(nodes.Send("answer", partner, "ping", nil), on("ping")))
	for name, c := range map[string]struct {
		node nodes.Node
		want string
	}{
		"forever":       {nodes.Forever("x", instant), `^t/x\b.*over the budget`},
		"until fail":    {nodes.UntilFail("x", instant), `^t/x\b.*over the budget`},
		"until success": {nodes.UntilSuccess("x", nodes.Fail("instant")), `^t/x\b.*over the budget`},
		"jump cycle":    {nodes.Named("x", nodes.Sequence(instant, nodes.Goto("instant"))), `^t/x\b.*over the budget`},
		"two owners":    {answer, `^t/x/sequence\[0\]/answer: send ping: 64 messages`},
	} {
		t.Run(name, func(t *testing.T) {
			defs := []nodes.Definition{nodes.Tree("t", c.node), nodes.Tree("other", on("a")), nodes.Tree("echo", answer)}
			p := &player{Story: invokertest.New(t, defs), t: t}
			p.As(bob).Start("echo")
			p.Start("other")
			assert.Equal(t, "fault", p.do("start"))
			assert.Regexp(t, c.want, p.fault)
			assert.Equal(t, "success", p.do("a"))
		})
	}
}

func TestRequestCausedDuringAnOutageGetsItsFullTime(t *testing.T) {
	ask := nodes.Request("x", "ask", nil, 30*time.Second)
	run(t, []row{{"by a timer", nodes.Sequence(nodes.Wait("w", time.Second), ask), plays{
		"start | +5m: ask | +29s | accept: success", "start | +5m: ask | +29s | +1s: request.cancelled failure",
	}}})
}
