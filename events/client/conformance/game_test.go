package conformance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const (
	gameToken = "conformance-token"
	tickEvery = 2 * time.Millisecond
)

// A game is a driver, and all that a real game would keep in memory and in its save.
type game struct {
	*process
	t   *testing.T
	url string
	// applied has the commands whose effects the game holds. A kill takes it back to the save.
	applied []events.Command
	save    struct {
		state   string
		applied int
	}
	answers, intents, errors []string
}

// start runs a driver from the last save.
func (g *game) start(hold bool) {
	if command := strings.Fields(*driverCommand); len(command) > 0 {
		g.process = start(g.t, nil, command...)
	} else {
		g.process = start(g.t, []string{roleVariable + "=driver"}, os.Args[0], *fault)
	}
	g.applied = g.applied[:g.save.applied]
	g.do("open %s %s %s %s", g.url, gameToken, map[bool]string{false: "0", true: "1"}[hold], g.save.state)
}

// do gives the driver a line that it must not refuse.
func (g *game) do(format string, args ...any) {
	g.t.Helper()
	line := fmt.Sprintf(format, args...)
	require.Equal(g.t, "ok", g.try(line), "the answer to %.100q", line)
}

// try gives the driver a line, and returns its "ok" or its refusal.
func (g *game) try(line string) string {
	g.t.Helper()
	for len(g.output) > 0 {
		g.take(<-g.output, false)
	}
	_, err := fmt.Fprintln(g.input, line)
	require.NoError(g.t, err, "the driver has ended")
	for {
		printed := g.readLine(g.t, fmt.Sprintf("the answer to %.100q", line))
		if printed == "ok" || strings.HasPrefix(printed, "refused") {
			return printed
		}
		g.take(printed, line == "tick")
	}
}

func (g *game) take(printed string, inTick bool) {
	g.t.Helper()
	kind, rest, _ := strings.Cut(printed, " ")
	switch words := strings.SplitN(rest, " ", 3); {
	case kind == "state":
		g.save.state, g.save.applied = rest, len(g.applied)
		return
	case kind == "command" && len(words) == 3:
		cmd := events.Command{Owner: events.Owner(words[0]), Name: words[1], Data: events.Body(words[2])}
		require.NoError(g.t, cmd.Data.Validate(), printed)
		g.applied = append(g.applied, cmd)
	case kind == "answer":
		g.answers = append(g.answers, rest)
	case kind == "intent":
		g.intents = append(g.intents, rest)
	case kind == "error":
		g.errors = append(g.errors, rest)
	default:
		require.FailNow(g.t, "the driver printed a line that is not in the protocol", "%.200q", printed)
	}
	require.True(g.t, inTick || *eventLoop, "a callback ran outside tick: %.200q", printed)
}

// until runs the game's loop until something is done.
func (g *game) until(what string, done func() bool) {
	g.t.Helper()
	ticks := time.Tick(tickEvery)
	for deadline := time.Now().Add(waitLimit); !done(); <-ticks {
		if time.Now().After(deadline) {
			require.FailNow(g.t, "timed out waiting until "+what, "the client's last errors: %q", g.errors[max(0, len(g.errors)-3):])
		}
		g.do("tick")
	}
}

// run runs the game's loop for a time, which gives the client a chance to do what it must not.
func (g *game) run(d time.Duration) {
	g.t.Helper()
	end := time.Now().Add(d)
	g.until("time has passed", func() bool { return time.Now().After(end) })
}

// commands returns the applied commands that have one of the names.
func (g *game) commands(names ...string) []events.Command {
	return slices.DeleteFunc(slices.Clone(g.applied), func(cmd events.Command) bool { return !slices.Contains(names, cmd.Name) })
}
