package playtest_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func script(body string) []nodes.Definition {
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte("title: Start\n---\n" + body + "\n===")}}, yarn.Options{})
	if err != nil {
		panic(err)
	}
	return project.Definitions
}

func Example() {
	content, _ := playtest.Register(script("Mae: Tea?\n<<wait 2>>\n-> Yes.\n  <<pour tea>>\n-> No."))
	session, _ := playtest.New(content, playtest.Config{
		OnAnswer: func(prompt, choice events.Value) { fmt.Println(prompt.Get("text").Text() + choice.Get("text").Text()) },
		OnWait:   func(d time.Duration) { fmt.Println(d) },
		OnCommand: func(c events.Command) {
			if c.Name == dialog.ScriptCommand {
				fmt.Println(c.Data.Get("text").Text())
			}
		},
	})
	_ = session.Talk("Start", events.Value{})
	_ = session.Advance(true)
	_ = session.Choose(session.Prompt().Get("choices").Index(0).Get("id").Text())
	// Output:
	// Tea?
	// 2s
	// Yes.
	// pour tea
}

func register(t *testing.T, definitions []nodes.Definition) *playtest.Content {
	content, err := playtest.Register(definitions)
	require.NoError(t, err)
	return content
}

func start(t *testing.T, definitions []nodes.Definition, cfg playtest.Config) *playtest.Session {
	cfg.Now, cfg.OnFault = noon, func(err error) { t.Error(err) }
	s, err := playtest.New(register(t, definitions), cfg)
	require.NoError(t, err)
	return s
}

func text(s *playtest.Session) string { return s.Prompt().Get("text").Text() }

func TestAdvanceLeavesTimeForAnEvent(t *testing.T) {
	knock := dialog.New("knock", nodes.Timeout("limit", time.Minute, nodes.Await("door", "door.opened")))
	s := start(t, []nodes.Definition{knock}, playtest.Config{})
	require.NoError(t, s.Talk("knock", events.Value{}))
	require.NoError(t, s.Advance(true))
	assert.Equal(t, noon, s.Now().UTC())
	assert.Equal(t, []events.Event{{Name: "door.opened"}}, s.Awaited())

	taken, err := s.Send("door.shut", "")
	require.NoError(t, err)
	assert.False(t, taken)
	taken, err = s.Send("door.opened", "")
	require.NoError(t, err)
	assert.True(t, taken)
	assert.False(t, s.Talking())
}

func TestRewindTakesBackTimeAndRequestsAndKeepsAnEdit(t *testing.T) {
	const body = "<<request gold.take amount=5>>\nMae: %s {request_ok()} #line:a"
	s := start(t, script(fmt.Sprintf(body, "Paid?")), playtest.Config{})
	require.NoError(t, s.Talk("Start", events.Value{}))
	asked, err := s.Checkpoint()
	require.NoError(t, err)
	require.ErrorContains(t, s.Talk("Start", events.Value{}), "before the game has answered")
	require.NoError(t, s.Rewind(asked))

	require.NoError(t, s.Skip(time.Hour))
	assert.Empty(t, s.Requests())
	assert.Regexp(t, `(?i)^Paid\? false$`, text(s))
	require.NoError(t, s.Reload(register(t, script(fmt.Sprintf(body, "Settled?")))))

	require.NoError(t, s.Rewind(asked))
	assert.Equal(t, noon, s.Now().UTC())
	require.NoError(t, s.Reply(s.Requests()[0].ID, true, events.Value{}))
	assert.Regexp(t, `(?i)^Settled\? true$`, text(s))
	assert.Empty(t, s.Requests())
}

func TestSetsEveryKindOfVariable(t *testing.T) {
	game := []nodes.Definition{nodes.StateVar("gold", 0).GameSet(), nodes.StateVar("rank", "page"), nodes.WorldVar("fair", false)}
	s := start(t, game, playtest.Config{World: map[string]events.Value{"fair": events.Bool(true), "gone": events.Int(1)}})
	assert.Equal(t, playtest.Variable{Name: "fair", Value: events.Bool(true), Set: true, World: true}, s.Variables()[0])
	for name, value := range map[string]events.Value{"gold": events.Int(3), "rank": events.String("knight"), "fair": events.Bool(false)} {
		require.ErrorContains(t, s.Set(name, events.List()), name)
		require.NoError(t, s.Set(name, value))
	}
	assert.Equal(t, []playtest.Variable{
		{Name: "fair", Value: events.Bool(false), Set: true, World: true},
		{Name: "gold", Value: events.Int(3), Set: true}, {Name: "rank", Value: events.String("knight"), Set: true},
	}, s.Variables())
}

func TestAnExportedPlayerKeepsItsRequest(t *testing.T) {
	definitions := script("<<request gold.take amount=5>>\nMae: Thanks.")
	original, err := invoker.New(definitions, invoker.Config{Now: noon})
	require.NoError(t, err)
	require.NoError(t, original.HandleEvent(events.Event{Owner: "player.7", Name: "dialog.start", Data: `{"dialog":"Start","lang":"de"}`}))
	exported, err := original.Export("player.7")
	require.NoError(t, err)

	s := start(t, definitions, playtest.Config{Export: exported})
	assert.Equal(t, "player.7 de", string(s.Player())+" "+s.Language())
	require.Len(t, s.Requests(), 1)
	assert.Equal(t, "gold.take", s.Requests()[0].Name)
	require.NoError(t, s.Reply(s.Requests()[0].ID, true, events.Value{}))
	assert.Equal(t, "Thanks.", text(s))
}

func TestSkipEndsAmongEndlessTimers(t *testing.T) {
	ticks := 0
	clock := nodes.Tree("clock", nodes.Forever("again", nodes.Sequence(nodes.Wait("second", time.Second), nodes.Emit("tick", "tick", nil))))
	s := start(t, []nodes.Definition{clock}, playtest.Config{OnCommand: func(events.Command) { ticks++ }})
	_, err := s.Send(events.TreeStart, `{"tree":"clock"}`)
	require.NoError(t, err)
	require.NoError(t, s.Skip(time.Minute))
	assert.Equal(t, 60, ticks)
	require.NoError(t, s.Skip(24*365*time.Hour))
	assert.Less(t, ticks, 3000)
	assert.Equal(t, 2031, s.Now().Year())
	assert.ErrorContains(t, s.Skip(200*24*365*time.Hour), "to the year 2150")
}
