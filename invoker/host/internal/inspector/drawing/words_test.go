package drawing_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/tree"
)

var (
	gold   = nodes.StateVar[int64]("gold", 0)
	dead   = nodes.StateVar("dead", false)
	mood   = nodes.StateVar("mood", "calm")
	texts  = dialog.NewTexts("en", dialog.SourceText{Key: "d.l", Text: "Well?"}, dialog.SourceText{Key: "d.l.c", Text: "Yes."}, dialog.SourceText{Key: "d.l.c.poor", Text: "No money."})
	smith  = texts.Speaker("smith")
	goal   = quest.Goal{Name: "wall", Host: events.MainWorld, Target: 500, By: "stones"}
	pay    = events.Data{"gold": 5, "item": "sword"}
	step   = nodes.Wait("w", time.Second)
	rat    = nodes.Where("creature", "rat")
	reward = quest.Reward("r", pay)
)

func hasKey(nodes.Context) bool { return true }

// builtIn has what each constructor's node must say, with its parts joined by " | ".
var builtIn = []struct {
	node nodes.Node
	want string
}{
	{nodes.Await("n", "kill", rat, nodes.When(func(nodes.Context, events.Event) bool { return true }), nodes.Times(3)), "Wait for 3 × kill where creature is rat and its test passes"},
	{nodes.Await("n", "dawn", nodes.Broadcast()), "Wait for the broadcast dawn"},
	{nodes.Condition("n", hasKey), "Check that hasKey is true"},
	{nodes.Fail("n"), "Fail"},
	{nodes.Cooldown("n", 26*time.Hour, step), "At most once every 1 d 2 h | Fails until that has passed since the last success"},
	{nodes.Emit("n", "door.open", events.Data{"by": gold, "door": "north"}), "Tell the game door.open | by: the value of gold, door: north"},
	{nodes.Emit("n", events.RewardGrant, pay), "Reward | gold: 5, item: sword"},
	{nodes.Exec("n", func(nodes.Context) error { return nil }), "Run code"},
	{nodes.Finally("n", step, func(nodes.Context, nodes.Status) {}), "Clean up afterwards, however this ends"},
	{nodes.Goto("start"), "Go to start"},
	{nodes.Named("n", step), "Section"},
	{nodes.Guard("n", dead.Get, step), "Only while dead is true"},
	{nodes.If(nodes.Worded("the door is open", hasKey), step), "If the door is open"},
	{nodes.IfElse(hasKey, step, step), "If hasKey is true | Then | Otherwise"},
	{nodes.Invert(step), "Swap success and failure"},
	{nodes.Race("n", step), "Side by side: the first to end decides"},
	{nodes.Any("n", step), "Side by side: any one must succeed"},
	{nodes.All("n", step), "Side by side: all must succeed"},
	{nodes.AtLeast("n", 2, step, step, step), "Side by side: 2 of 3 must succeed"},
	{nodes.Exhaust("n", step), "Side by side: each runs to its end"},
	{nodes.Poll("n", time.Minute, func(nodes.Context) nodes.Status { return 0 }), "Check every 1 min until there is a result"},
	{nodes.Ticker("n", 1500*time.Millisecond, hasKey), "Wait until hasKey is true | Checks every 1.5 s"},
	{nodes.RandomSelector("n", nodes.Option("a", 3, step), nodes.Option("b", 1, step)), "Draw one at random, and another if it fails | a: 75% chance | b: 25% chance"},
	{nodes.Repeat("n", 4, step), "Repeat 4 ×"},
	{nodes.Forever("n", step), "Repeat for ever, unless it fails"},
	{nodes.UntilSuccess("n", step), "Repeat until it succeeds"},
	{nodes.UntilFail("n", step), "Repeat until it fails"},
	{nodes.Request("n", "gold.take", events.Data{"amount": 9}, time.Minute), "Ask the game for gold.take | amount: 9 | Fails if refused, or unanswered for 1 min"},
	{nodes.Send("n", nodes.To("guild.1"), "help", nil), "Send help to guild.1"},
	{nodes.Raise("n", "help", nil), "Raise the event help"},
	{nodes.Sequence(step), "In order"},
	{nodes.Selector(step), "Try each until one succeeds"},
	{nodes.Set("n", mood, "angry"), "Set mood to angry"},
	{nodes.Add("n", gold, -3), "Add -3 to gold"},
	{nodes.Subtree("n", nodes.Tree("errand", step), events.Data{"npc": "ann"}), "Run the steps of errand | npc: ann"},
	{nodes.Switch(mood.Get, nodes.Case("calm", step), nodes.Default[string](step)), "Choose by the value of mood | If it is calm | Otherwise"},
	{nodes.Timeout("n", 90*time.Second, step), "Within 1 min 30 s"},
	{nodes.PlayTimeout("n", time.Hour, step), "Within 1 h of play"},
	{nodes.WaitBetween("n", time.Second, time.Minute), "Wait 1 s to 1 min"},
	{nodes.WaitFor("n", func(nodes.Context) time.Duration { return 0 }), "Wait for what its code gives"},
	{nodes.WaitUntil("n", dead.Get), "Wait until dead is true"},
	{nodes.Explain(step, func(d *nodes.Description) { d.Title += " for the bell" }), "Wait 1 s for the bell"},

	{quest.Count("n", "kill", 5, rat).By("amount"), "Count 5 × kill where creature is rat | Each counts for its amount"},
	{quest.Distinct("n", "search", "crate", 3), "Count 3 × search | Each with a different crate"},
	{quest.Fact("n", dead.Get), "Done as soon as dead is true"},
	{quest.Fact("n", hasKey), "Done as soon as hasKey is true"},
	{quest.Hold("n", gold, 7), "Have 7 × gold"},
	{quest.HandIn("n", quest.Hold("h", gold, 7)).On("talk"), "Hand in on talk | The game is asked to take the items"},
	{goal.Collect("n"), "Collect 500 from all players toward wall"},
	{goal.Contribute("n", "build"), "Add each build to the shared goal wall | Each counts for its stones | Done when all players together reach 500"},
	{goal.Tiers("n", quest.Tier{AtLeast: 10, Reward: reward}), "Reward by how much the player added to wall | From 10 → gold: 5, item: sword"},
	{quest.Accept("n"), "The quest counts as accepted from here"},
	{quest.Outcome("spared"), "Set the outcome to spared"},
	{quest.Fail("n", "late"), "Fail with the reason late"},
	{quest.WithOptional("n", step, step), "Side by side, until the required part ends | Optional | Required"},
	{quest.Pick("n", step), "Draw one at random | The draw stands until the quest is completed or resets"},
	{quest.ByStreak("n", step, step), "Choose by the length of the streak | Period 1 | Period 2 and later"},
	{quest.CycleByStreak("n", step, step), "Choose by the length of the streak | Starts again after the last | Period 1 | Period 2"},
	{reward.Pending().ToMembers(), "Reward gold: 5, item: sword | To every member of the party who has not had it | Held until the game confirms that it was given"},
	{quest.Choice("n", reward), "The player chooses one reward | r → gold: 5, item: sword"},

	{smith.Says("l").Once(), "smith says | Well? | Only once for each player"},
	{smith.Asks("l", dialog.Choice("c").Requires("poor", hasKey)), "smith asks | Well? | Choice c | Yes. | Can be chosen only if hasKey is true, or else reads: No money."},
	{smith.Hub("l", dialog.Choice("c").ShownIf(dead.Get)), "smith asks | Well? | Asks again after each choice | Choice c | Yes. | Shown only if dead is true"},
	{smith.Offers("l", dialog.Choice("c").Once()), "The player chooses | Choice c | Yes. | Only once for each player"},
	{smith.Barks("l").Args(events.Data{"n": gold}), "smith calls out | Well? | With n: the value of gold"},
	{dialog.OneOf("n", dialog.Variant("a", step).If(hasKey)).By(dialog.First), "The first of these that is available | Variant a | Only if hasKey is true"},
	{dialog.Once("n", step), "Only once for each player"},
	{dialog.Cycle("n", smith.Says("l")), "The next of these each time | Variant l"},
	{dialog.Random("n", smith.Says("l").Once()), "Draw one at random, and another if it fails | None comes up again until all have | l: 100% chance"},
	{dialog.Counted("n", "shop", step), "Counts as a visit to shop"},
	{dialog.Jump("n", "inn").With(events.Data{"room": 2}), "Jump to inn | With room: 2"},
	{dialog.Detour("n", "inn"), "Go through inn, and come back"},
	{dialog.JumpFunc("n", mood.Get), "Jump to the value of mood"},
	{dialog.DetourFunc("n", mood.Get), "Go through the value of mood, and come back"},
	{dialog.Return("n"), "Leave this dialog, and go back to the one that led here"},
	{dialog.End("n"), "End the conversation"},
	{dialog.StartQuest("n", "rats", nil), "Start the quest rats"},
	{dialog.Reward("n", "gift", pay), "Reward gold: 5, item: sword | Paid once for each player, as gift"},

	{npcai.Claim("n", "ann", mood.Get, step), "Take over the NPC ann | Its zone is the value of mood | Fails if it is busy or absent, or dies"},
	{npcai.Walk("n", "ann", npcai.Vec{X: 4}, 0.5), "ann walks to (4, 0, 0) | At 50% of its top speed"},
	{npcai.Ambush("n", "ann", "bandit", npcai.Vec{Y: 1}), "Ambush by 1 × bandit | At (0, 1, 0) | Done when all are dead"},
	{nodes.If(tree.Is(tree.Doing("work", "rest")), step), "If its schedule says work or rest"},
	{nodes.If(tree.Is(tree.Between(6*time.Hour, 20*time.Hour)), step), "If the time of day is from 6 h to 20 h"},
	{nodes.If(tree.Is(tree.Fact("rain", events.Bool(true))), step), "If the zone's rain is true"},
	{tree.Leaf("n", func(*npcai.NPC) nodes.Status { return 0 }), "Run code at each think, until it gives a result"},
	{tree.Do("n", func(*npcai.NPC) npcai.Intent { return npcai.Intent{} }), "Act once, as its code says"},
	{tree.Find("n", 30, npcai.Players, tree.Hostile), "Target the nearest, or fail | Among players within 30 | Only if Hostile is true"},
	{tree.Watch("n", 30, npcai.Everyone), "Wait for someone to target | Among players and NPCs within 30"},
	{tree.TargetThreat("n"), "Target the greatest threat"},
	{tree.Forget("n"), "Drop the target"},
	{tree.InSight("n"), "Wait until the target is in sight"},
	{tree.MoveTo("n", tree.Away(300), 1), "Walk to a point 300 away from its target | At 100% of its top speed"},
	{tree.MoveTo("n", tree.Around(20), 1), "Walk to a random point within 20 of its home | At 100% of its top speed"},
	{tree.MoveTo("n", tree.At(npcai.Vec{Z: 2}), 1), "Walk to (0, 0, 2) | At 100% of its top speed"},
	{tree.MoveTo("n", tree.Home, 1), "Walk to its home | At 100% of its top speed"},
	{tree.Follow("n", 5), "Follow the target, within 5"},
	{tree.Look("n"), "Keep looking at the target"},
	{tree.Attack("n"), "Attack the target until it is dead or lost"},
	{tree.Strike("n", "bite", time.Second), "Strike the target with bite | Takes up to 1 s"},
	{tree.Idle("n"), "Do nothing until interrupted"},
	{tree.Say("n", npcai.Line{Key: "k", Text: "Halt!", Every: time.Minute}, nil), "Say | Halt! | At most once every 1 min"},
	{tree.GoToPost("n", 3), "Walk to its post | After a fight, only if it is farther off than 3"},
	{tree.KeepPost("n", 3), "Keep to its post | After a fight, only if it is farther off than 3"},
	{boss.Every("n", 6*time.Second, step), "Every 6 s"},
	{boss.After("n", 3*time.Minute, step).Spec().Children[0], "Wait until 3 min after the start"},
	{boss.Cast("n", "cleave", boss.Farthest), "Cast cleave on the farthest foe"},
	{boss.Channel("n", "quake", boss.Self, 2*time.Second).Spec().Children[1], "Stand still for 2 s, and fail if interrupted"},
	{boss.Stand("n"), "Stand still until interrupted"},
	{boss.Summon("n", "wight", npcai.Vec{X: 9}), "Summon 1 × wight | From its home, at (9, 0, 0)"},
}

func words(d nodes.Description) string {
	parts := slices.Concat([]string{d.Title, d.Text}, d.Details)
	for _, b := range d.Branches {
		parts = append(parts, words(b.Description))
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " | ")
}

// assertPlain fails for a node, or one below it, that leaves its description to its kind.
func assertPlain(t *testing.T, n nodes.Node) {
	t.Helper()
	inner, spec := n, n.Spec()
	if l, ok := n.(interface{ Located() nodes.Node }); ok {
		inner = l.Located()
	}
	if own, ok := inner.(nodes.Describer); assert.True(t, ok, "%s has no Describe method", spec.Kind) {
		d := own.Describe(nodes.Surroundings{Tree: "d"})
		assert.NotEmpty(t, d.Title, "%s has no title", spec.Kind)
		assert.NotRegexp(t, `\b(quest|npc|boss|dialog)_[a-z]|func\d`, fmt.Sprint(d.Title, d.Details), spec.Kind)
	}
	for _, child := range spec.Children {
		assertPlain(t, child)
	}
}

func TestBuiltInNodesSayWhatWasWritten(t *testing.T) {
	for _, c := range builtIn {
		assert.Equal(t, c.want, words(nodes.Describe(c.node, nodes.Surroundings{Tree: "d"})))
		assertPlain(t, c.node)
		assert.Contains(t, c.node.Spec().Source.String(), "words_test.go:", c.want)
	}
	for _, o := range outlinesOf(t, definitions.All()...) {
		assertPlain(t, nodes.Sequence(o.Steps...))
	}
}

// A constructor that is added to the library fails this test until it has a row in builtIn.
func TestEveryConstructorOfANodeIsListed(t *testing.T) {
	listed, err := os.ReadFile("words_test.go")
	require.NoError(t, err)
	nodeTypes := []string{"Node", "nodes.Node", "Line", "Group", "Transfer", "Grant", "Delivery", "Holding", "*Counter"}
	found := 0
	for _, folder := range []string{"nodes", "npcai"} {
		require.NoError(t, filepath.WalkDir("../../../../../"+folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "internal") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			for _, decl := range file.Decls {
				fn, ok := decl.(*ast.FuncDecl)
				if !ok || !fn.Name.IsExported() || fn.Type.Results.NumFields() != 1 || !slices.Contains(nodeTypes, types.ExprString(fn.Type.Results.List[0].Type)) {
					continue
				}
				call := file.Name.Name + "." + fn.Name.Name + "("
				if fn.Recv != nil {
					if call = "." + fn.Name.Name + "("; !slices.Contains([]string{"Speaker", "Goal"}, types.ExprString(fn.Recv.List[0].Type)) {
						continue // It changes a node, and makes none.
					}
				}
				found++
				assert.True(t, strings.Contains(string(listed), call), "builtIn lacks %s", call)
			}
			return nil
		}))
	}
	assert.Greater(t, found, 80)
}

func outlinesOf(t *testing.T, all ...nodes.Definition) []invoker.Outline {
	t.Helper()
	inv, err := invoker.New(all, invoker.Config{})
	require.NoError(t, err)
	return inv.Outlines()
}

func TestAQuestSaysItsRulesAndItsTexts(t *testing.T) {
	log := dialog.NewTexts("en", dialog.SourceText{Key: "q.title", Text: "Rats"}, dialog.SourceText{Key: "q.step.rats", Text: "Kill them"})
	first := quest.New("first", quest.Outcome("kind")).Exclusive("sides")
	q := quest.New("q", nodes.Explain(quest.Count("rats", "kill", 2), func(d *nodes.Description) { d.Title = "Hunt" })).Texts(log).
		After(first, "kind").When(hasKey).Exclusive("sides").During(quest.NewSeason("winter", "2030-12-01 05:00", "2031-01-01 05:00", "Europe/Berlin")).
		Resets(quest.Weekly(time.Monday, "05:00", "Europe/Berlin")).OneAttempt().WithinPlay(time.Hour).FailOn("died")
	o := outlinesOf(t, first, q)[2]
	assert.Equal(t, "Rats | Opens after first is completed as kind | Open only while hasKey is true | Rules out the other quests of the group sides | "+
		"In the season winter, from 1 Dec 2030 05:00 to 1 Jan 2031 05:00 (Europe/Berlin) | Resets every Monday at 05:00 (Europe/Berlin) | "+
		"One attempt only | Time limit: 1 h of play | Fails on died", words(o.Nodes[1].Describe()))
	assert.Equal(t, "Hunt | Kill them", words(o.Nodes[3].Describe()), "an explained objective is still in the log")
}

const script = `title: Start
---
<<declare $gold = 0>>
Ann: You have {$gold} coins.
Rich! <<if $gold > 9>>
-> Buy <<if $gold >= 5>>
    <<request gold.take amount={$gold}>>
-> Leave <<once>>
<<if $gold == 1>>
    <<set $gold += 2>>
<<elseif $gold == 2>>
<<else>>
    <<shake {$gold} times>>
<<endif>>
<<once>>
    <<raise met>>
<<endonce>>
=> Hi <<if $gold < 1>>
=> Ho
<<jump {"Gr" + "oup"}>>
===
title: Group
when: $gold > 3
---
<<wait 2>>
===
`

func TestAScriptReadsAsItIsWritten(t *testing.T) {
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte(script)}}, yarn.Options{})
	require.NoError(t, err)
	var all []string
	for _, o := range outlinesOf(t, project.Definitions...) {
		assertPlain(t, nodes.Sequence(o.Steps...))
		for _, n := range o.Nodes[2:] {
			if d := n.Describe(); !d.Hidden && n.Kind != "sequence" {
				all = append(all, n.Source.String()+" "+words(d))
			}
		}
	}
	assert.Equal(t, []string{
		"a.yarn:4:1 Ann says | You have {$gold} coins.",
		"a.yarn:5:1 If $gold > 9",
		"a.yarn:5:1 Line | Rich!",
		"a.yarn:6:4 The player chooses | Choice | Buy | Can be chosen only if $gold >= 5 | Choice | Leave | Only once for each player",
		"a.yarn:7:5 Ask the game for gold.take | amount: what its code gives | Goes on with request_ok() false if refused, or unanswered for 30 s | Written as <<request gold.take amount={$gold}>>",
		"a.yarn:9:1 The first of these that holds | If $gold == 1 | If $gold == 2 | Otherwise",
		"a.yarn:10:5 Set $gold to $gold + 2",
		"a.yarn:13:5 Tell the game <<shake {$gold} times>>",
		"a.yarn:15:1 Once | The first time",
		"a.yarn:16:5 Raise the event met",
		"a.yarn:18:4 One of these lines | Variant 1 | Only if $gold < 1 | Variant 2",
		"a.yarn:18:4 Line | Hi",
		"a.yarn:19:4 Line | Ho",
		`a.yarn:20:1 Jump to {"Gr" + "oup"}`,
		"a.yarn:22:8 One of the nodes with this title | Variant 1 | Only if $gold > 3",
		"a.yarn:25:1 Wait 2 s",
	}, all)
}

type silent struct{}

func (silent) Init(nodes.Frame) nodes.Status { return nodes.Running }
func (silent) Spec() nodes.Spec {
	return nodes.Spec{Kind: "ring_bell", Captions: []string{"twice"}, Events: []nodes.Subscription{{Name: "pull", Filters: []nodes.Filter{rat}}}}
}

type broken struct{ silent }

func (broken) Describe(nodes.Surroundings) nodes.Description { panic("oops") }

func TestANodeThatDoesNotDescribeItselfIsReadFromItsSpec(t *testing.T) {
	const want = "Ring bell | twice | Listens for pull where creature is rat"
	assert.Equal(t, want, words(nodes.Describe(silent{}, nodes.Surroundings{})))
	assert.Equal(t, want+" | Its description panicked: oops", words(nodes.Describe(broken{}, nodes.Surroundings{})))
}

func TestExplainingChangesNoFingerprint(t *testing.T) {
	shapes := func(step nodes.Node) any {
		inv, err := invoker.New([]nodes.Definition{quest.New("q", step)}, invoker.Config{})
		require.NoError(t, err)
		return inv.Shapes()
	}
	count := quest.Count("rats", "kill", 2)
	assert.Equal(t, shapes(count), shapes(nodes.Explain(count, func(d *nodes.Description) { d.Title = "Hunt" })))
}
