package world_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// These tests are of package quest's index. They are here because they need repairs, steps of the
// calendar and observers, which the public Invoker does not offer.

// An onlooker turns the index off, so that its world tries every quest.
type onlooker struct{}

func (onlooker) Variable(_, _, _ string)           {}
func (onlooker) Result(_, _, _ string)             {}
func (onlooker) Event(_, _ string, _ events.Event) {}
func (onlooker) Command(string, events.Command)    {}

// A questPlan is the random choices that make one quest.
type questPlan struct {
	renames, version          int
	after, test, other, reset int
	auto, instant, party      bool
}

// A questBook is content that can be edited at random.
type questBook struct {
	random *rand.Rand
	plans  []questPlan
	limit  int
}

const bookQuests, bookVars = 16, 3

func bookVar(i int) nodes.Var[int] { return nodes.StateVar(fmt.Sprint("v", i%bookVars), 0).GameSet() }

func newQuestBook(random *rand.Rand) *questBook {
	b := &questBook{random: random, plans: make([]questPlan, bookQuests), limit: 2 + random.IntN(bookQuests)}
	for i := range b.plans {
		b.plans[i] = questPlan{
			after: random.IntN(3*i + 1), test: random.IntN(10), other: random.IntN(bookQuests), reset: random.IntN(9),
			auto: random.IntN(4) > 0, instant: random.IntN(5) == 0, party: i >= bookQuests-2,
		}
	}
	return b
}

func (b *questBook) name(i int) string { return fmt.Sprint("q", i, "_", b.plans[i].renames) }

func (b *questBook) edit() {
	i := b.random.IntN(bookQuests)
	switch p := &b.plans[i]; b.random.IntN(7) {
	case 0:
		p.after = b.random.IntN(3*i + 1)
	case 1:
		p.test = b.random.IntN(10)
	case 2:
		p.reset = b.random.IntN(9)
	case 3:
		p.auto = !p.auto
	case 4:
		p.renames++
	case 5:
		p.version++
	case 6:
		b.limit = 2 + b.random.IntN(bookQuests)
	}
}

func (b *questBook) definitions() []nodes.Definition {
	all := []nodes.Definition{quest.Limit(b.limit), quest.Party{Kind: "party", MinSize: 1, MaxSize: 2}}
	for i := range bookVars {
		all = append(all, bookVar(i))
	}
	for i, p := range b.plans {
		all = append(all, b.define(i))
		for n := range p.renames {
			all = append(all, nodes.RenameTree(fmt.Sprint("q", i, "_", n), fmt.Sprint("q", i, "_", n+1)))
		}
		for n := range p.version {
			// Forgetting a record changes what is available, outside any step.
			all = append(all, nodes.Migrate(b.name(i), uint64(n+1), func(s nodes.Save) error {
				if name := "$" + b.name(p.other) + "/"; s.Load(nodes.OwnerState, name).Get("status").Text() == "completed" {
					s.Store(nodes.OwnerState, name, events.Value{})
				}
				return nil
			}))
		}
	}
	return all
}

func (b *questBook) define(i int) quest.Def {
	p, pay := b.plans[i], quest.Reward("pay", events.Data{"gold": 1})
	if p.party {
		pay = pay.ToMembers()
	}
	steps := []nodes.Node{
		nodes.Await("work", fmt.Sprint("work", i%4)), pay,
		nodes.Exec("note", func(c nodes.Context) error { bookVar(i).Set(c, i%3); return nil }),
	}
	if p.instant {
		steps = steps[1:]
	}
	q := quest.New(b.name(i), steps...).Version(uint64(p.version + 1))
	if p.party {
		q = q.For("party")
	}
	if p.after < i && b.plans[p.after].party == p.party {
		switch earlier := b.name(p.after); {
		case p.other%3 == 0:
			q = q.AfterFailureNamed(earlier)
		case p.other%3 == 1 && !p.party:
			q = q.AfterAnyNamed(earlier, b.name(p.after/2))
		default:
			q = q.AfterNamed(earlier)
		}
	}
	if !p.party && b.hasRivals(i) {
		q = q.Exclusive("rivals")
	}
	if p.auto {
		q = q.Auto()
	}
	if i%5 == 0 {
		q = q.Within(30 * time.Hour)
	}
	periods := []quest.Period{
		quest.Daily("05:00", "Europe/Berlin"), quest.Daily("21:00", "UTC"), quest.Daily("09:00", "UTC"), quest.Weekly(time.Friday, "05:00", "UTC"),
	}
	if p.reset < len(periods) {
		q = q.Resets(periods[p.reset])
	} else if p.reset == len(periods) {
		q = q.Repeatable()
	} else if p.reset == len(periods)+1 {
		q = q.Cooldown(20 * time.Hour)
	}
	if i%4 == 1 {
		q = q.During(seasonOf(10*i, 100*i+50*p.test))
	}
	other := b.name(p.other)
	tests := []func(nodes.Context) bool{
		func(c nodes.Context) bool { return bookVar(p.other).Get(c) == 1 },
		func(c nodes.Context) bool { return bookVar(bookVar(p.other).Get(c)).Get(c) == 2 },
		func(c nodes.Context) bool { return quest.StatusOf(c, other) == quest.Completed },
		func(c nodes.Context) bool { result, ran := c.Result(other); return ran && result == nodes.Running },
		func(c nodes.Context) bool { result, ran := c.Result(other); return ran && result != nodes.Running },
		func(c nodes.Context) bool { return c.Now().Hour() < 8 },
		func(c nodes.Context) bool { return c.Clock()/time.Hour%3 == 0 },
	}
	if p.test < len(tests) {
		q = q.When(tests[p.test])
	}
	return q
}

// hasRivals picks three quests that no other comes after, so that none needs two of them.
func (b *questBook) hasRivals(i int) bool {
	var last []int
	for j := range bookQuests - 2 {
		if !slices.ContainsFunc(b.plans[j+1:], func(p questPlan) bool { return p.after == j || p.after/2 == j }) {
			last = append(last, j)
		}
	}
	return len(last) >= 3 && slices.Contains(last[:3], i)
}

var bookOwners = []events.Owner{"player.1", "player.2", "party.1"}

// move returns something that may happen to a world.
func (b *questBook) move(t *testing.T) func(*world.World) error {
	r := b.random
	e := events.Event{Owner: bookOwners[r.IntN(len(bookOwners))]}
	name, variable := b.name(r.IntN(bookQuests)), bookVar(r.IntN(bookVars)).Spec().Name
	hours := time.Duration(1+r.IntN([]int{6, 30, 400}[r.IntN(3)])) * time.Hour
	var data events.Data
	handle := (*world.World).HandleEvent
	switch r.IntN(16) {
	case 0, 1:
		return func(w *world.World) error { return w.Update(hours) }
	case 2:
		by := hours * time.Duration(1-2*r.IntN(2))
		return func(w *world.World) error { w.StepCalendar(w.Now().Add(by)); return nil }
	case 3:
		return func(w *world.World) error {
			exported, err := w.Export(e.Owner)
			require.NoError(t, err)
			require.NoError(t, w.Erase(e.Owner))
			_, err = w.Import(exported, e.Owner)
			return err
		}
	case 4:
		handle, data = (*world.World).HandleRepair, events.Data{"action": []string{"complete", "fail"}[r.IntN(2)], "tree": name}
	case 5:
		handle, data = (*world.World).HandleRepair, events.Data{"action": "set", "variable": variable, "value": r.IntN(3)}
	case 6, 7:
		e.Name, data = events.StateSet, events.Data{variable: r.IntN(3)}
	case 8, 9:
		e.Name, data = []string{"quest.accept", "quest.abandon"}[r.IntN(2)], named(name)
	case 10:
		e.Owner, e.Name = "party.1", []string{"party.join", "party.join", "party.leave"}[r.IntN(3)]
		data = events.Data{"player": 1 + r.IntN(2)}
	default:
		e.Name = fmt.Sprint("work", r.IntN(5))
	}
	e.Data = exec.MustBody(data)
	return func(w *world.World) error { return handle(w, e) }
}

// reopen returns a world of these definitions, with the save of another if there is one.
func reopen(t *testing.T, definitions []nodes.Definition, earlier *world.World) *world.World {
	w, err := world.New(definitions, world.Config{Now: opening})
	require.NoError(t, err)
	if earlier != nil {
		saved, err := earlier.Snapshot()
		require.NoError(t, err)
		require.NoError(t, w.Restore(saved))
		w.Rebase(earlier.Now())
	}
	return w
}

func savedIndex(t *testing.T, w *world.World, o events.Owner) string {
	answer, err := w.Ask(o, func(s nodes.Scope) (any, error) { return s.Load(nodes.OwnerState, state.CacheVar), nil })
	require.NoError(t, err)
	return string(answer)
}

func TestTheQuestIndexGivesTheResultsOfTryingEveryQuest(t *testing.T) {
	t.Parallel()
	accepted, indexed := 0, 0
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		book := newQuestBook(random)
		// Only the restless world is restarted and evicted between patches.
		var scanning, steady, restless *world.World
		for step := range 200 {
			if step == 0 || random.IntN(25) == 0 {
				book.edit()
				all := book.definitions()
				scanning, steady, restless = reopen(t, all, scanning), reopen(t, all, steady), reopen(t, all, restless)
				scanning.Runner.Observe(onlooker{})
			}
			move := book.move(t)
			for _, w := range []*world.World{scanning, steady, restless} {
				require.NoError(t, move(w))
			}
			want := scanning.Flush().Commands
			require.Equal(t, want, steady.Flush().Commands, "seed %d, step %d", seed, step)
			require.Equal(t, want, restless.Flush().Commands, "seed %d, step %d", seed, step)
			accepted += len(slices.DeleteFunc(want, func(c events.Command) bool { return c.Name != "quest.accepted" }))

			o := bookOwners[random.IntN(len(bookOwners))]
			var exports []string
			for _, w := range []*world.World{scanning, steady, restless} {
				exported, err := w.Export(o)
				require.NoError(t, err)
				exports = append(exports, string(exported))
			}
			require.Equal(t, exports[0], exports[1], "seed %d, step %d", seed, step)
			require.Equal(t, exports[0], exports[2], "seed %d, step %d", seed, step)
			index := savedIndex(t, steady, o)
			require.Equal(t, index, savedIndex(t, restless, o), "seed %d, step %d", seed, step)
			if index != savedIndex(t, scanning, o) {
				indexed++
			}
			for _, w := range []*world.World{scanning, steady, restless} {
				w.Commands() // those of a patch that the export led to
			}
			switch random.IntN(20) {
			case 0:
				restless = reopen(t, book.definitions(), restless)
			case 1, 2, 3:
				restless.Evict()
				restless.Evict()
			}
		}
	}
	assert.Greater(t, accepted, 20*int(*seeds))
	assert.Greater(t, indexed, 50*int(*seeds))
}

// questWork plays a game with so many story lines, of which a player has finished every second, and
// returns the reads and When calls of the same few steps.
func questWork(t *testing.T, lines int) map[string][2]uint64 {
	var calls uint64
	level, mood, daily := bookVar(0), bookVar(1), quest.Daily("05:00", "UTC")
	reached := func(least int) func(nodes.Context) bool {
		return func(c nodes.Context) bool { calls++; return level.Get(c) >= least }
	}
	define := func(name string) quest.Def { return quest.New(name, nodes.Await("work", name)) }
	hunt := quest.New("hunt", quest.Count("kill", "kill", 3))
	all := []nodes.Definition{
		level, mood, quest.Limit(3), hunt, define("sequel").After(hunt).Auto(), define("elite").When(reached(9)).Auto(),
		define("chore").Resets(daily), define("errand"), define("spare"),
	}
	for i := range lines {
		first := define(fmt.Sprint("first", i))
		all = append(all, first,
			define(fmt.Sprint("second", i)).After(first).When(reached(0)).Auto(), define(fmt.Sprint("daily", i)).Resets(daily))
	}
	w := reopen(t, all, nil)
	send := func(name string, data events.Data) (sent []string) {
		require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: exec.MustBody(data)}))
		for _, c := range w.Commands() {
			sent = append(sent, c.Name)
		}
		return sent
	}
	for i := 0; i < lines; i += 2 {
		for _, name := range []string{"first", "second", "daily"} {
			send("quest.accept", named(fmt.Sprint(name, i)))
			require.Contains(t, send(fmt.Sprint(name, i), nil), "quest.completed")
		}
	}
	send("quest.accept", named("hunt"))

	work := map[string][2]uint64{}
	count := func(step, name string, data events.Data, want ...string) {
		reads, before := w.Runner.Reads, calls
		require.Equal(t, want, send(name, data), step)
		work[step] = [2]uint64{w.Runner.Reads - reads, calls - before}
	}
	count("a kill", "kill", nil, "quest.progress")
	w = reopen(t, all, w)
	count("a kill after a restart", "kill", nil, "quest.progress")
	count("a variable that no test reads", events.StateSet, events.Data{"v1": 1})
	count("a variable that a test reads", events.StateSet, events.Data{"v0": 1})
	count("a completion", "kill", nil, "quest.progress", "quest.completed", "quest.accepted")
	count("accepting a daily", "quest.accept", named("chore"), "quest.accepted")
	count("accepting another", "quest.accept", named("errand"), "quest.accepted")
	count("a refusal at the limit", "quest.accept", named("spare"), "quest.refused")
	count("an unlock at the limit", events.StateSet, events.Data{"v0": 9})
	require.NoError(t, w.Update(24*time.Hour))
	count("a reset", "online", nil, "quest.failed", "quest.accepted")
	return work
}

func TestAStepsWorkGrowsWithNeitherDefinitionsNorFinishedQuests(t *testing.T) {
	t.Parallel()
	few := questWork(t, 10)
	assert.Equal(t, few, questWork(t, 300))
	assert.Zero(t, few["a kill"][1])
	assert.Zero(t, few["a variable that no test reads"][1])
	assert.EqualValues(t, 1, few["a variable that a test reads"][1])
	assert.EqualValues(t, 1, few["a kill after a restart"][1])
}

func TestQuestsThatWaitForRoomAreNotAllTriedAgain(t *testing.T) {
	t.Parallel()
	const limit = 10
	reads := func(quests int) (completion, cold uint64) {
		all := []nodes.Definition{quest.Limit(limit)}
		for i := range quests {
			name := fmt.Sprint("q", i)
			all = append(all, quest.New(name, nodes.Await("work", name)).Auto())
		}
		w := reopen(t, all, nil)
		send := func(name string, commands int) uint64 {
			before := w.Runner.Reads
			require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: name}))
			require.Len(t, w.Commands(), commands)
			return w.Runner.Reads - before
		}
		send("hello", limit)
		completion = send("q3", 2) // the next quest takes its place
		w = reopen(t, all, w)
		return completion, send("hello", 0)
	}
	completion, cold := reads(20)
	completionOfMany, coldOfMany := reads(300)
	assert.Equal(t, completion, completionOfMany)
	assert.Equal(t, cold, coldOfMany)
}

func TestTheQuestIndexIsHiddenFromUsers(t *testing.T) {
	t.Parallel()
	w := reopen(t, newQuestBook(rand.New(rand.NewPCG(1, 0))).definitions(), nil)
	require.NoError(t, w.HandleEvent(events.Event{Owner: "player.1", Name: events.StateSet, Data: `{"v0":1}`}))
	require.NotEqual(t, "null", savedIndex(t, w, "player.1"))
	view, err := w.View("player.1")
	require.NoError(t, err)
	answer, err := w.Query("player.1", "state")
	require.NoError(t, err)
	exported, err := w.Export("player.1")
	require.NoError(t, err)
	for _, shown := range []string{view.Vars.String(), string(answer), string(exported)} {
		assert.Contains(t, shown, `"v0"`)
		assert.NotContains(t, shown, state.CacheVar)
	}
}
