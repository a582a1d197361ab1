package invoker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func upon(name string, options ...nodes.AwaitOption) nodes.Node {
	return nodes.Await(name, name, options...)
}

func revision(version uint64, steps ...nodes.Node) nodes.Definition {
	return nodes.Tree("t", steps...).Version(version)
}

// story plays words for ann: an event's name, "+duration" or "!broadcast". It returns the
// names of the commands, with the result in place of tree.finished.
func (w *driver) story(words string) string {
	told := len(w.sent)
	for word := range strings.FieldsSeq(words) {
		if d, err := time.ParseDuration(word); err == nil {
			w.pass(d)
		} else if name, ok := strings.CutPrefix(word, "!"); ok {
			w.broadcast(name)
			w.pass(0)
		} else {
			w.send(ann, word, "")
		}
	}
	return w.names(told)
}

func (w *driver) names(from int) string {
	var names []string
	for _, c := range w.sent[from:] {
		if names = append(names, c.Name); c.Name == events.TreeFinished {
			names[len(names)-1] = c.Data.Get("result").Text()
		}
	}
	return strings.Join(names, " ")
}

func (w *driver) migrate() (outcomes []patch.Result, sent string) {
	told := len(w.sent)
	_, _, err := w.core.Migrate("", 100, func(p patch.Result) { outcomes = append(outcomes, p) })
	require.NoError(w.t, err)
	w.news()
	return outcomes, w.names(told)
}

func TestPatches(t *testing.T) {
	type defs = []nodes.Definition
	var (
		a, b, c = upon("a"), upon("b"), upon("c")
		pay     = nodes.Emit("pay", events.RewardGrant, nil)
		ask     = nodes.Request("ask", "ask", nil, time.Hour)
		never   = func(nodes.Context) bool { return false }
		from1   = func(steps ...nodes.MigrationStep) nodes.Definition { return nodes.Migrate("t", 1, steps...) }
		tidy    = func(child nodes.Node) nodes.Node {
			return nodes.Finally("tidy", child, func(c nodes.Context, why nodes.Status) { c.Emit("tidy."+why.String(), nil) })
		}
		old, renewed = nodes.TreeVar("old", ""), nodes.TreeVar("new", 0)
	)
	for name, p := range map[string]struct {
		was     nodes.Definition
		played  string
		now     defs
		outcome patch.Outcome
		// atLoad is what loading sends, or part of the reason for being stuck.
		atLoad     string
		then, want string
	}{
		"insert behind":  {revision(1, a, b), "a", defs{revision(1, a, say("new"), c, b)}, patch.Unchanged, "", "b", "success"},
		"insert ahead":   {revision(1, a, b), "", defs{revision(1, a, say("new"), b)}, patch.Unchanged, "", "a b", "new success"},
		"remove behind":  {revision(1, a, pay, b), "a", defs{revision(1, b)}, patch.Unchanged, "", "b", "success"},
		"wrap in an if":  {revision(1, a), "", defs{revision(1, nodes.If(never, nodes.Sequence(c, a)))}, patch.Unchanged, "", "a", "success"},
		"wrap in a time": {revision(1, a), "1h", defs{revision(1, nodes.Timeout("x", time.Minute, a))}, patch.Unchanged, "", "59s 1s", "failure"},
		"wrap in a race": {revision(1, a), "", defs{revision(1, tidy(nodes.Race("x", c, a)))}, patch.Unchanged, "", "c", "tidy.success success"},
		"wrap in a guard that is false": {
			revision(1, a), "", defs{revision(1, nodes.Guard("x", never, a))}, patch.Completing, "failure", "", "",
		},
		"unwrap": {revision(1, nodes.Timeout("x", time.Minute, a)), "", defs{revision(1, a)}, patch.Unchanged, "", "1h a", "success"},
		"lower a count": {
			revision(1, upon("a", nodes.Times(10)), pay), "a a a a a a a a a",
			defs{revision(1, upon("a", nodes.Times(8)), pay)}, patch.Completing, "reward.grant success", "a", "",
		},
		"raise a count":  {revision(1, upon("a", nodes.Times(2))), "a", defs{revision(1, upon("a", nodes.Times(3)))}, patch.Unchanged, "", "a a", "success"},
		"lower a repeat": {revision(1, nodes.Repeat("x", 3, a)), "a a", defs{revision(1, nodes.Repeat("x", 2, a))}, patch.Completing, "success", "", ""},
		"another event":  {revision(1, a), "", defs{revision(1, nodes.Await("a", "z"))}, patch.Unchanged, "", "a z", "success"},
		"to a broadcast": {revision(1, a), "", defs{revision(1, upon("a", nodes.Broadcast()))}, patch.Unchanged, "", "!a", "success"},
		"a deadline carries over": {
			revision(1, nodes.Wait("x", time.Hour)), "20m", defs{revision(2, nodes.Wait("x", 9*time.Hour))}, patch.Unchanged, "", "40m", "success",
		},
		"add a branch": {revision(1, nodes.All("x", a, b)), "a", defs{revision(1, nodes.All("x", c, b, a))}, patch.Unchanged, "", "b c", "success"},
		"lower a quorum": {
			revision(1, nodes.AtLeast("x", 2, a, b, c)), "a", defs{revision(1, nodes.AtLeast("x", 1, a, b, c))}, patch.Completing, "success", "", "",
		},

		"remove the node":        {revision(1, a, b), "", defs{revision(2, b)}, patch.Stuck, `waits at "a"`, "a b", ""},
		"reward moved ahead":     {revision(1, pay, a), "", defs{revision(2, a, pay)}, patch.Stuck, `"pay" was before "a" and is now after it`, "a", ""},
		"reward moved behind":    {revision(1, a, pay), "", defs{revision(2, pay, a)}, patch.Stuck, `"pay" was after "a" and is now before it`, "a", ""},
		"remove an ended branch": {revision(1, nodes.All("x", a, b, c)), "a", defs{revision(2, nodes.All("x", b, c))}, patch.Stuck, "lost a branch", "b", ""},
		"a done step made a branch": {
			revision(1, a, b), "a", defs{revision(2, nodes.All("x", a, b))}, patch.Stuck, `would start "a"`, "", "",
		},
		"branches made steps": {revision(1, nodes.All("x", a, b)), "", defs{revision(2, a, b)}, patch.Stuck, "2 children running", "", ""},
		"move back over a reward": {
			revision(1, a, pay, b), "a", defs{revision(2, a, pay, c), from1(nodes.MoveTo("b", "a"))}, patch.Stuck, "which has paid", "a", "",
		},
		"restart over a reward": {revision(1, pay, a), "", defs{revision(2, pay, a), from1(nodes.Restart())}, patch.Stuck, "which has paid", "", ""},
		"a migration fails": {
			revision(1, a), "", defs{revision(2, a), from1(func(nodes.Save) error { return errors.New("no") })}, patch.Stuck, "version 1: no", "a", "",
		},
		"rename a running loop": {
			revision(1, nodes.Repeat("x", 3, a)), "a", defs{revision(1, nodes.Repeat("y", 3, a))}, patch.Stuck, `looks like "x"`, "", "",
		},
		"swap two steps": {revision(1, a, b), "", defs{revision(1, b, a)}, patch.Stuck, `"b" was after "a"`, "", ""},
		"move past a moved reward": {
			revision(1, a, pay, c), "", defs{revision(2, pay, b, c), from1(nodes.MoveTo("a", "b"))}, patch.Stuck, "twice or not at all", "", "",
		},
		"move behind a moved effect": {
			revision(1, say("give"), a), "", defs{revision(2, b, say("give")), from1(nodes.MoveTo("a", "b"))}, patch.Stuck, "twice or not at all", "", "",
		},
		"a migration panics": {revision(1, a), "", defs{revision(2, a), from1(func(nodes.Save) error { panic("no") })}, patch.Stuck, "panicked", "a", ""},

		"move beside a paid reward": {
			revision(1, pay, a), "", defs{revision(2, nodes.All("x", pay, b)), from1(nodes.MoveTo("a", "b"))}, patch.Stuck, "which has paid", "", "",
		},
		"move two branches into one sequence": {
			revision(1, nodes.All("x", a, b)), "", defs{revision(2, nodes.Sequence(c, ask)), from1(nodes.MoveTo("a", "c"), nodes.MoveTo("b", "ask"))},
			patch.Stuck, "also at", "", "",
		},

		"move two branches to one node": {
			revision(1, nodes.All("x", a, b), pay, c), "", defs{revision(2, pay, c), from1(nodes.MoveTo("a", "pay"), nodes.MoveTo("b", "pay"))},
			patch.Migrated, "reward.grant", "c", "success",
		},
		"a move ends the race that another is in": {
			revision(1, nodes.Race("x", a, b), c), "",
			defs{revision(2, nodes.Race("x", say("won"), pay), c), from1(nodes.MoveTo("a", "won"), nodes.MoveTo("b", "pay"))},
			patch.Migrated, "won", "c", "success",
		},
		"a wrapper that never started does not exit": {
			revision(1, a), "", defs{revision(1, nodes.Guard("x", never, tidy(a)))}, patch.Completing, "failure", "", "",
		},
		"move to itself in a new wrapper": {
			revision(1, nodes.Named("y", nodes.Sequence(say("hi"), a))), "",
			defs{revision(2, nodes.All("x", nodes.Named("y", nodes.Sequence(say("hi"), a)))), from1(nodes.MoveTo("y", "y"))},
			patch.Migrated, "hi", "a", "success",
		},
		"retire, and rename later": {
			revision(1, nodes.Finally("old", a, func(nodes.Context, nodes.Status) {})), "",
			defs{revision(3, tidy(a)), from1(nodes.Retire()), nodes.Migrate("t", 2, nodes.RenameNode("old", "tidy"))},
			patch.Migrated, "tidy.interrupted interrupted", "", "",
		},
		"rename": {
			revision(1, upon("a", nodes.Times(2))), "a",
			defs{revision(2, nodes.Await("z", "a", nodes.Times(2))), from1(nodes.RenameNode("a", "z"))}, patch.Migrated, "", "a", "success",
		},
		"move off a removed request": {
			revision(1, tidy(ask), b), "", defs{revision(2, tidy(c), say("skipped"), b), from1(nodes.MoveTo("ask", "b"))},
			patch.Migrated, "request.cancelled tidy.interrupted", "2h b", "success",
		},
		"move to the end": {revision(1, a, pay), "", defs{revision(2, pay), from1(nodes.MoveTo("a", "pay"))}, patch.Completing, "reward.grant success", "", ""},
		"move in one branch": {
			revision(1, nodes.All("x", nodes.Sequence(a, c), b)), "", defs{revision(2, nodes.All("x", c, b)), from1(nodes.MoveTo("a", "c"))},
			patch.Migrated, "", "c b", "success",
		},
		"restart": {revision(1, a, tidy(b)), "a", defs{revision(2, say("again"), c, tidy(a)), from1(nodes.Restart("b"))}, patch.Migrated, "tidy.interrupted again", "c a", "tidy.success success"},
		"retire":  {revision(1, tidy(a)), "", defs{revision(2, tidy(b)), from1(nodes.Retire("a"))}, patch.Migrated, "tidy.interrupted interrupted", "", ""},
		"trusted": {revision(1, pay, a), "", defs{revision(2, a, pay), from1(nodes.TrustOrder())}, patch.Unchanged, "", "a", "reward.grant success"},
		"change a variable": {
			revision(1, do("set", func(c nodes.Context) { old.Set(c, "four") }), a), "",
			defs{
				revision(2, a, nodes.Condition("four", func(c nodes.Context) bool { return renewed.Get(c) == 4 && old.Get(c) == "" })),
				from1(nodes.ChangeVar(old, renewed, func(s string) int { return len(s) })),
			}, patch.Migrated, "", "a", "success",
		},
		"chain": {
			revision(1, a), "", defs{revision(4, say("skipped"), c), nodes.Migrate("t", 3, nodes.MoveTo("b", "c")), from1(nodes.RenameNode("a", "b"))},
			patch.Migrated, "", "c", "success",
		},
		"rename the tree": {revision(1, upon("a", nodes.Broadcast())), "", defs{nodes.Tree("u", upon("a", nodes.Broadcast())), nodes.RenameTree("t", "u")}, patch.Migrated, "", "!a", "success"},
		"retire the tree": {revision(1, ask), "", defs{nodes.RetireTree("t")}, patch.Migrated, "request.cancelled interrupted", "2h", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := hosted(t, p.was)
			w.start(ann, "t")
			w.publish()
			w.story(p.played)
			w.restart(p.now...)
			outcomes, sent := w.migrate()
			require.Len(t, outcomes, 1)
			require.Equal(t, p.outcome, outcomes[0].Outcome, outcomes[0].Reason)
			if p.outcome == patch.Stuck {
				assert.Contains(t, outcomes[0].Reason, p.atLoad)
				assert.Empty(t, sent)
				assert.Equal(t, 1, w.store.count(record.AsidePrefix))
			} else {
				assert.Equal(t, p.atLoad, sent)
			}

			w.restart()
			_, again := w.migrate()
			assert.Empty(t, again, "a patch applies once")
			assert.Equal(t, p.want, w.story(p.then))
			if p.outcome != patch.Stuck {
				assert.Empty(t, w.state(ann).Trees)
				assert.Zero(t, w.store.count(record.TimerPrefix)+w.store.count(record.ListenerPrefix))
			}
		})
	}
}

func TestASaveSetAsideReturnsByItselfOnceAMappingShips(t *testing.T) {
	w := hosted(t, revision(1, nodes.Wait("nap", time.Hour), say("up")))
	w.start(ann, "t")
	renamed := revision(2, nodes.Wait("sleep", time.Hour), say("up"))
	w.restart(renamed)
	assert.Empty(t, w.story("2h"))
	w.restart(renamed, nodes.Migrate("t", 1, nodes.RenameNode("nap", "sleep")))
	assert.Equal(t, "up success", w.story("0s"))
	assert.Zero(t, w.store.count(record.AsidePrefix))
}

func TestARenamedSaveDoesNotJoinOtherRuns(t *testing.T) {
	u := nodes.Tree("u", upon("a"), say("paid"))
	for played, want := range map[string]string{"": "paid success", "a": ""} {
		w := hosted(t, revision(1, upon("z")), u)
		w.start(ann, "t")
		w.start(ann, "u")
		w.story(played)
		w.restart(u.Version(2), nodes.RenameTree("t", "u"), nodes.Migrate("u", 1, nodes.RenameNode("z", "a")))
		w.migrate()
		assert.Equal(t, 1, w.store.count(record.AsidePrefix))
		assert.Equal(t, want, w.story("a"))
	}
}

func TestAnOlderBinaryLeavesNewerSavesAlone(t *testing.T) {
	newer := revision(2, upon("a", nodes.Times(2)))
	w := hosted(t, newer)
	w.start(ann, "t")
	w.story("a")
	w.restart(revision(1, upon("a")))
	assert.Empty(t, w.story("a"))
	w.restart(newer)
	assert.Equal(t, "success", w.story("a"))
}

func TestVariablesMayBeAddedDroppedAndRenamed(t *testing.T) {
	coins, dropped := nodes.StateVar("coins", 0).GameSet(), nodes.StateVar("dropped", 0).GameSet()
	w := hosted(t, coins, dropped, revision(1, upon("a")))
	w.send(ann, events.StateSet, `{"coins":5,"dropped":1}`)
	w.start(ann, "t")
	gold, added := nodes.StateVar("gold", 0).Formerly("coins"), nodes.StateVar("added", 7)
	w.restart(gold, added, revision(1, upon("a"), nodes.Emit("tell", "tell", events.Data{"gold": gold, "added": added})))
	expect(t, w.send(ann, "a", ""), `tell {"added":7,"gold":5}`, finished("t", "success"))
}

func TestBreaksNamesTheNodesWhereSavesWouldStick(t *testing.T) {
	pay := nodes.Emit("pay", events.RewardGrant, nil)
	was := embedded(t, revision(1, upon("a"), pay, upon("b"), upon("c"), upon("d"))).Shapes()[0]
	breaks, err := embedded(t, revision(1, upon("a"), upon("b"), pay, upon("d"))).Breaks(was)
	require.NoError(t, err)
	assert.Len(t, breaks, 2)
	assert.ErrorContains(t, breaks["b"], "could run twice")
	assert.ErrorContains(t, breaks["c"], "no longer a node")
}

func TestBadMigrationsAreRefused(t *testing.T) {
	for want, d := range map[string]nodes.Definition{
		"no tree has this name":        nodes.Migrate("u", 1),
		"but is at version 2":          nodes.Migrate("t", 2),
		"has a nil step":               nodes.Migrate("t", 1, nil),
		"a tree still has this name":   nodes.RetireTree("t"),
		`renamed to "v", which is no`:  nodes.RenameTree("u", "v"),
		`renamed to "u", which is no `: nodes.RenameTree("u", "u"),
	} {
		_, err := invoker.New([]nodes.Definition{revision(2, upon("a")), d}, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestASaveSetAsideCannotBeStartedAgainUnderANewName(t *testing.T) {
	w := hosted(t, revision(1, say("paid"), upon("a")))
	w.start(ann, "t")
	w.restart(nodes.Tree("u", say("paid"), upon("b")), nodes.RenameTree("t", "u"))
	expect(t, w.start(ann, "u"))
}

func TestARewardRemovedAndPutBackAheadIsNotPaidAgain(t *testing.T) {
	pay := nodes.Emit("pay", events.RewardGrant, nil)
	w := hosted(t, revision(1, pay, upon("a")))
	w.start(ann, "t")
	w.restart(revision(1, upon("a")))
	w.migrate()
	w.restart(revision(1, upon("a"), pay))
	assert.Empty(t, w.story("a"))
}

func TestARenameCannotBeRolledBackUnawares(t *testing.T) {
	old := revision(1, upon("a"))
	w := hosted(t, nodes.Tree("u", upon("a")), nodes.RenameTree("t", "u"))
	w.start(ann, "u")
	_, err := invoker.New([]nodes.Definition{old}, w.cfg)
	require.ErrorContains(t, err, "the tree t has become the tree u")
	w.restart(old, nodes.RenameTree("u", "t"))
	assert.Equal(t, "success", w.story("a"))
}
