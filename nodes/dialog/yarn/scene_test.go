package yarn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

// folder holds one script. A script with no header of its own is the body of the node Start.
func folder(script string) fstest.MapFS {
	if !strings.HasPrefix(script, "title:") {
		script = "title: Start\n---\n" + script
	}
	return fstest.MapFS{"a.yarn": {Data: []byte(script + "\n===\n")}}
}

// node ends the node before it, and begins another.
func node(title string, headers ...string) string {
	return "\n===\ntitle: " + strings.Join(append([]string{title}, headers...), "\n") + "\n---\n"
}

// A scene is a story that is told in short: see [scene.heard]. It is restored from its save after every step.
type scene struct {
	*invokertest.Story
	t    *testing.T
	game []nodes.Definition
	// before holds the commands that were still unread when a script was edited.
	before []events.Command
}

func open(t *testing.T, files fstest.MapFS, game []nodes.Definition, options ...invokertest.Option) *scene {
	project, err := yarn.Load(files, yarn.Options{Game: game})
	require.NoError(t, err)
	return &scene{invokertest.New(t, slices.Concat(game, project.Definitions), options...), t, game, nil}
}

func play(t *testing.T, script string, game ...nodes.Definition) *scene {
	return open(t, folder(script), game)
}

// edit patches the world with another script, and has the player come back.
func (s *scene) edit(script string) *scene {
	unread := s.Commands()
	next := open(s.t, folder(script), s.game, invokertest.From(s.Snapshot()))
	next.before = slices.Concat(s.before, unread)
	next.Send(events.Online)
	return next
}

func (s *scene) talk() *scene {
	s.Send("dialog.start", events.Data{"dialog": "Start"})
	return s
}

func (s *scene) prompt() events.Value {
	var answer struct{ Open events.Value }
	s.Query("dialog", &answer)
	return answer.Open
}

// next acknowledges the open line.
func (s *scene) next() *scene {
	s.Send("dialog.choose", events.Data{"prompt": s.prompt().Get("prompt")})
	return s
}

func (s *scene) pick(number int) *scene {
	p := s.prompt()
	s.Send("dialog.choose", events.Data{"prompt": p.Get("prompt"), "choice": p.Get("choices").Index(number - 1).Get("id")})
	return s
}

func (s *scene) reply(ok bool, data ...events.Data) *scene {
	s.Reply(ok, data...)
	return s
}

// heard acknowledges lines up to the next question, wait or ending, and compares all that the game
// has been sent since the last call. A prompt that was sent again counts once.
func (s *scene) heard(want ...string) *scene {
	s.t.Helper()
	for p := s.prompt(); !p.IsNil() && p.Get("choices").Len() == 0; p = s.prompt() {
		s.next()
	}
	var got []string
	for _, c := range slices.CompactFunc(s.Commands(), func(a, b events.Command) bool { return a.Name == "dialog.prompt" && a.Data == b.Data }) {
		got = append(got, inShort(c))
	}
	require.Equal(s.t, want, got)
	return s
}

func inShort(c events.Command) string {
	data := c.Data.Value()
	switch c.Name {
	case "dialog.command":
		return "<<" + data.Get("text").Text() + ">>"
	case "dialog.ended":
		return data.Get("reason").Text()
	case "dialog.prompt":
		text := data.Get("text").Text()
		for choice := range data.Get("choices").Items() {
			form := "[%s]"
			if !choice.Get("enabled").Bool() {
				form = "(%s)"
			}
			text += fmt.Sprintf(form, choice.Get("text").Text())
		}
		return text
	}
	return c.Name + " " + string(c.Data)
}
