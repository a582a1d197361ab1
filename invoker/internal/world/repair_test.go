package world_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A repairRig plays one owner, and restores the world from its save after every step.
type repairRig struct {
	*testing.T
	w     *world.World
	owner events.Owner
	// sent are the commands of the latest step.
	sent []events.Command
}

func newRepairRig(t *testing.T, definitions ...nodes.Definition) *repairRig {
	w, err := world.New(definitions, world.Config{Now: time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)})
	require.NoError(t, err)
	return &repairRig{T: t, w: w, owner: "player.1"}
}

func (r *repairRig) snapshot() []byte {
	saved, err := r.w.Snapshot()
	require.NoError(r, err)
	return saved
}

func (r *repairRig) step(handle func(events.Event) error, name string, data any) *repairRig {
	r.Helper()
	body, err := json.Marshal(data)
	require.NoError(r, err)
	require.NoError(r, handle(events.Event{Owner: r.owner, Name: name, Data: events.Body(body), Time: r.w.Now()}))
	r.sent = r.w.Commands()
	require.NoError(r, r.w.Restore(r.snapshot()))
	return r
}

func (r *repairRig) send(names ...string) *repairRig {
	for _, name := range names {
		r.step(r.w.HandleEvent, name, struct{}{})
	}
	return r
}

func (r *repairRig) take() *repairRig {
	return r.step(r.w.HandleEvent, "quest.accept", events.Data{"quest": "q"})
}

func (r *repairRig) wait(d time.Duration) *repairRig {
	require.NoError(r, r.w.Update(d))
	r.w.Commands()
	return r
}

func (r *repairRig) patch(definitions ...nodes.Definition) *repairRig {
	saved := r.snapshot()
	var err error
	r.w, err = world.New(definitions, world.Config{Now: r.w.Now()})
	require.NoError(r, err)
	require.NoError(r, r.w.Restore(saved))
	return r
}

// repair makes a repair, and requires that its dry run changed nothing and foretold it.
func (r *repairRig) repair(order exec.RepairOrder) (refusal string) {
	r.Helper()
	_, err := r.w.State(r.owner) // for any patch
	require.NoError(r, err)
	r.w.Commands()
	before := r.snapshot()
	preview, err := r.w.PreviewRepair(r.owner, &order)
	require.NoError(r, err)
	require.Equal(r, before, r.snapshot())
	require.Empty(r, r.w.Commands())

	r.step(r.w.HandleRepair, "", order)
	if preview.Refusal != "" && order.If == nil {
		require.Len(r, r.sent, 1)
		require.Equal(r, preview.Refusal, r.sent[0].Data.Get("reason").Text())
	} else {
		require.Equal(r, gists(preview.Commands), gists(r.sent))
	}
	return preview.Refusal
}

func gists(commands []events.Command) (all []string) {
	for _, c := range commands {
		all = append(all, string(c.Owner)+" "+c.Name+" "+c.Key+" "+string(c.Data))
	}
	return all
}

// must makes a repair that is not refused.
func (r *repairRig) must(order exec.RepairOrder) *repairRig {
	r.Helper()
	require.Empty(r, r.repair(order))
	return r
}

func rewardsIn(commands []events.Command) []events.Command {
	return slices.DeleteFunc(slices.Clone(commands), func(c events.Command) bool { return c.Name != events.RewardGrant })
}

func (r *repairRig) paid() (keys []string) {
	for _, c := range rewardsIn(r.sent) {
		keys = append(keys, c.Key)
	}
	return keys
}

func (r *repairRig) names() (names []string) {
	for _, c := range r.sent {
		names = append(names, c.Name)
	}
	return names
}

func (r *repairRig) state() exec.State {
	state, err := r.w.State(r.owner)
	require.NoError(r, err)
	return state
}

func repairOf(action, node string) exec.RepairOrder {
	return exec.RepairOrder{Repair: exec.Repair{Action: action, Tree: "q", Node: node, Reason: "test"}}
}

func again(o exec.RepairOrder) exec.RepairOrder {
	o.PayAgain = true
	return o
}

var completeAndPay = exec.RepairOrder{Repair: repairOf("complete", "").Repair, Pay: true}

func on(name string) nodes.Node      { return nodes.Await(name, name) }
func prize(id string) quest.Grant    { return quest.Reward(id, events.Data{"item": id}) }
func seq(n ...nodes.Node) nodes.Node { return nodes.Sequence(n...) }

func TestCompletingWithPay(t *testing.T) {
	choice := nodes.Race("side", seq(on("a"), prize("left"), on("a2")), seq(on("b"), prize("right"), on("b2")))
	rich := nodes.StateVar("rich", false)
	for name, c := range map[string]struct {
		steps  []nodes.Node
		played []string
		want   []string
	}{
		"what is paid stays paid": {[]nodes.Node{on("a"), prize("early"), on("b"), prize("late")}, []string{"a"}, []string{"late/1"}},
		"one side of a choice":    {[]nodes.Node{choice}, nil, []string{"left/1"}},
		"the side that was taken": {[]nodes.Node{choice, prize("end")}, []string{"b"}, []string{"end/1"}},
		"every branch of an All":  {[]nodes.Node{nodes.All("both", seq(on("a"), prize("one")), seq(on("b"), prize("two")))}, nil, []string{"one/1", "two/1"}},
		"no optional branch":      {[]nodes.Node{quest.WithOptional("o", on("a"), seq(on("b"), prize("bonus"))), prize("end")}, nil, []string{"end/1"}},
		"the rounds that are left": {
			[]nodes.Node{nodes.Repeat("thrice", 3, seq(on("a"), prize("each")))}, []string{"a"}, []string{"each/1#2", "each/1#3"},
		},
		"around a branch that fails": {
			[]nodes.Node{nodes.Race("risk", seq(on("died"), quest.Fail("lost", "died")), on("a")), prize("end")}, nil, []string{"end/1"},
		},
		"by the content's conditions": {
			[]nodes.Node{on("a"), nodes.Set("earn", rich, true), nodes.IfElse(rich.Get, prize("much"), prize("little"))}, nil, []string{"much/1"},
		},
		"with no request sent": {[]nodes.Node{on("a"), nodes.Request("fee", "gold.take", nil, time.Minute), prize("end")}, nil, []string{"end/1"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepairRig(t, quest.New("q", c.steps...)).take().send(c.played...).must(completeAndPay)
			for i := range c.want {
				c.want[i] = "player.1/q/" + c.want[i]
			}
			assert.Equal(t, c.want, r.paid())
			assert.Contains(t, r.names(), "quest.completed")
			assert.NotContains(t, r.names(), "gold.take")
			assert.Contains(t, r.repair(completeAndPay), "has completed q")
		})
	}

	t.Run("the side that an earlier attempt took", func(t *testing.T) {
		r := newRepairRig(t, quest.New("q", choice, prize("end"))).take().send("b").must(repairOf("fail", ""))
		assert.Equal(t, []string{"player.1/q/end/1"}, r.must(completeAndPay).paid())
	})
	t.Run("up to a reward that the player chooses", func(t *testing.T) {
		r := newRepairRig(t, quest.New("q", on("a"), prize("early"), quest.Choice("gift", prize("sword"), prize("bow")))).take()
		assert.Equal(t, []string{"repair.applied", "reward.grant", "quest.choice"}, r.must(completeAndPay).names())
		assert.Contains(t, r.repair(completeAndPay), "waits for an answer")
	})
	t.Run("members who are paid each time", func(t *testing.T) {
		r := newRepairRig(t, quest.Party{Kind: "party", MaxSize: 2}, quest.New("q", on("a"), prize("loot").ToMembersEachTime()).For("party").Repeatable())
		r.owner = "party.1"
		assert.Equal(t, []string{"player.1/q/loot/1"}, r.step(r.w.HandleEvent, "party.join", events.Data{"player": 1}).must(completeAndPay).paid())
		assert.Empty(t, r.must(repairOf("reset", "")).must(completeAndPay).paid())
		assert.Equal(t, []string{"player.1/q/loot/2"}, r.must(again(repairOf("reset", ""))).must(completeAndPay).paid())
	})
	t.Run("pending and party rewards", func(t *testing.T) {
		r := newRepairRig(t, quest.Party{Kind: "party", MaxSize: 2}, quest.New("q", on("a"), prize("loot").ToMembers().Pending()).For("party"))
		assert.Contains(t, r.repair(completeAndPay), "is for a party")
		r.owner = "party.1"
		r.step(r.w.HandleEvent, "party.join", events.Data{"player": 1}).step(r.w.HandleEvent, "party.join", events.Data{"player": 2})
		assert.Equal(t, []string{"player.1/q/loot/0", "player.2/q/loot/0"}, r.must(completeAndPay).paid())
		assert.True(t, r.sent[len(r.sent)-1].Request)
		assert.Empty(t, r.must(repairOf("reset", "")).must(completeAndPay).paid())
	})
}

func TestCompletingWithPayIsRefusedWhole(t *testing.T) {
	for cause, steps := range map[string][]nodes.Node{
		"it fails after": {on("a"), prize("early"), quest.Fail("doomed", "doomed")},
		"without end":    {on("a"), prize("early"), nodes.Forever("ever", on("b"))},
	} {
		r := newRepairRig(t, quest.New("q", steps...)).take()
		before := r.state()
		assert.Contains(t, r.repair(completeAndPay), cause)
		assert.Equal(t, before, r.state())
	}
}

func TestCompletingAQuestThatIsNotRunning(t *testing.T) {
	q := quest.New("q", prize("advance"), on("a"), prize("end"))
	r := newRepairRig(t, q)
	unexplained := repairOf("complete", "")
	unexplained.Reason = ""
	assert.Contains(t, r.repair(unexplained), "is not running")
	assert.Equal(t, []string{"repair.applied", "quest.accepted", "quest.completed"}, r.must(repairOf("complete", "")).names())
	assert.Equal(t, []string{"player.1/q/advance/1", "player.1/q/end/1"}, newRepairRig(t, q).must(completeAndPay).paid())
}

func TestGrantPassesOverLocks(t *testing.T) {
	first := quest.New("first", on("a"))
	r := newRepairRig(t, first, quest.New("q", on("b"), prize("end")).After(first))
	assert.Equal(t, []string{"quest.refused"}, r.take().names())
	assert.Equal(t, []string{"repair.applied", "quest.accepted"}, r.must(repairOf("grant", "")).names())
	assert.Contains(t, r.repair(repairOf("grant", "")), "already")
	assert.Len(t, r.send("b").paid(), 1)
	assert.Contains(t, r.repair(repairOf("grant", "")), "reset it first")
}

func TestResetPaysAgainOnlyWhenAsked(t *testing.T) {
	once := quest.New("q", on("a"), prize("early"), on("b"), prize("late"))
	for name, q := range map[string]quest.Def{"once": once, "cooldown": once.Cooldown(time.Hour), "daily": once.Resets(quest.Daily("05:00", "UTC"))} {
		t.Run(name, func(t *testing.T) {
			r := newRepairRig(t, q, quest.New("next", on("c")).After(q))
			reset, keys := repairOf("reset", ""), map[string]bool{}
			play := func() (n int) {
				require.Equal(t, []string{"quest.accepted"}, r.take().names())
				for _, key := range append(r.send("a").paid(), r.send("b").paid()...) {
					require.False(t, keys[key], key)
					keys[key], n = true, n+1
				}
				return n
			}
			earnsAgain := func(o exec.RepairOrder) bool { return r.must(o).sent[0].Data.Get("earns_again").Bool() }

			assert.Contains(t, r.repair(reset), "no attempt")
			r.take()
			assert.True(t, earnsAgain(reset), "nothing has been paid")
			keys[r.take().send("a").paid()[0]] = true
			assert.False(t, earnsAgain(reset))
			assert.Equal(t, 1, play(), "only the reward that was never reached")
			assert.False(t, earnsAgain(reset))
			assert.Empty(t, r.state().Finished)
			assert.Equal(t, []string{"quest.refused"}, r.step(r.w.HandleEvent, "quest.accept", events.Data{"quest": "next"}).names())
			assert.Zero(t, play())
			for range 2 {
				assert.True(t, earnsAgain(again(reset)))
				assert.Equal(t, 2, play())
			}
			if name == "daily" {
				r.must(reset).wait(24 * time.Hour)
				assert.Equal(t, 2, play(), "the next day pays as usual")
			}
		})
	}
}

func TestRepairsTakeNoItemsForNothing(t *testing.T) {
	pelts := nodes.StateVar[int64]("pelts", 0)
	r := newRepairRig(t, quest.New("q", quest.HandIn("give", quest.Hold("hold", pelts, 3)).On("talk"), prize("end"))).take()
	assert.Len(t, r.must(completeAndPay).paid(), 1)
	assert.NotContains(t, r.names(), "quest.take_items")
	assert.Contains(t, r.must(repairOf("reset", "")).take().names(), "quest.completed")
	assert.Empty(t, r.paid())
}

func TestAnExpiredDailyIsNotRepaired(t *testing.T) {
	r := newRepairRig(t, quest.New("q", on("a"), prize("end")).Resets(quest.Daily("05:00", "UTC"))).take().wait(24 * time.Hour)
	for _, order := range []exec.RepairOrder{completeAndPay, repairOf("complete", "a"), repairOf("move", "end")} {
		assert.Contains(t, r.repair(order), "q expired for player.1 at 2030-01-02T05:00:00Z")
	}
	assert.Len(t, r.must(repairOf("grant", "")).must(completeAndPay).paid(), 1)
}

func TestNoRepairPaysAfterASeason(t *testing.T) {
	winter := quest.NewSeason("winter", "2030-01-01 00:00", "2030-01-02 00:00", "UTC")
	r := newRepairRig(t, quest.New("q", on("a"), prize("end")).During(winter)).take().wait(24 * time.Hour)
	for _, order := range []exec.RepairOrder{completeAndPay, repairOf("grant", ""), repairOf("move", "end")} {
		assert.Contains(t, r.repair(order), "q expired with the season winter at 2030-01-02T00:00:00Z")
	}
}

func TestRepairsOfASaveThatIsSetAside(t *testing.T) {
	stranded := func() *repairRig {
		r := newRepairRig(t, quest.New("q", on("a"), prize("early"), on("gone"), prize("late"), on("rest"))).take().send("a")
		r.patch(quest.New("q", on("a"), prize("early"), nodes.Await("new", "gone"), prize("late"), nodes.Await("rest", "gone")).Version(2))
		require.True(t, r.state().Trees[0].SetAside)
		return r
	}
	r := stranded()
	assert.Contains(t, r.repair(completeAndPay), "move it")
	assert.Contains(t, r.repair(repairOf("restart", "")), "which has paid")
	assert.Equal(t, []string{"player.1/q/late/1"}, r.must(repairOf("move", "new")).send("gone").paid())
	r = stranded().send("gone")
	assert.Len(t, r.must(repairOf("move", "new")).paid(), 1, "it had kept the event")
	assert.Contains(t, r.state().Trees[0].Active, "rest", "and takes it once")
	assert.Equal(t, []string{"repair.applied", "quest.completed"}, stranded().must(repairOf("complete", "")).names())
	r = stranded().must(repairOf("reset", "")).take()
	assert.Empty(t, r.send("a").paid())
	assert.Len(t, r.send("gone").paid(), 1)
}

func TestABulkRepairSkipsInSilence(t *testing.T) {
	listed := func(r *repairRig, action string) exec.RepairOrder {
		order := repairOf(action, "a")
		order.If = &exec.Precondition{Run: 1, Node: "a", EnteredBy: r.w.Now()}
		return order
	}
	loop := quest.New("q", nodes.Forever("ever", seq(on("a"), prize("each"), on("b"))))
	for name, meanwhile := range map[string]func(*repairRig){
		"moved on":      func(r *repairRig) { r.send("a") },
		"came round":    func(r *repairRig) { r.send("a", "b") },
		"was restarted": func(r *repairRig) { r.must(repairOf("restart", "a")) },
		"began anew":    func(r *repairRig) { r.must(repairOf("fail", "")).take() },
	} {
		r := newRepairRig(t, loop).take()
		order := listed(r, "complete")
		meanwhile(r.wait(time.Minute))
		assert.Empty(t, r.must(order).sent, name)
	}

	r := newRepairRig(t, quest.New("q", nodes.All("both", seq(on("a"), prize("each")), seq(on("b"), on("c"))))).take()
	order := listed(r, "complete")
	assert.Len(t, r.wait(time.Minute).send("b").must(order).paid(), 1, "progress on another branch leaves it where it was")

	r = newRepairRig(t, loop).take()
	assert.Len(t, r.must(listed(r, "complete")).paid(), 1)
	assert.Empty(t, r.send("b").must(listed(r, "complete")).sent, "a second run of it lists the owner anew")
	other := listed(r, "complete")
	other.Reason = "another day"
	assert.Len(t, r.must(other).paid(), 1)
}

func TestARepairPaysWhatItsDryRunSaidOrNothing(t *testing.T) {
	met := nodes.StateVar("met", 0)
	greet := nodes.Await("greet", "greet", nodes.Times(3), nodes.Handle(func(c nodes.Context, _ events.Event) error {
		met.Set(c, met.Get(c)+1)
		return nil
	}))
	r := newRepairRig(t, quest.New("q", greet, quest.Reward("pay", events.Data{"gold": met}))).take()
	tried := func() exec.RepairOrder {
		order := completeAndPay
		preview, err := r.w.PreviewRepair(r.owner, &order)
		require.NoError(t, err)
		order.IfPayment = preview.Payment
		return order
	}
	stale := tried()
	assert.Contains(t, r.send("greet").repair(stale), "what this would pay has changed")
	assert.Empty(t, r.paid())

	fresh := tried()
	assert.Equal(t, []string{"player.1/q/pay/1"}, r.wait(time.Hour).must(fresh).paid())
}

func TestARepairIsRefusedIfAMembersShareHasChangedSinceItsDryRun(t *testing.T) {
	wage := nodes.StateVar("wage", 20).GameSet()
	r := newRepairRig(t, wage, quest.Party{Kind: "party", MaxSize: 2},
		quest.New("q", on("a"), quest.Reward("loot", events.Data{"gold": wage}).ToMembers()).For("party"))
	r.owner = "party.1"
	r.step(r.w.HandleEvent, "party.join", events.Data{"player": 1})
	order := completeAndPay
	preview, err := r.w.PreviewRepair(r.owner, &order)
	require.NoError(t, err)
	order.IfPayment = preview.Payment
	assert.Contains(t, r.step(r.w.HandleEvent, events.StateSet, events.Data{"wage": 900}).repair(order), "what this would pay has changed")
	assert.Len(t, r.step(r.w.HandleEvent, events.StateSet, events.Data{"wage": 20}).must(order).paid(), 1)
}

func TestADryRunListsARewardThatWaitsItsTurn(t *testing.T) {
	wage := nodes.StateVar("wage", 20).GameSet()
	pay := quest.Reward("pay", events.Data{"gold": wage}).Pending()
	for owner, c := range map[events.Owner]struct {
		quest nodes.Definition
		key   string
	}{
		"player.1": {quest.New("q", on("a"), pay), "player.1/q/pay/1"},
		"party.1":  {quest.New("q", on("a"), pay.ToMembers()).For("party"), "player.1/q/pay/0"},
	} {
		t.Run(string(owner), func(t *testing.T) {
			unanswered := quest.New("earlier", nodes.Repeat("nine", 9, seq(on("kill"), prize("loot").Pending())))
			r := newRepairRig(t, wage, quest.Party{Kind: "party", MaxSize: 2}, unanswered, c.quest)
			r.step(r.w.HandleEvent, "quest.accept", events.Data{"quest": "earlier"})
			var offers []events.Command
			for range 9 {
				offers = append(offers, rewardsIn(r.send("kill").sent)...)
			}
			require.Len(t, offers, 8)

			r.owner = owner
			r.step(r.w.HandleEvent, "party.join", events.Data{"player": 1})
			order := completeAndPay
			preview, err := r.w.PreviewRepair(owner, &order)
			require.NoError(t, err)
			want := []string{"player.1 reward.grant " + c.key + ` {"gold":20}`}
			assert.Equal(t, want, gists(rewardsIn(preview.Commands)))

			order.IfPayment = preview.Payment
			r.step(r.w.HandleEvent, events.StateSet, events.Data{"wage": 900})
			require.Contains(t, r.repair(order), "what this would pay has changed")
			r.step(r.w.HandleEvent, events.StateSet, events.Data{"wage": 20}).step(r.w.HandleRepair, "", order)
			require.Contains(t, r.names(), "repair.applied")
			require.Empty(t, r.paid())

			r.owner = "player.1"
			for _, offer := range offers[:2] {
				r.step(r.w.HandleEvent, events.Reply, events.Data{"to": offer.ID, "ok": true})
			}
			assert.Equal(t, want, gists(rewardsIn(r.sent)))
		})
	}
}

func TestAnswersToEarlierOffersDoNotChangeWhatARepairPays(t *testing.T) {
	for _, given := range []bool{true, false} {
		unanswered := quest.New("earlier", nodes.Repeat("eight", 8, seq(on("kill"), prize("loot").Pending())))
		r := newRepairRig(t, unanswered, quest.New("q", on("a"), prize("sword").Pending(), on("b"), prize("xp")))
		r.step(r.w.HandleEvent, "quest.accept", events.Data{"quest": "earlier"})
		for range 8 {
			r.send("kill")
		}
		offer, order := rewardsIn(r.sent)[0], completeAndPay
		first, err := r.w.PreviewRepair(r.owner, &order)
		require.NoError(t, err)
		require.Len(t, rewardsIn(first.Commands), 2)

		r.step(r.w.HandleEvent, events.Reply, events.Data{"to": offer.ID, "ok": given})
		order.IfPayment = first.Payment
		second, err := r.w.PreviewRepair(r.owner, &order)
		require.NoError(t, err)
		assert.Empty(t, second.Refusal, given)
		assert.ElementsMatch(t, gists(rewardsIn(first.Commands)), gists(rewardsIn(second.Commands)), given)
	}
}

func TestAnInspectionHasEachNodesCount(t *testing.T) {
	held := nodes.StateVar("pelts", int64(0)).GameSet()
	r := newRepairRig(t, held, quest.New("q", nodes.All("all",
		nodes.Await("await", "kill", nodes.Times(10)), quest.Count("count", "kill", 5), quest.Distinct("distinct", "kill", "who", 4),
		quest.Hold("hold", held, 6), nodes.Repeat("repeat", 3, nodes.Await("once", "kill")),
	))).take()
	r.step(r.w.HandleEvent, "kill", events.Data{"who": "a"}).step(r.w.HandleEvent, "kill", events.Data{"who": "a"})
	r.step(r.w.HandleEvent, events.StateSet, events.Data{"pelts": 3})
	inspection, err := r.w.Inspect(r.owner)
	require.NoError(t, err)
	counts := map[string]string{}
	for index, c := range inspection.Runs["q"].Counts {
		counts[r.w.Env.Catalog.ByName["q"].Nodes[index].ID] = fmt.Sprint(c.Done, "/", c.Target)
	}
	assert.Equal(t, map[string]string{"await": "2/10", "count": "2/5", "distinct": "1/4", "hold": "3/6", "repeat": "2/3"}, counts)
}
