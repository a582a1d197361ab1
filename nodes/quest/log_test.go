package quest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func textsOf(english, german string) *dialog.Texts {
	return dialog.LoadTexts(fstest.MapFS{"en.json": {Data: []byte(english)}, "de.json": {Data: []byte(german)}}, "en")
}

func logPage(s *story, args data) (page quest.LogPage) {
	s.QueryWith("quest.log", args, &page)
	return page
}

func logEntry(s *story, name string) quest.LogEntry {
	return logPage(s, data{"quest": name}).Quests[0]
}

func namesIn(entries []quest.LogEntry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Quest)
	}
	return names
}

// logChanges takes all commands, and returns those about the log.
func logChanges(t *testing.T, s *story) (changes []quest.LogChange) {
	for _, c := range s.Commands() {
		if c.Name == "quest.log" {
			change, err := events.As[quest.LogChange](c.Data.Value())
			require.NoError(t, err)
			changes = append(changes, change)
		}
	}
	return changes
}

func onlyChange(t *testing.T, s *story) quest.LogEntry {
	t.Helper()
	changes := logChanges(t, s)
	require.Len(t, changes, 1)
	require.Len(t, changes[0].Quests, 1)
	return changes[0].Quests[0]
}

func TestLogShowsOnlyTheCurrentSteps(t *testing.T) {
	s := play(t, quest.New("a",
		nodes.Await("meet", "talk", nodes.Times(2)),
		quest.WithOptional("camp",
			nodes.All("both", nodes.Await("fire", "light"), nodes.Sequence(quest.Count("wood", "chop", 2), nodes.Await("stack", "stack"))),
			nodes.Await("song", "sing"), nodes.Await("trap", "trip"),
		),
		nodes.Wait("night", time.Hour),
		kill,
	).HideSteps("trap"))
	steps := func() (shown []string) {
		s.Commands()
		for _, step := range logEntry(s, "a").Steps {
			shown = append(shown, fmt.Sprintf("%s %d/%d optional=%t done=%t", step.ID, step.Count, step.Target, step.Optional, step.Done))
		}
		return shown
	}
	assert.Empty(t, steps())
	take(s, "a").Send("talk")
	assert.Equal(t, []string{"meet 1/2 optional=false done=false"}, steps())
	s.Send("talk").Send("light").Send("chop")
	assert.Equal(t, []string{"fire 1/1 optional=false done=true", "wood 1/2 optional=false done=false", "song 0/1 optional=true done=false"}, steps())
	s.Send("chop").Send("sing")
	assert.Equal(t, []string{
		"fire 1/1 optional=false done=true", "wood 2/2 optional=false done=true", "stack 0/1 optional=false done=false", "song 1/1 optional=true done=true",
	}, steps())
	s.Send("stack")
	assert.Empty(t, steps(), "a Wait has no text")
	s.Advance(time.Hour)
	assert.Equal(t, []string{"kill 0/1 optional=false done=false"}, steps())
}

func TestLogTextsFollowTheLanguageAndTheirArguments(t *testing.T) {
	hero, prey := nodes.StateVar("hero", "stranger").GameSet(), nodes.TreeVar("prey", "")
	texts := textsOf(`{
		"a.title": "A task for {{.hero}}", "a.description": "Hunt.", "category.side": "Side quests", "a.step.rest": "Rest",
		"a.step.n": {"one": "Slay a {{.prey}}", "other": "Slay {{.target}} of {{.prey}}, {{.count}} so far"},
		"b.title": "Later", "b.locked": "Hunt first."
	}`, `{"a.title": "Ein Auftrag für {{.hero}}"}`)
	a := quest.New("a", quest.Count("n", "kill", 2), nodes.Wait("rest", time.Hour)).Needs(prey).Category("side").TextArgs(data{"hero": hero})
	s := play(t, a, quest.Log(texts), quest.New("b", pay).After(a), hero)

	s.Send("quest.accept", data{"quest": "a", "params": data{"prey": "boar"}})
	first := logChanges(t, s)[0]
	assert.True(t, first.Reset)
	e, b := first.Quests[0], first.Quests[1]
	assert.Equal(t, []string{"A task for stranger", "Hunt.", "Side quests", "Slay 2 of boar, 0 so far"}, []string{e.Title, e.Description, e.CategoryText, e.Steps[0].Text})
	assert.Equal(t, quest.Locked, b.Status)
	assert.Equal(t, quest.Lock{Kind: quest.LockAfter, Quests: []string{"a"}}, b.Lock)
	assert.Equal(t, "Hunt first.", b.LockText)
	assert.Empty(t, b.Description)
	assert.JSONEq(t, `{"gold":1}`, b.Rewards[0].Data.String())

	assert.Equal(t, "A task for Ann", onlyChange(t, s.Send("state.set", data{"hero": "Ann"})).Title)
	e = onlyChange(t, s.Send("dialog.language", data{"lang": "de-AT"}))
	assert.Equal(t, []string{"Ein Auftrag für Ann", "Hunt."}, []string{e.Title, e.Description})
	s.Send("jump").ExpectNothing().Send("kill").Commands()
	assert.Equal(t, "Rest", onlyChange(t, s.Send("kill")).Steps[0].Text)
}

func TestLogTextsAreCheckedAndExported(t *testing.T) {
	texts := textsOf(`{"a.title": "{{.hero}}", "a.description": "Hunt."}`, `{"a.description": "Jagt."}`)
	var inventory dialog.Inventory
	inv, err := invoker.New(list{quest.Log(texts), quest.New("a", kill), &inventory}, invoker.Config{})
	require.NoError(t, err)
	warnings := errors.Join(inv.Warnings()...)
	assert.ErrorContains(t, warnings, `a: text "a.step.kill" is missing in en`)
	assert.ErrorContains(t, warnings, `text "a.title" wants an argument`)
	assert.ErrorContains(t, warnings, `text "a.title" is missing in de`)
	assert.Len(t, inv.Warnings(), 3, "none is about an optional text")
	sheets, err := inventory.Export("de", dialog.ExportOptions{})
	require.NoError(t, err)
	assert.Contains(t, string(sheets["de.csv"]), "The quest's title.")
}

func TestLogRefusesBadDefinitions(t *testing.T) {
	for want, definitions := range map[string]list{
		"listed twice":    {quest.Log(nil), quest.Log(nil)},
		`hides "typo"`:    {quest.New("a", kill).HideSteps("typo")},
		"its category":    {quest.New("a", kill).Category("")},
		"on a blackboard": {quest.New("a", kill).TextArgs(data{"n": nodes.TreeVar("n", 0)})},
	} {
		_, err := invoker.New(definitions, invoker.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestLogPagesAndFilters(t *testing.T) {
	first := quest.New("q0", kill).Category("main")
	definitions := list{first, quest.New("secret", kill).After(first).HiddenWhileLocked(), quest.New("raid", kill).For("party")}
	for i := 1; i < 5; i++ {
		definitions = append(definitions, quest.New(fmt.Sprint("q", i), nodes.Await("x", "x")).Category("side"))
	}
	s := take(take(take(play(t, definitions...), "q3"), "q1"), "q0")
	pages := func(args data) (all [][]string) {
		for {
			page := logPage(s, args)
			if all = append(all, namesIn(page.Quests)); page.Next == "" {
				return all
			}
			args["after"] = page.Next
		}
	}
	assert.Equal(t, [][]string{{"q0", "q1"}, {"q2", "q3"}, {"q4"}}, pages(data{"limit": 2}))
	assert.Equal(t, [][]string{{"q0", "q1"}, {"q3"}}, pages(data{"limit": 2, "status": "active"}))
	assert.Equal(t, [][]string{{"q1", "q3"}}, pages(data{"limit": 2, "status": "active", "category": "side"}))
	s.Send("kill").Commands()
	assert.Equal(t, [][]string{{"secret", "q2", "q4"}}, pages(data{"status": "available"}))
	assert.Equal(t, [][]string{{"q0"}}, pages(data{"category": "main"}))
}

func TestLogRefusesBadArguments(t *testing.T) {
	inv, err := invoker.New(list{quest.New("a", kill)}, invoker.Config{})
	require.NoError(t, err)
	for args, want := range map[events.Body]string{
		`[]`: "not a JSON object", `{"limit":`: "not valid JSON", `{"statsu":"active"}`: `unknown field "statsu"`, `{"limit":"2"}`: "the number limit",
		`{"limit":501}`: "want 1 to 500", `{"status":"done"}`: `status "done"`, `{"quest":"b"}`: `unknown quest "b"`, `{"after":"b"}`: "first page",
	} {
		_, err := inv.QueryWith("player.1", "quest.log", args)
		refusal, ok := errors.AsType[*invoker.QueryError](err)
		require.True(t, ok, args)
		assert.Equal(t, "bad_arguments", refusal.Code)
		assert.Contains(t, refusal.Message, want)

		_, err = inv.QueryWith("player.1", "journal", args)
		assert.NoError(t, err, "a query that takes no arguments ignores them")
	}
}

func TestLogFitsInMessages(t *testing.T) {
	definitions := list{quest.Log(nil), quest.New("huge", quest.Reward("pay", data{"scroll": strings.Repeat("x", 200_000)}))}
	for i := range 10 {
		definitions = append(definitions, quest.New(fmt.Sprint("q", i), quest.Reward("pay", data{"scroll": strings.Repeat("x", 50_000)})))
	}
	s := invokertest.New(t, definitions, invokertest.WithoutRestarts()).Send("online")
	var sent []quest.LogEntry
	for i, change := range logChanges(t, s) {
		assert.Equal(t, i == 0, change.Reset)
		sent = append(sent, change.Quests...)
	}
	require.Len(t, sent, 11)
	assert.Equal(t, quest.LogEntry{Quest: "huge", Status: quest.Available, CanAccept: true, Cut: true}, sent[0])
	assert.Equal(t, "q2", logPage(s, nil).Next)
}

func TestLogFollowsTheCalendarInAQuietWorld(t *testing.T) {
	s := play(t, quest.Log(nil), quest.New("a", kill).Resets(quest.Daily("18:00", "UTC")))
	evening := s.Now().Add(6 * time.Hour)
	e := onlyChange(t, take(s, "a"))
	assert.Equal(t, []any{evening, evening, int64(6 * 3600)}, []any{e.Deadline, e.ResetsAt, e.SecondsLeft})
	s.Advance(time.Hour).ExpectNothing()
	assert.EqualValues(t, 5*3600, logEntry(s, "a").SecondsLeft)
	assert.Equal(t, quest.Available, onlyChange(t, s.Advance(5*time.Hour)).Status, "it has expired")

	take(s, "a").Send("kill").Commands()
	assert.Equal(t, quest.Available, onlyChange(t, s.Advance(24*time.Hour)).Status, "it has been reset")
	s.Advance(100 * time.Hour).ExpectNothing()

	next := evening.Add(6 * oneDay)
	assert.Equal(t, next, onlyChange(t, s.Send("online")).ResetsAt, "it has not been taken")
	assert.Equal(t, next.Add(oneDay), onlyChange(t, s.Advance(oneDay)).ResetsAt)
	s.Send("offline").Advance(3 * oneDay).ExpectNothing()
}

func TestASeasonDoesNotWakeThoseWhoWentOffline(t *testing.T) {
	spring := quest.NewSeason("spring", "2030-03-01 00:00", "2030-04-01 00:00", "UTC")
	s := play(t, quest.Log(nil), quest.New("a", kill).During(spring))
	assert.Equal(t, quest.LockSeason, onlyChange(t, s.Send("online")).Lock.Kind)
	gone := s.As("player.gone").Send("online").Advance(time.Hour).Send("offline")
	gone.Commands()

	assert.Equal(t, quest.Available, onlyChange(t, s.Advance(70*24*time.Hour)).Status)
	gone.ExpectNothing()
	assert.Equal(t, quest.Available, onlyChange(t, gone.Send("online")).Status)
}

func TestAPatchReachesTheLogInAQuietWorld(t *testing.T) {
	content := func(title string, target int) list {
		texts := textsOf(`{"a.title": "`+title+`"}`, `{}`)
		return list{quest.Log(texts), quest.New("a", quest.Count("n", "kill", target)), quest.New("b", kill)}
	}
	// The run of a began before the log was turned on.
	s := take(play(t, content("Old", 5)[1:]...), "a")
	s = invokertest.New(t, content("Old", 5), invokertest.From(s.Snapshot()))
	s.Send("kill").Commands()

	s = invokertest.New(t, content("New", 5), invokertest.From(s.Snapshot()))
	assert.Equal(t, "New", onlyChange(t, s.Advance(time.Second)).Title)
	s = invokertest.New(t, content("New", 3), invokertest.From(s.Snapshot()))
	assert.EqualValues(t, 3, onlyChange(t, s.Advance(time.Second)).Steps[0].Target)
}

func TestAFaultyTestCostsTheLogOnlyItsQuest(t *testing.T) {
	broken := quest.New("broken", kill).When(func(nodes.Context) bool { panic("oops") })
	inv, err := invoker.New(list{quest.Log(nil), broken, quest.New("a", kill)}, invoker.Config{})
	require.NoError(t, err)
	require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: events.Online}))
	entry := `{"quest":"a","order":1,"status":"available","can_accept":true}`
	assert.JSONEq(t, `{"reset":true,"quests":[`+entry+`]}`, string(inv.Commands()[0].Data))
	answer, err := inv.Query("player.1", "quest.log")
	require.NoError(t, err)
	assert.Contains(t, string(answer), `"quests":[`+entry+`]`)
}
