package compat_test

import (
	"fmt"
	"testing/fstest"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
	"github.com/throughline-engine/throughline/npcai/utility"
)

// The fixtures were written with these definitions, so add to them but never edit one.

const (
	// decades is a time limit that no run of these tests will see end.
	decades = 80 * 365 * 24 * time.Hour
	// steamID is an integer that a float64 cannot hold.
	steamID = 76561198000000001
)

type profile struct {
	Guild  int64
	Titles []string
	Scores map[string]float64
}

var (
	account  = nodes.StateVar[int64]("account", 0).GameSet()
	sheet    = nodes.StateVar("sheet", profile{}).GameSet()
	receiver = nodes.TreeVar[int64]("receiver", 0)
	greeted  = npcai.NewVar[int64]("greeted", 0)

	dragon = quest.Goal{Name: "dragon", Host: events.MainWorld, Target: 100, By: "damage"}

	// lostTale is missing when a fixture is finished, so its save is set aside.
	lostTale = nodes.Tree("lost_tale", nodes.Await("ending", "listen", nodes.Times(2)), grant("pay"))
)

func pay() quest.Grant           { return quest.Reward("pay", events.Data{"gold": 10}) }
func grant(id string) nodes.Node { return nodes.Emit(id, events.RewardGrant, events.Data{"gold": 10}) }

func game() []nodes.Definition {
	smith := dialog.LoadTexts(fstest.MapFS{"smith.en.json": {Data: []byte(`{
		"smith.hello": "Well met.", "smith.hello.gift": "A gift?", "smith.hello.tip": "A tip?", "smith.hello.leave": "Farewell."}`)},
	}, "en").Speaker("smith")
	return append(brains(), account, sheet,
		quest.New("cellar",
			quest.Reward("advance", events.Data{"gold": 1}),
			nodes.All("tasks",
				quest.Count("rats", "kill", 5, nodes.Where("creature", "rat")).By("amount"),
				quest.Distinct("crates", "search", "crate", 2),
			),
			quest.Outcome("cleared"), pay(),
		).FailOn("died").Within(decades),
		quest.New("errand", quest.Count("run", "run", 1), pay()).Repeatable(),
		quest.New("patrol", quest.Count("rounds", "round", 2), pay()).WithinPlay(decades),
		quest.New("daily", quest.Count("chores", "chore", 1), pay()).Resets(quest.Daily("01:40", "UTC")),
		quest.New("parcel", quest.Count("fetch", "fetch", 1), pay().Pending()),
		quest.Party{Kind: "party", MaxSize: 8},
		quest.New("raid", quest.Count("ogres", "ogre", 2), pay().ToMembers()).For("party"),
		quest.New("siege", dragon.Collect("wounds")).For("world"),
		quest.New("defence", dragon.Contribute("fight", "hit"), pay()),
		dialog.New("smith", smith.Hub("hello",
			dialog.Choice("gift", grant("present")).Once(),
			dialog.Choice("tip", grant("coin")).Once(),
			dialog.Choice("leave", dialog.End("bye")),
		)),
		nodes.Tree("purchase",
			nodes.Request("payment", "gold.take", events.Data{"amount": 5}, decades),
			nodes.Emit("pay", events.RewardGrant, events.Data{"from": account, "to": receiver, "sheet": sheet}),
		),
		nodes.Tree("festival", nodes.Await("opening", "festival.opened", nodes.Broadcast()), grant("pay")),
		nodes.Tree("nap", nodes.Wait("sleep", 3*time.Second), grant("pay")),
		nodes.Tree("vigil", nodes.Selector(nodes.PlayTimeout("limit", 100*time.Millisecond, nodes.Await("relief", "relief")), grant("pay"))),
	)
}

func brains() []nodes.Definition {
	return []nodes.Definition{
		threat.Standard("wolf"),
		threat.Fear("fear"),
		utility.Brain{Name: "guard", Behaviors: []string{"follow", "idle"}, OnEvent: func(n *npcai.NPC, e npcai.Event) {
			if e.Name == npcai.Speech {
				utility.FollowTarget.Set(n, e.Source)
			}
		}},
		tree.New("squire",
			tree.When("fight", tree.Threatened, nodes.Forever("foes", nodes.Sequence(tree.TargetThreat("foe"), tree.Attack("attack")))),
			tree.Always("idle", tree.Idle("stand")),
		).Remembers(1000),
		instruction.Role{Name: "sentry", StartState: "Calm", Instructions: []instruction.Instruction{
			{Sensor: instruction.State{State: "Calm"}, Actions: []instruction.Action{instruction.NewSetFlag("woken"), instruction.SetState{State: "Alert"}}},
			{Sensor: instruction.State{State: "Alert"}, BodyMotion: instruction.Nothing{}},
		}},
		doorman{},
	}
}

// A doorman is a style of the game's own, whose state shows its mind and its variable.
type doorman struct{}

func (doorman) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: "doorman", Style: "doorman", NewMind: func() npcai.Mind { return &doormanMind{} }})
}

type doormanMind struct {
	Guests []int64
	Count  int64
}

func (*doormanMind) Think(*npcai.NPC) time.Duration { return time.Hour }
func (m *doormanMind) State() string                { return fmt.Sprint(m.Count, m.Guests) }

func (m *doormanMind) Handle(n *npcai.NPC, e npcai.Event) {
	if e.Name == "knock" {
		greeted.Set(n, greeted.Get(n)+1)
		m.Count = greeted.Get(n)
		m.Guests = append(m.Guests, steamID+m.Count)
		n.Touch()
	}
}
