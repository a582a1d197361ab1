package declared_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
)

var (
	give   = nodes.DeclareCommand[Drop]("item.give", "")
	reward = nodes.DeclareCommand[Drop](events.RewardGrant, "")
	gold   = nodes.StateVar("gold", 0)
	toMain = nodes.To(events.MainWorld)
)

// custom is a studio's own node.
type custom struct{ spec nodes.Spec }

func (c custom) Spec() nodes.Spec {
	c.spec.Kind, c.spec.ID = "custom", "n"
	return c.spec
}
func (custom) Init(nodes.Frame) nodes.Status                      { return nodes.Running }
func (custom) HandleEvent(nodes.Frame, events.Event) nodes.Status { return nodes.Success }

func TestRegistrationRefusesWhatSpecsShow(t *testing.T) {
	goal := quest.Goal{Name: "g", Host: events.MainWorld, Target: 5, By: "amonut"}
	for _, c := range []struct {
		node nodes.Node
		want string
	}{
		{nodes.Await("n", "kil"), `the event "kil" is not declared: did you mean "kill"?`},
		{nodes.Await("n", "kill", nodes.Where("creatur", "wolf")), `event kill: field "creatur" is not declared: did you mean "creature"?`},
		{nodes.Await("n", "kill", nodes.Where("amount", "3"), nodes.Broadcast()), `event kill: field "amount": want an integer, got "3"`},
		{nodes.Await("n", "kill", nodes.Where("creature", nil)), `event kill: field "creature": want a string, got null`},
		{quest.Count("n", "kill", 2).By("amuont"), `event kill: field "amuont" is not declared: did you mean "amount"?`},
		{quest.Count("n", "kill", 2).By("creature"), `event kill: field "creature" is a string, and the node needs an integer`},
		{quest.Distinct("n", "kill", "loot", 2), `event kill: field "loot" is a list, and the node needs a string or an integer`},
		{goal.Contribute("n", "kill"), `event kill: field "amonut" is not declared: did you mean "amount"?`},
		{nodes.Emit("n", "item.giv", nil), `the command "item.giv" is not declared: did you mean "item.give"?`},
		{nodes.Emit("n", "weather", nil), `the command "weather" is not declared`},
		{nodes.Emit("n", "item.give", events.Data{"gold": gold}), `command item.give: field "gold" is not declared: want one of item, count`},
		{nodes.Request("n", "item.give", events.Data{"item": 1}, time.Second), `command item.give: field "item": want a string, got 1`},
		{quest.Reward("n", events.Data{"Item": "a"}), `command reward.grant: field "Item" is not declared: did you mean "item"?`},
		{
			nodes.Send("n", toMain, "kill", events.Data{"loot": []events.Data{{"iten": "a"}}}),
			`event kill: field "loot[0].iten" is not declared: did you mean "item"?`,
		},
		{nodes.Raise("n", "kill", events.Data{"amout": gold}), `event kill: field "amout" is not declared: did you mean "amount"?`},
		{dialog.Reward("n", "gift", events.Data{"item": 1}), `command reward.grant: field "item": want a string, got 1`},
		{nodes.Send("n", toMain, "kil", nil), `no node listens for what it sends, and the event "kil" is not declared: did you mean "kill"?`},
		{custom{nodes.Spec{Commands: []nodes.Hint{{Name: "item.gave"}}}}, `the command "item.gave" is not declared: did you mean "item.give"?`},
		{
			custom{nodes.Spec{Events: []nodes.Subscription{{Name: "kill", Reads: []nodes.FieldRead{{Field: "zon"}}}}}},
			`event kill: field "zon" is not declared: did you mean "zone"?`,
		},
	} {
		content := quest.New("q", c.node)
		_, err := invoker.New([]nodes.Definition{content, kill, give, reward}, invoker.Config{})
		require.Error(t, err, c.want)
		assert.Regexp(t, `^\S+content_test.go:\d+: q/\S*n: \Q`+c.want+`\E$`, err.Error())
		_, err = invoker.New([]nodes.Definition{content}, invoker.Config{})
		assert.NoError(t, err, "with no declarations")
	}
}

// faults returns the messages with which check would fail.
func faults(t *testing.T, definitions ...nodes.Definition) (messages []string) {
	report, err := explore.Run(definitions, explore.Config{})
	require.NoError(t, err)
	for _, f := range report.Findings {
		if f.Proven() {
			assert.NotZero(t, f.Line, f.Message)
			messages = append(messages, f.Path+": "+f.Message)
		}
	}
	return messages
}

func lambda(id string, do func(nodes.Context)) nodes.Node {
	return nodes.Exec(id, func(c nodes.Context) error { do(c); return nil })
}

func TestOnlyWhatIsDeclaredAtAllIsChecked(t *testing.T) {
	listens, sends := nodes.Tree("t", nodes.Await("n", "kil")), nodes.Tree("t", nodes.Emit("n", "item.giv", nil))
	assert.Empty(t, faults(t, listens, give))
	assert.Empty(t, faults(t, sends, kill))
}

func TestAMisspeltEventIsListedWithOtherFaults(t *testing.T) {
	content := quest.New("q", nodes.Emit("n", "item.giv", nil)).FailOn("kil")
	_, err := invoker.New([]nodes.Definition{content, kill, give}, invoker.Config{})
	assert.ErrorContains(t, err, `the command "item.giv"`)
	assert.ErrorContains(t, err, `the event "kil" is not declared: did you mean "kill"?`)
}

func TestBuiltInAndSentEventsNeedNoDeclaration(t *testing.T) {
	assert.Empty(t, faults(t, kill, give,
		nodes.Tree("sender", nodes.Send("n", toMain, "sent", nil), nodes.Emit("pay", events.RewardGrant, events.Data{"gold": 1})),
		nodes.Tree("raiser", nodes.Raise("n", "skill", nil)),
		nodes.Tree("listener", nodes.Await("a", "sent"), nodes.Await("b", "skill"), nodes.Await("c", events.Online)),
	))
}

func TestPlayFindsWhatLambdasSend(t *testing.T) {
	for want, node := range map[string]nodes.Node{
		`the command "item.giv" is not declared: did you mean "item.give"?`: lambda("n", func(c nodes.Context) { c.Emit("item.giv", nil) }),
		`event kill: field "creature" is missing`:                           lambda("n", func(c nodes.Context) { c.Raise("kill", nil) }),
		`command item.give: field "item" is missing`:                        nodes.Emit("n", "item.give", nil),
		`command item.give: field "item": want a string, got 0`:             nodes.Emit("n", "item.give", events.Data{"item": nodes.TreeVar("v", 0)}),
	} {
		assert.Equal(t, []string{"t/n: " + want}, faults(t, kill, give, nodes.Tree("t", node)))
	}
}

func TestTheExplorerSendsRequiredFields(t *testing.T) {
	locked := nodes.Tree("t", nodes.Await("n", "kill", nodes.Where("amount", 2)), nodes.WaitUntil("door", nodes.TreeVar("key", false).Get))
	report, err := explore.Run([]nodes.Definition{kill, locked}, explore.Config{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, "t/door", report.Findings[0].Path)
	assert.Equal(t, events.Body(`{"amount":2,"creature":""}`), report.Findings[0].Steps[1].Data)
}

// This fails when an extension sends a command that its Hooks do not name.
func TestTheSampleGameNeedsOnlyItsOwnNamesDeclared(t *testing.T) {
	all := definitions.All()
	for _, name := range []string{"talk", "kill", "search", "dialogClosed", "minigameComplete", "credits", "cut", "store", "recall", "festival.opened"} {
		all = append(all, nodes.DeclareEvent[map[string]any](name, ""))
	}
	for _, name := range []string{"dialog.show", "minigame.start", "feature.unlock", "fuse.lit", "fuse.cut", "fuse.exploded", "keepsake.value", "gold.take"} {
		all = append(all, nodes.DeclareCommand[map[string]any](name, ""))
	}
	assert.Empty(t, faults(t, all...))
}

func TestAMistypedEventChangesNothing(t *testing.T) {
	hunt := nodes.Tree("hunt", nodes.Any("either", nodes.Await("own", "kill"), nodes.Await("all", "kill", nodes.Broadcast())))
	story := invokertest.New(t, []nodes.Definition{kill, hunt}).Start("hunt")
	story.Send("kill", events.Data{"creature": 7}).ExpectRejected(`field "creature": want a string, got 7`)
	story.Broadcast("kill").ExpectRejected(`field "creature" is missing`)
	story.Send("unheard.of").ExpectNothing()
	story.Send("kill", events.Data{"creature": "wolf", "weapon": "bow"}).ExpectFinished("hunt", nodes.Success)
}

func TestAZoneKeepsItsOwnEventOfADeclaredName(t *testing.T) {
	died := nodes.DeclareEvent[struct{ Cause string }](npcai.Died, "")
	story := invokertest.New(t, []nodes.Definition{died, npcai.Settings{}})
	story.Send(npcai.Died).ExpectRejected(`field "Cause" is missing`)
	story.As("zone.town").Send(npcai.Died, events.Data{"entity": "wolf"}).ExpectNothing()
}

func TestTheExplorerMakesUpOnlyWhatIsDeclared(t *testing.T) {
	visit := nodes.DeclareEvent[struct{ Room, Steps uint8 }]("visit", "")
	for _, objective := range []nodes.Node{quest.Distinct("n", "visit", "Room", 3), quest.Count("n", "visit", 600).By("Steps")} {
		game := []nodes.Definition{visit, quest.New("q", objective, nodes.WaitUntil("door", nodes.TreeVar("key", false).Get))}
		report, err := explore.Run(game, explore.Config{})
		require.NoError(t, err)
		require.Len(t, report.Findings, 1)
		story := invokertest.New(t, game)
		for _, step := range report.Findings[0].Steps {
			for range step.Times {
				story.Deliver(events.Event{Owner: invokertest.Player, Name: step.Event, Data: step.Data}).Commands()
			}
		}
		assert.Equal(t, []string{"quest", "door"}, story.Active("q"), report.Findings[0].Steps)
	}
}

func TestASampleMustFitItsDeclaration(t *testing.T) {
	sample := explore.Sample("t", explore.Event("kill", events.Data{"amount": "3"}), explore.Given("kill", events.Data{"creatur": "wolf"}))
	_, err := explore.Run([]nodes.Definition{kill, nodes.Tree("t", nodes.Await("n", "kill")), sample}, explore.Config{})
	assert.ErrorContains(t, err, `sample for "t": event kill: field "amount": want an integer, got "3"`)
	assert.ErrorContains(t, err, `field "creatur" is not declared: did you mean "creature"?`)
}
