package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var village = []nodes.Definition{nodes.StateVar("gold", 0).GameSet(), quest.New("rat_cellar", quest.Count("rats", "kill", 5))}

// firstScene moves to a new folder that holds the tutorial's script, and returns the script.
func firstScene(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/first-scene.md")
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)```yarn\n(.*?)```").FindStringSubmatch(string(page))[1]
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("scenes", 0o750))
	saveScene(t, script)
	return script
}

func saveScene(t *testing.T, script string) {
	assert.NoError(t, os.WriteFile("scenes/gate.yarn", []byte(script), 0o600))
}

func typing(in io.Reader) Option { return Option{kong: kong.BindFor(in)} }

// A signalWriter calls a function when a text is written to it.
type signalWriter struct {
	strings.Builder
	on   string
	then func()
}

func (w *signalWriter) Write(text []byte) (int, error) {
	if strings.Contains(string(text), w.on) {
		w.then()
	}
	return w.Builder.Write(text)
}

func TestAWriterPlaysAndEditsAScene(t *testing.T) {
	script := firstScene(t)
	out := &signalWriter{on: "You again", then: func() { saveScene(t, strings.Replace(script, "Good night.", "Sleep well.", 1)) }}
	var stderr strings.Builder
	typed := typing(strings.NewReader("1\ny\n\nreload\nset $gold 2\n1\nset silver 1\n2\nquit\n"))
	status := run(t.Context(), strings.Fields("play --yarn scenes --set gold=10"), console{out, &stderr}, village, typed)
	assert.Equal(t, outcome{0, `Guard: Halt! The gate is shut for the night.
  1. Here are 5 coins.
  2. I am here about the rats.
  3. Good night.
> [request gold.take {"amount":5}: does the game agree? y or n]
> [open gate]
Guard: I never saw you.
[finished]
[press Enter to talk again, or type help or quit]
> Guard: You again.
  1. Here are 5 coins.
  2. I am here about the rats.
  3. Good night.
> [reloaded]
  1. Here are 5 coins.
  2. I am here about the rats.
  3. Sleep well.
>   -  Here are 5 coins. (not available)
  2. I am here about the rats.
  3. Sleep well.
> > > [quest.accepted {"quest":"rat_cellar"}]
Guard: Ask at the inn.
[finished]
[press Enter to talk again, or type help or quit]
> `, "error: 1 is not an option that you can take\nerror: variable \"silver\" is not one that the game may set\n"}, outcome{status, out.String(), stderr.String()})
}

func TestPlayStopsAtLoopsAndFailsOnFaults(t *testing.T) {
	firstScene(t)
	saveScene(t, "title: Start\n---\nagain\n<<jump Start>>\n===\ntitle: B\n---\n<<wait 90>>\n{1 / 0}\n===")
	got := invoke(t, nil, strings.Fields("play --yarn scenes"), typing(strings.NewReader("talk B")))
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, "is this a loop?]\n[press Enter to go on]\n> [left]\n[wait 1m30s]\n[failed]\n")
	assert.Contains(t, got.stderr, "scenes/gate.yarn:9:4: division by zero")

	got = invoke(t, nil, strings.Fields("play Nowhere --yarn scenes"))
	assert.Equal(t, outcome{1, "", "error: no node or dialog is titled \"Nowhere\": name one of [B, Start]\n"}, got)

	saveScene(t, "title: Start\n---\n<<Stop>>\n===")
	got = invoke(t, nil, strings.Fields("play --yarn scenes"), typing(strings.NewReader("quit")))
	assert.Contains(t, got.stderr, "warning: scenes/gate.yarn:3:1: Stop is not built in")
}

func TestPlayWaitsForAnAwaitedEvent(t *testing.T) {
	knock := []nodes.Definition{dialog.New("Start", nodes.Timeout("limit", time.Minute, nodes.Await("door", "door.opened")))}
	const waiting = "[waiting for you to send door.opened; Enter skips to the next timer]\n> "
	for typed, want := range map[string]string{"send door.opened": "[finished]", "\n": "[wait 1m0s]\n[failed]"} {
		assert.Contains(t, invoke(t, knock, []string{"play"}, typing(strings.NewReader(typed))).stdout, waiting+want)
	}
}

func TestPlaySpellsOutControlCharacters(t *testing.T) {
	firstScene(t)
	saveScene(t, "title: Start\n---\n<<declare $name = \"\">>\nI am {$name}.\n===")
	got := invoke(t, nil, []string{"play", "--yarn", "scenes", "--set", "name=a\x1bb"}, typing(strings.NewReader("quit")))
	assert.Contains(t, got.stdout, `I am a\u001bb.`+"\n")
}

func TestEveryCommandListsAllMistakesInScripts(t *testing.T) {
	script := firstScene(t)
	assert.Equal(t, 0, invoke(t, village, strings.Fields("check --strict --yarn scenes")).status)
	drawn := invoke(t, village, strings.Fields("graph Start --yarn scenes --format dot")).stdout
	for _, label := range []string{"request.gold.take", `\nGuard: You again.\n`, `\n→ Good night.\n`} {
		assert.Contains(t, drawn, label)
	}

	saveScene(t, strings.NewReplacer("rat_cellar", "rat_celar", "request_ok", "request_okay").Replace(script))
	for _, command := range []string{"check", "serve", "plan backup", "graph Start", "play"} {
		got := invoke(t, village, strings.Fields(command+" --yarn scenes"))
		assert.Equal(t, 1, got.status, command)
		assert.Contains(t, got.stdout+got.stderr, `scenes/gate.yarn:10:10: there is no function request_okay; did you mean "request_ok"?
scenes/gate.yarn:15:20: there is no quest "rat_celar"; did you mean "rat_cellar"?
`, command)
	}
}

func TestTagChangesOnlyTheTags(t *testing.T) {
	script := firstScene(t)
	assert.Equal(t, outcome{0, "scenes/gate.yarn: added 7 tags\n", ""}, invoke(t, nil, strings.Fields("tag --yarn scenes")))
	tagged, err := os.ReadFile("scenes/gate.yarn")
	require.NoError(t, err)
	assert.Equal(t, script, regexp.MustCompile(` #line:\w+`).ReplaceAllString(string(tagged), ""))
	assert.Equal(t, outcome{0, "every line has a tag\n", ""}, invoke(t, nil, strings.Fields("tag --yarn scenes")))
}
