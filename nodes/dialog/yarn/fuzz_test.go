package yarn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

// FuzzLoad finds a script that is neither refused with places, nor registered and played without a panic.
func FuzzLoad(f *testing.F) {
	f.Add(shop)
	f.Add(fmt.Sprintf(passage, 1, 1) + node("N1", "when: once", "subtitle: a") + "<<return>>" + node("N1", "when: dice(2) == 1"))
	f.Add(`<<accept_quest errand n={1}>>` + "\n<<raise a b=\"c d\">>\n<<wait {2}>>\n<<give 1>>\n<<set_saliency random>>\n<<call dice(2)>>\n<<jump {\"Start\"}>>")
	game := []nodes.Definition{gold, errand, yarn.Command("give", func(...int) {})}
	f.Fuzz(func(t *testing.T, script string) {
		project, err := yarn.Load(folder(script), yarn.Options{Game: game})
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				require.Regexp(t, `^a\.yarn:\d+:\d+: `, line)
			}
			return
		}
		world, err := invoker.New(append(project.Definitions, game...), invoker.Config{Trace: func(trace invoker.Trace) {
			assert.NotContains(t, fmt.Sprint(trace.Err), "runtime error")
		}})
		if err != nil {
			require.Regexp(t, `^a\.yarn:\d+:\d+: .*(is over|bytes)`, err.Error())
			return
		}
		next := events.Event{Owner: "player.1", Name: "dialog.start", Data: `{"dialog":"Start"}`}
		for range 10 {
			require.NoError(t, world.HandleEvent(next))
			for _, c := range world.Commands() {
				if c.Name == "dialog.prompt" {
					answer := events.Data{"prompt": c.Data.Get("prompt"), "choice": c.Data.Get("choices").Index(0).Get("id").Text()}
					next.Name = "dialog.choose"
					next.Data, err = answer.Body()
					require.NoError(t, err)
				}
			}
		}
	})
}

func TestBlocksNestAsDeepAsTheManualSays(t *testing.T) {
	var script strings.Builder
	script.WriteString("title: Start\nwhen: always\nsubtitle: deep\n---\n")
	for depth := range 90 {
		fmt.Fprintf(&script, "%s=> %d\n", strings.Repeat(" ", depth), depth)
	}
	project, err := yarn.Load(folder(script.String()), yarn.Options{})
	require.NoError(t, err)
	_, err = invoker.New(project.Definitions, invoker.Config{})
	require.NoError(t, err)
}
