package yarn_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

var suite = flag.String("yarn-tests", "", "the folder of Yarn Spinner's conformance files")

// suiteFunctions are those that the conformance files call.
var suiteFunctions = []nodes.Definition{
	yarn.Function("assert", func(holds bool) (bool, error) {
		if !holds {
			return false, errors.New("it does not hold")
		}
		return true, nil
	}),
	yarn.Function("add_three_operands", func(a, b, c int) int { return a + b + c }),
	yarn.Function("dummy_number", func() int { return 1 }),
	yarn.Function("dummy_bool", func() bool { return true }),
	yarn.Function("dummy_string", func() string { return "string" }),
	yarn.Function("set_objective_complete", func(string) bool { return true }),
	yarn.Function("is_objective_active", func(string) bool { return true }),
	yarn.Function("get_quest_status", func(string) string { return "InProgress" }),
	yarn.Function("some_function", func(int) bool { return true }),
}

func suiteFiles(t *testing.T, pattern string) []string {
	if *suite == "" {
		t.Skip("needs -yarn-tests")
	}
	paths, err := filepath.Glob(filepath.Join(*suite, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func loadSuiteFile(t *testing.T, path string, strategy dialog.Strategy) (yarn.Project, error) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return yarn.Load(fstest.MapFS{filepath.Base(path): {Data: data}}, yarn.Options{Game: suiteFunctions, Strategy: strategy})
}

func TestSuiteFailuresAreRefusedWithTheirPlace(t *testing.T) {
	for _, path := range suiteFiles(t, "ParseFailures/*.yarn") {
		_, err := loadSuiteFile(t, path, 0)
		require.Error(t, err, path)
		for line := range strings.Lines(err.Error()) {
			assert.Regexp(t, "^"+regexp.QuoteMeta(filepath.Base(path))+`:\d+:\d+: \S`, line)
		}
	}
}

func TestSuitePlans(t *testing.T) {
	for _, path := range suiteFiles(t, "*.testplan") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, mode := range []string{"straight", "restored"} {
			t.Run(filepath.Base(path)+"/"+mode, func(t *testing.T) {
				r := &planRunner{t: t, script: strings.TrimSuffix(path, "testplan") + "yarn", restores: mode == "restored"}
				r.rebuild()
				for run := range strings.SplitSeq(strings.TrimPrefix(string(text), "\ufeff"), "\n---") {
					r.run(run)
				}
			})
		}
	}
}

// A planRunner plays the game's part in a test plan, by events and commands alone.
type planRunner struct {
	t        *testing.T
	script   string
	restores bool
	strategy dialog.Strategy
	world    *invoker.Invoker
	epoch    uint64

	// start is the node to begin at, and is empty once the run has begun.
	start  string
	unread []events.Command
	// prompt is the one that awaits an answer, and listed counts its options that the plan has named.
	prompt events.Value
	listed int
}

// rebuild compiles the script afresh, and gives the new world nothing but the old one's save.
func (r *planRunner) rebuild() {
	project, err := loadSuiteFile(r.t, r.script, r.strategy)
	require.NoError(r.t, err)
	r.epoch++
	world, err := invoker.New(project.Definitions, invoker.Config{Epoch: r.epoch, Trace: func(trace invoker.Trace) {
		assert.NoError(r.t, trace.Err, trace.Path)
	}})
	require.NoError(r.t, err)
	if r.world != nil {
		saved, err := r.world.Snapshot()
		require.NoError(r.t, err)
		require.NoError(r.t, world.Restore(saved))
	}
	r.world = world
}

func (r *planRunner) send(name string, data events.Data) {
	body, err := data.Body()
	require.NoError(r.t, err)
	require.NoError(r.t, r.world.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: body}))
	if r.unread = append(r.unread, r.world.Commands()...); r.restores {
		r.rebuild()
	}
}

// next plays on until the game is sent a command, which must have this name.
func (r *planRunner) next(name string) events.Value {
	if r.start != "" {
		r.send("dialog.start", events.Data{"dialog": r.start})
	} else if !r.prompt.IsNil() {
		require.Zero(r.t, r.prompt.Get("choices").Len(), "the plan selects none of %s", r.prompt)
		r.send("dialog.choose", events.Data{"prompt": r.prompt.Get("prompt")})
	}
	r.start, r.prompt = "", events.Value{}
	require.NotEmpty(r.t, r.unread, "want %s", name)
	c := r.unread[0]
	require.Equal(r.t, name, c.Name, "its data is %s", c.Data)
	if r.unread = r.unread[1:]; name == "dialog.prompt" {
		r.prompt = c.Data.Value()
	}
	return c.Data.Value()
}

var (
	planStep = regexp.MustCompile(`^(\w+):?\s*(.*)`)
	planText = regexp.MustCompile("^`(.*)`")
)

// run plays one conversation, which must end where the plan does.
func (r *planRunner) run(plan string) {
	r.start = "Start"
	for line := range strings.Lines(plan) {
		step := planStep.FindStringSubmatch(strings.TrimSpace(line))
		if step == nil {
			require.Regexp(r.t, `^\s*(#|$)`, line)
			continue
		}
		switch rest := step[2]; step[1] {
		case "line":
			r.compare(rest, r.next("dialog.prompt"))
			require.Zero(r.t, r.prompt.Get("choices").Len())
		case "option":
			if r.listed == 0 {
				require.Empty(r.t, r.next("dialog.prompt").Get("text").Text())
			}
			choice := r.prompt.Get("choices").Index(r.listed)
			r.compare(rest, choice)
			require.Equal(r.t, !strings.HasSuffix(rest, "[disabled]"), choice.Get("enabled").Bool(), rest)
			r.listed++
		case "select":
			r.choose(rest)
		case "command":
			require.Equal(r.t, strings.Trim(rest, "`"), r.next("dialog.command").Get("text").Text())
		case "set":
			name, value, _ := strings.Cut(strings.TrimPrefix(rest, "$"), " = ")
			r.send(events.StateSet, events.Data{name: events.Body(`{"v":` + value + "}").Get("v")})
		case "saliency":
			strategies := map[string]dialog.Strategy{"first": dialog.First, "best_least_recently_seen": dialog.BestLeastRecentlyViewed}
			require.Contains(r.t, strategies, rest)
			r.strategy = strategies[rest]
			r.rebuild()
		case "node":
			r.start = rest
		case "stop": // It is the last step of its run, and may be left out.
		default:
			r.t.Fatalf("unknown step %q", line)
		}
	}
	require.Equal(r.t, "finished", r.next("dialog.ended").Get("reason").Text())
	require.Empty(r.t, r.unread)
}

func (r *planRunner) choose(number string) {
	n, err := strconv.Atoi(number)
	require.NoError(r.t, err)
	require.Equal(r.t, r.listed, r.prompt.Get("choices").Len())
	answer := events.Data{"prompt": r.prompt.Get("prompt")}
	if n > 0 {
		answer["choice"] = r.prompt.Get("choices").Index(n - 1).Get("id")
	}
	r.prompt, r.listed = events.Value{}, 0
	r.send("dialog.choose", answer)
}

// compare checks a line or an option. A plan has the speaker in the text, and what follows a # after it is a comment.
func (r *planRunner) compare(step string, got events.Value) {
	want := planText.FindStringSubmatch(step)
	require.NotNil(r.t, want, step)
	text := got.Get("text").Text()
	if speaker := got.Get("speaker").Text(); speaker != "" {
		text = strings.TrimSpace(speaker + ": " + text)
	}
	require.Equal(r.t, want[1], text)
}
