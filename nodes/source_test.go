package nodes_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
)

// placed is a value with the "file:line" at which the test made it.
type placed[T any] struct {
	value T
	place string
}

func here[T any](value T) placed[T] {
	_, file, line, _ := runtime.Caller(1)
	return placed[T]{value, fmt.Sprintf("%s:%d", file, line)}
}

func TestEveryNodeKnowsTheLineThatMadeIt(t *testing.T) {
	a, yes, goal, speaker := on("a"), is(0), quest.Goal{}, dialog.Speaker{}
	at := here[nodes.Node]
	for _, n := range []placed[nodes.Node]{
		at(nodes.Await("x", "a")),
		at(nodes.Fail("x")),
		at(nodes.Cooldown("x", time.Second, a)),
		at(nodes.Emit("x", "a", nil)),
		at(nodes.Exec("x", nil)),
		at(nodes.Finally("x", a, nil)),
		at(nodes.Goto("x")),
		at(nodes.Named("x", a)),
		at(nodes.Guard("x", yes, a)),
		at(nodes.If(yes, a)),
		at(nodes.IfElse(yes, a, a)),
		at(nodes.Invert(a)),
		at(nodes.Race("x", a)),
		at(nodes.Poll("x", time.Second, nil)),
		at(nodes.Ticker("x", time.Second, yes)),
		at(nodes.RandomSelector("x")),
		at(nodes.Repeat("x", 1, a)),
		at(nodes.Forever("x", a)),
		at(nodes.UntilSuccess("x", a)),
		at(nodes.UntilFail("x", a)),
		at(nodes.Request("x", "a", nil, time.Second)),
		at(nodes.Send("x", nil, "a", nil)),
		at(nodes.Sequence(a)),
		at(nodes.Selector(a)),
		at(nodes.Subtree("x", nodes.Tree("t", a), nil)),
		at(nodes.Switch(level.Get)),
		at(nodes.Timeout("x", time.Second, a)),
		at(nodes.PlayTimeout("x", time.Second, a)),
		at(nodes.Wait("x", time.Second)),
		at(nodes.WaitFor("x", nil)),
		at(nodes.WaitUntil("x", yes)),
		at(quest.Accept("x")),
		at(quest.Outcome("x")),
		at(quest.Fail("x", "why")),
		at(quest.WithOptional("x", a)),
		at(quest.Pick("x", a)),
		at(quest.Count("x", "a", 1).By("n")),
		at(quest.Distinct("x", "a", "n", 1)),
		at(quest.Fact("x", yes)),
		at(quest.Reward("x", nil).Pending()),
		at(goal.Collect("x")),
		at(goal.Contribute("x", "a")),
		at(speaker.Says("x").Once()),
		at(speaker.Hub("x")),
		at(dialog.End("x")),
		at(dialog.StartQuest("x", "q", nil)),
		at(npcai.Claim("x", "mira", nil, a)),
		at(npcai.Walk("x", "mira", npcai.Vec{}, 1)),
		at(npcai.Ambush("x", "mira", "bandit")),
	} {
		file, line := n.value.Spec().Source.Position()
		assert.Equal(t, n.place, fmt.Sprintf("%s:%d", file, line))
	}
}

// nameless is a user's node that has no Source, and lacks the id that it needs.
type nameless struct{}

func (nameless) Spec() nodes.Spec              { return nodes.Spec{Kind: "nameless"} }
func (nameless) Init(nodes.Frame) nodes.Status { return nodes.Success }

func TestRegistrationErrorsGiveTheNearestLine(t *testing.T) {
	refusal := func(d nodes.Definition) error {
		_, err := invoker.New([]nodes.Definition{d}, invoker.Config{})
		return err
	}
	bad := here(nodes.Wait("x", -time.Second))
	assert.ErrorContains(t, refusal(quest.New("t", bad.value)), bad.place+": t/quest/sequence[0]/x: ")
	around := here(nodes.Named("x", nameless{}))
	assert.ErrorContains(t, refusal(nodes.Tree("t", around.value)), around.place+": t/x/nameless[0]: ")

	twice := here(quest.New("t", on("a")).Within(0).When(nil))
	assert.ErrorContains(t, refusal(twice.value), "\n"+twice.place+": t/quest: has a nil test")

	at := here[nodes.Definition]
	for _, d := range []placed[nodes.Definition]{
		at(nodes.Tree("t", nameless{})),
		at(nodes.Tree("t")),
		at(nodes.Tree("t", on("a")).After(nodes.Tree("absent"))),
		at(quest.New("t", nameless{})),
		at(quest.New("t", on("a")).AfterNamed("absent")),
		at(dialog.New("t", nameless{})),
		at(dialog.New("t")),
	} {
		assert.ErrorContains(t, refusal(d.value), d.place+": t")
	}
}

func TestANodeFromAScriptIsReportedThereAndKeepsItsMethods(t *testing.T) {
	at := nodes.SourceAt("inn.yarn", 12, 5)
	_, err := invoker.New([]nodes.Definition{nodes.Tree("t", at.Locate(nodes.Exec("w", nil)))}, invoker.Config{})
	assert.ErrorContains(t, err, "inn.yarn:12:5: t/w: ")

	tree := nodes.Tree("t", at.Locate(at.Locate(nodes.Sequence(at.Locate(nodes.Await("bell", "bell"))))))
	invokertest.New(t, []nodes.Definition{tree}).Start("t").Send("bell").ExpectFinished("t", nodes.Success)
}
