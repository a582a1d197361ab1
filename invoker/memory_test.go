package invoker_test

import (
	"encoding/json"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

type release = []nodes.Definition

var innkeeper = dialog.LoadTexts(fstest.MapFS{"en.json": {Data: []byte(`{"d.hi": "Hi."}`)}}, "en").Speaker("innkeeper")

func reward(id string) quest.Grant { return quest.Reward(id, nil) }

func errand(version uint64, steps ...nodes.Node) quest.Def {
	return quest.New("q", append(steps, quest.Count("kill", "kill", 1))...).Version(version)
}

func chat(version uint64, choice string, first ...nodes.Node) dialog.Dialog {
	gift := dialog.Choice(choice, nodes.Emit("gift", events.RewardGrant, nil)).Once()
	return dialog.New("d", append(first, innkeeper.Asks("hi", gift, dialog.Choice("bye")))...).Version(version)
}

// retake takes each quest and gives it up, and makes the first choice of the dialog.
func (w *driver) retake(o events.Owner) {
	for _, name := range []events.Body{`{"quest":"q"}`, `{"quest":"r"}`} {
		w.send(o, "quest.accept", name)
		w.send(o, "quest.abandon", name)
	}
	w.send(o, "dialog.start", `{"dialog":"d"}`)
	w.answer(o, 0)
	w.send(o, "dialog.end", "")
}

// answer makes the nth choice of the open prompt, counting round, and reports whether there was one.
func (w *driver) answer(o events.Owner, nth int) bool {
	var answer struct{ Open events.Value }
	if text, err := w.Query(o, "dialog"); err != nil || json.Unmarshal(text, &answer) != nil || answer.Open.IsNil() {
		return false
	}
	data := events.Data{"prompt": answer.Open.Get("prompt")}
	if choices := answer.Open.Get("choices"); choices.Len() > 0 {
		data["choice"] = choices.Index(nth % choices.Len()).Get("id")
	}
	body, err := data.Body()
	require.NoError(w.t, err)
	w.send(o, "dialog.choose", body)
	return true
}

func (w *driver) rewardsPaid() (n int) {
	for _, c := range w.sent {
		if c.Name == events.RewardGrant {
			n++
		}
	}
	return n
}

func (w *driver) refusal(r release) error {
	_, err := invoker.New(r, w.cfg)
	return err
}

// untrack leaves the store with only the keys and fields of the first release of format 1.
func (w *driver) untrack() {
	all, _ := w.store.Scan("", "\xff", 1<<20)
	for _, c := range all {
		switch c.Key[:1] {
		case record.RevisionPrefix, record.VersionsPrefix:
			w.store.keys.Delete(c.Key)
		case record.OwnerPrefix:
			o := must(record.DecodeOwner(c.Value))
			o.Migrated = 0
			w.store.keys.Set(c.Key, record.EncodeOwner(&o))
		case record.ShapePrefix:
			s := untracked(must(record.DecodeShape(c.Value)))
			w.store.keys.Set(c.Key, record.EncodeShape(&s))
		}
	}
}

func untracked(s record.Shape) record.Shape {
	s = record.Shape{Tree: s.Tree, Version: s.Version, Fingerprint: s.Fingerprint, Nodes: slices.Clone(s.Nodes)}
	for i := range s.Nodes {
		s.Nodes[i].Remembers, s.Nodes[i].Marks = false, ""
	}
	return s
}

func TestAnEditThatForgetsIsRefusedUntilItIsMigrated(t *testing.T) {
	from1 := func(tree string, step nodes.MigrationStep) nodes.Definition { return nodes.Migrate(tree, 1, step) }
	grant := nodes.Emit("give", events.RewardGrant, nil)
	onceLine := func(version uint64, id string) nodes.Definition {
		return dialog.New("d", innkeeper.Asks(id, dialog.Choice("yes", grant)).Once()).Version(version)
	}
	for name, c := range map[string]struct{ was, now, carry, retire nodes.Definition }{
		"reward": {errand(1, reward("a")), errand(2, reward("b")), from1("q", nodes.RenameNode("a", "b")), from1("q", nodes.RetireNode("a"))},
		"choice": {chat(1, "a"), chat(2, "b"), from1("d", dialog.RenameChoice("hi", "a", "b")), from1("d", nodes.RetireNode("hi", "a"))},
		"line":   {onceLine(1, "a"), onceLine(2, "b"), from1("d", nodes.RenameNode("a", "b")), from1("d", nodes.RetireNode("a"))},
		"cooldown in a subtree": {
			errand(1, nodes.Cooldown("a", time.Hour, grant)),
			errand(2, nodes.Subtree("sub", nodes.Tree("sub", nodes.Cooldown("a", time.Hour, grant)), nil)),
			from1("q", nodes.RenameNode("a", "sub/a")), from1("q", nodes.RetireNode("a")),
		},
		"quest": {errand(1, reward("a")), quest.New("r", reward("a")), nodes.RenameTree("q", "r"), nodes.RetireTree("q")},
	} {
		for _, old := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				for want, remedy := range map[int]nodes.Definition{1: c.carry, 2: c.retire} {
					w := hosted(t, c.was)
					w.retake(ann)
					manifest := w.Shapes()
					if old {
						w.untrack()
						for i := range manifest {
							manifest[i] = untracked(manifest[i])
						}
					}
					require.ErrorContains(t, w.refusal(release{c.now}), "Retire")
					require.ErrorContains(t, embedded(t, c.now).CheckMemories(manifest), "Retire")
					require.NoError(t, embedded(t, c.was).CheckMemories(manifest))
					require.NoError(t, embedded(t, c.now, remedy).CheckMemories(manifest))
					w.restart(c.now, remedy)
					w.retake(ann)
					w.restart()
					w.retake(ann)
					assert.Equal(t, want, w.rewardsPaid())
				}
			})
		}
	}
}

func TestEveryNodeThatIsRememberedKeepsItsId(t *testing.T) {
	goal := quest.Goal{Name: "wall", Host: ann, Target: 5}
	for _, node := range []func(id string) nodes.Node{
		quest.Outcome, goal.Collect,
		func(id string) nodes.Node { return quest.Pick(id, upon("x")) },
		func(id string) nodes.Node {
			return nodes.RandomSelector(id, nodes.NoRepeats(), nodes.Option("x", 1, upon("x")))
		},
	} {
		err := embedded(t, errand(1, node("b"))).CheckMemories(embedded(t, errand(1, node("a"))).Shapes())
		assert.ErrorContains(t, err, `"a" is gone and "b" is new`)
	}
}

func TestARewardMayBeAddedOrRemovedButNotComeBackUnderAnotherId(t *testing.T) {
	w := hosted(t, errand(1, reward("a")))
	w.retake(ann)
	w.restart(errand(1, reward("a"), reward("b")))
	w.retake(ann)
	w.restart(errand(1, reward("b")))
	w.send(ann, "quest.accept", `{"quest":"q"}`)
	require.ErrorContains(t, w.refusal(release{errand(1, reward("b"), reward("c"))}), `"a" is gone and "c" is new`)
	w.restart(errand(2, reward("b"), reward("c")), nodes.Migrate("q", 1, nodes.RenameNode("a", "c")))
	w.retake(ann)
	w.retake(ann)
	assert.Equal(t, 2, w.rewardsPaid())
}

func TestAnOlderShapeLetsLinesBeAddedAroundItsChoices(t *testing.T) {
	w := hosted(t, chat(1, "a"))
	w.retake(ann)
	w.untrack()
	assert.NoError(t, w.refusal(release{chat(1, "a", innkeeper.Says("welcome"))}))
}

func TestARenamedShareIsNotPaidToAMemberAgain(t *testing.T) {
	const party = "party.1"
	raid := func(version uint64, id string) release {
		return release{quest.Party{Kind: "party", MaxSize: 2}, errand(version, reward(id).ToMembers()).For("party")}
	}
	w := hosted(t, raid(1, "a")...)
	w.send(party, "party.join", `{"player":"ann"}`)
	w.retake(party)
	w.restart(append(raid(2, "b"), nodes.Migrate("q", 1, nodes.RenameNode("a", "b")))...)
	w.retake(party)
	assert.Equal(t, 1, w.rewardsPaid())
}

func TestACompletedQuestFollowsRenames(t *testing.T) {
	w := hosted(t, quest.New("q", quest.Count("a", "kill", 1), quest.Outcome("good")))
	w.send(ann, "quest.accept", `{"quest":"q"}`)
	w.send(ann, "kill", "")
	w.restart(quest.New("q", quest.Count("c", "kill", 1), quest.Outcome("kind")).Version(3),
		nodes.Migrate("q", 1, nodes.RenameNode("a", "b")), nodes.Migrate("q", 2, nodes.RenameNode("b", "c"), nodes.RenameNode("good", "kind")))
	outcomes, _ := w.migrate()
	assert.Equal(t, []patch.Result{{Tree: "q", Outcome: patch.Migrated}}, outcomes)
	var journal quest.Journal
	require.NoError(t, json.Unmarshal(must(w.Query(ann, "journal")), &journal))
	done := []quest.Progress{{ID: "c", Count: 1, Target: 1, Done: true}}
	assert.Equal(t, []quest.Entry{{Quest: "q", Status: quest.Completed, Objectives: done, Outcome: "kind"}}, journal.Quests)
}

func TestARenamedRewardCannotBeRolledBackUnawares(t *testing.T) {
	w := hosted(t, errand(1, reward("a")))
	w.retake(ann)
	forth := nodes.Migrate("q", 1, nodes.RenameNode("a", "b"))
	w.restart(errand(2, reward("b")), forth)
	w.migrate()
	require.ErrorContains(t, w.refusal(release{errand(1, reward("a"))}), "version 2 renamed what owners remember")
	w.restart(errand(3, reward("a")), forth, nodes.Migrate("q", 2, nodes.RenameNode("b", "a")))
	w.retake(ann)
	assert.Equal(t, 1, w.rewardsPaid())
}

var savings = nodes.StateVar("savings", 0).GameSet()

// inflated is a release in which each version has multiplied the savings by ten.
func inflated(version uint64) release {
	r := release{savings, revision(version, upon("a"))}
	for from := uint64(1); from < version; from++ {
		r = append(r, nodes.Migrate("t", from, nodes.ChangeVar(savings, savings, func(n int) int { return 10 * n })))
	}
	return r
}

func (w *driver) savings(o events.Owner) int64 { return w.state(o).Vars["savings"].Int() }

func TestAVariableIsChangedOnceForEachOwner(t *testing.T) {
	const idle, away, late = "player.idle", "player.away", "player.late"
	w := hosted(t, inflated(1)...)
	for _, o := range []events.Owner{ann, bob, idle, away} {
		w.send(o, events.StateSet, `{"savings":1}`)
	}
	w.start(ann, "t")
	w.start(bob, "t")
	w.send(bob, "a", "")
	w.restart(inflated(2)...)
	w.send(late, events.StateSet, `{"savings":10}`)
	for _, o := range []events.Owner{ann, bob, idle} {
		assert.EqualValues(t, 10, w.savings(o), o)
	}
	w.commit()
	w.restart(inflated(1)...)
	w.start(bob, "t")
	w.restart(inflated(3)...)
	for range 2 {
		for _, o := range []events.Owner{ann, bob, idle, away, late} {
			assert.EqualValues(t, 100, w.savings(o), o)
		}
		w.commit()
		w.restart()
	}

	other := hosted(t, inflated(4)...)
	must(other.Import(must(w.Export(idle)), ""))
	assert.EqualValues(t, 1000, other.savings(idle))
}

func TestAnOwnerOfUnknownVersionIsNotMigratedTwice(t *testing.T) {
	w := hosted(t, inflated(2)...)
	w.send(ann, events.StateSet, `{"savings":10}`)
	w.start(ann, "t")
	w.send(ann, "a", "")
	w.untrack()
	w.restart()
	w.start(bob, "t")
	w.restart(inflated(3)...)
	assert.EqualValues(t, 100, w.savings(ann))
}

func TestAnOwnerOfUnknownVersionGetsTheRenamesThatItMissed(t *testing.T) {
	w := hosted(t, errand(1, reward("a")))
	w.retake(ann)
	renamed := release{errand(2, reward("b")), nodes.Migrate("q", 1, nodes.RenameNode("a", "b"))}
	w.restart(renamed...)
	w.retake(bob)
	w.untrack()
	w.restart()
	w.retake(ann)
	w.retake(bob)
	assert.Equal(t, 2, w.rewardsPaid())
}

func TestAStepForRunsGivesNothingToAnOwnerWhoHadNone(t *testing.T) {
	w := hosted(t, savings, revision(1, upon("a")))
	w.send(ann, events.Online, "")
	w.restart(savings, revision(2, upon("a")), nodes.Migrate("t", 1, func(s nodes.Save) error {
		s.Store(nodes.OwnerState, "savings", events.Int(5))
		return nil
	}))
	assert.Zero(t, w.savings(ann))
}

func TestADialogsRewardKeepsItsName(t *testing.T) {
	gift := func(version uint64, id, name string) nodes.Definition {
		return dialog.New("d", dialog.Reward(id, name, nil)).Version(version)
	}
	w := hosted(t, gift(1, "pay", "a"))
	w.retake(ann)
	w.restart(gift(1, "give", "a"))
	w.retake(ann)
	assert.Equal(t, 1, w.rewardsPaid())

	require.ErrorContains(t, w.refusal(release{gift(1, "give", "b")}), `the reward "a" is gone and "b" is new`)
	w.restart(gift(2, "give", "b"), nodes.Migrate("d", 1, nodes.RenameNode("pay", "give"), nodes.RetireNode("give", "a")))
	w.retake(ann)
	assert.Equal(t, 2, w.rewardsPaid())
}
