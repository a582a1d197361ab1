package invoker_test

import (
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestBadEventIsRejectedAndChangesNothing(t *testing.T) {
	w := embedded(t, score, nodes.StateVar("secret", 0),
		nodes.Tree("t", nodes.Await("on", "go", nodes.Times(2))),
		nodes.Tree("needy", say("hello")).Needs(nodes.TreeVar("n", 0)),
	)
	w.start(ann, "t")
	for i, c := range []struct{ name, data, reason string }{
		{"go", `[1]`, "not a JSON object"},
		{"go", `null`, "not a JSON object"},
		{"go", `{"a":`, "not valid JSON"},
		{"go", "{\"a\":\"\xff\"}", "not UTF-8"},
		{"go", `{"a":1e999}`, "too large"},
		{"go", `{"a":"` + strings.Repeat("x", events.MaxBodyBytes) + `"}`, "over the limit"},
		{"go", strings.Repeat(`{"a":`, 33) + "1" + strings.Repeat("}", 33), "deeper than 32"},
		{"go.", ``, "is empty"},
		{events.TreeStart, `{"tree":"nope"}`, `unknown tree "nope"`},
		{events.TreeStart, ``, `"tree" is missing`},
		{events.TreeStart, `{"tree":7}`, "want a string, got 7"},
		{events.TreeStart, `{"tree":"needy","params":[]}`, "want an object"},
		{events.TreeStart, `{"tree":"needy"}`, `param "n" is missing`},
		{events.TreeStart, `{"tree":"needy","params":{"n":1.5}}`, "want an integer"},
		{events.TreeStop, `{"tree":"nope"}`, "unknown tree"},
		{events.TreeStop, `{}`, `"tree" is missing`},
		{events.StateSet, `{"score":1,"secret":1}`, `"secret" is not one that the game may set`},
		{events.StateSet, `{"score":"many"}`, "want an integer"},
		{events.Reply, `{"ok":true}`, `"to" is missing`},
		{events.Reply, `{"to":"1-1"}`, `"ok" is missing`},
		{events.Reply, `{"to":"1-1","ok":"yes"}`, "want a boolean"},
	} {
		before, _ := w.Query(ann, "state")
		require.Len(t, w.handle(events.Event{Owner: ann, Name: c.name, Data: events.Body(c.data), Sequence: uint64(i)}), 1, c.reason)
		got := w.sent[len(w.sent)-1]
		require.Equal(t, []any{events.EventRejected, ann, c.name, int64(i)},
			[]any{got.Name, got.Owner, got.Data.Get("event").Text(), got.Data.Get("sequence").Int()})
		require.Contains(t, got.Data.Get("reason").Text(), c.reason)
		after, err := w.Query(ann, "state")
		require.NoError(t, err)
		require.Equal(t, before, after, c.reason)
	}
	expect(t, w.send(ann, "unheard", `{}`))
	expect(t, w.send(ann, "go", ""))
	expect(t, w.send(ann, "go", ""), finished("t", "success"))
}

func TestRejectionWithNoUsableOwnerGoesToTheWorld(t *testing.T) {
	w := hosted(t)
	w.send("player", "go", "")
	w.handle(events.Event{Name: "news", Broadcast: true, Data: "7"})
	require.Len(t, w.sent, 2)
	for _, c := range w.sent {
		require.Equal(t, []any{events.EventRejected, events.MainWorld}, []any{c.Name, c.Owner})
	}
	require.Zero(t, w.store.count(record.OwnerPrefix))
}

func TestStateQuery(t *testing.T) {
	w := hosted(t, score, nodes.Tree("done", say("hi")), nodes.Tree("t", nodes.Race("r", nodes.Await("on", "go"), ask{"ask", 0})).Version(3))
	w.send(ann, events.StateSet, `{"score":1e1}`)
	w.start(ann, "done")
	w.start(ann, "t")
	w.restart()
	for o, want := range map[events.Owner]string{
		ann: `{"vars":{"score":10},"trees":[{"tree":"t","version":3,"active":["r","on","ask"],"listening":["go","reply"]}],
			"finished":{"done":"success"}}`,
		bob: `{"vars":{},"trees":[],"finished":{}}`,
	} {
		got, err := w.Query(o, "state")
		require.NoError(t, err)
		require.JSONEq(t, want, string(got))
	}
	var refused *invoker.QueryError
	_, err := w.Query(ann, "mood")
	require.ErrorAs(t, err, &refused)
	require.Equal(t, "unknown_query", refused.Code)
}

func TestBadDefinitionsAreAllRefusedWithTheirPaths(t *testing.T) {
	_, err := invoker.New([]nodes.Definition{
		nodes.Tree("t",
			say("twice"),
			nodes.Race("r", say("twice"), nodes.Selector(), nodes.Wait("minus", -1), nil),
			nodes.WaitBetween("range", 2, 1),
			nodes.Await("", "go"),
			nodes.Await("wild", "go.>"),
			nodes.Await("never", "go", nodes.Times(0)),
			nodes.Await("nan", "go", nodes.Where("n", math.NaN())),
			nodes.Exec("nil", nil),
			nodes.AtLeast("greedy", 2, say("one")),
			nodes.Emit("huge", "x", events.Data{"text": strings.Repeat("\n", events.MaxBodyBytes-100)}),
			nodes.Emit("nested", "x", events.Data{"list": []any{score}}),
			say("a/b"),
		),
		nodes.Tree("t", say("again")),
		nodes.Tree("empty"),
		nodes.Tree("two words", say("hi")),
		nodes.Tree("stage", say("hi")).After(nodes.Tree("ghost")),
		score, nodes.StateVar("score", ""), nil,
	}, invoker.Config{})
	for _, want := range []string{
		`t/r/twice: duplicate id "twice", first used at t/twice`,
		"t/r/selector[1]: has no children", "t/r/minus: has the negative duration", "t/r: child 4 is nil",
		"t/range: waits from 2ns to 1ns", "t/await[3]: needs an id", `t/wild: name "go.>"`, "t/never: counts 0 events",
		`t/nan: filter on "n"`, "t/nil: has a nil function", "t/greedy: needs 2 successes of 1",
		"t/huge: data is over the limit", `t/nested: field "list"`, "t/a/b: bad id",
		"t: two trees have this name", "empty: has no children", `tree name "two words"`,
		`stage: follows the tree "ghost"`, `variable "score": defined as both int64 and string`, "definition 8 is nil",
	} {
		require.ErrorContains(t, err, want)
	}
}

func TestLoggerGetsFaultsAndAtDebugEveryStep(t *testing.T) {
	logged := func(level slog.Level) string {
		var out strings.Builder
		logger := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: level}))
		w := newWorld(t, invoker.Config{Logger: logger}, nil, []nodes.Definition{
			nodes.Tree("t", nodes.Await("on", "go", nodes.Where("n", 1)), do("bad", func(nodes.Context) { panic("boom") })),
		})
		w.start(ann, "t")
		w.send(ann, "go", `{"n":2}`)
		w.send(ann, "go", `{"n":1}`)
		return out.String()
	}
	quiet, verbose := logged(slog.LevelInfo), logged(slog.LevelDebug)
	require.Equal(t, 1, strings.Count(quiet, "\n"))
	require.Contains(t, quiet, `level=ERROR msg=fault owner=player.ann tree=t path=t/bad event=go error="panic: boom" stack=`)
	for _, want := range []string{"init", "filtered", "heard", "exit"} {
		require.Contains(t, verbose, "level=DEBUG msg="+want+" owner=player.ann tree=t path=t/on ")
	}
	require.Contains(t, verbose, "path=t/bad event=go result=failure")
}
