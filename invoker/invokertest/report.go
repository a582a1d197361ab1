package invokertest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// A report stays readable, however long the story and however many its owners.
const (
	shownSteps    = 8
	shownLines    = 30
	shownOwners   = 4
	shownCommands = 10
	shownColumns  = 600
)

// A stepLog remembers the latest steps of the live run.
type stepLog struct {
	steps  int
	recent []loggedStep
}

type loggedStep struct {
	title string
	// traces are the step's last, since that is where a fault is.
	traces   []invoker.Trace
	omitted  int
	commands []events.Command
}

// begin opens a step, and returns its title with its number.
func (j *stepLog) begin(title string) string {
	j.steps++
	title = fmt.Sprintf("step %d: %s", j.steps, title)
	j.recent = append(j.recent[max(0, len(j.recent)-shownSteps+1):], loggedStep{title: title})
	return title
}

func (j *stepLog) note(t invoker.Trace) {
	if len(j.recent) == 0 {
		j.recent = []loggedStep{{title: "before the first step"}}
	}
	e := &j.recent[len(j.recent)-1]
	if e.traces = append(e.traces, t); len(e.traces) > shownLines {
		e.traces = e.traces[1:]
		e.omitted++
	}
}

func (j *stepLog) sent(commands []events.Command) { j.recent[len(j.recent)-1].commands = commands }

// report puts a problem above the trees of the owners concerned and the recent steps.
func (s *Story) report(problem string) string {
	lines := strings.Split(problem, "\n")
	owners := []events.Owner{s.owner()}
	for _, e := range slices.Backward(s.stepLog.recent) {
		for _, t := range e.traces {
			if len(owners) < shownOwners && !slices.Contains(owners, t.Owner) {
				owners = append(owners, t.Owner)
			}
		}
	}
	for _, owner := range owners {
		lines = append(append(lines, ""), s.drawOwner(owner)...)
	}
	lines = append(lines, "")
	for _, e := range s.stepLog.recent {
		lines = append(lines, e.draw()...)
	}
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func (w *session) drawOwner(owner events.Owner) []string {
	state, err := w.live.State(owner)
	if err != nil {
		return []string{fmt.Sprintf("%s: %v", owner, err)}
	}
	lines := []string{string(owner) + " runs no tree"}
	if len(state.Trees) > 0 {
		lines[0] = string(owner) + " (* is active)"
	}
	outlines := w.live.Env.Catalog.Outlines()
	for _, t := range state.Trees {
		if t.SetAside {
			lines = append(lines, fmt.Sprintf("    %s is set aside at %q", t.Tree, t.Active))
			continue
		}
		i := slices.IndexFunc(outlines, func(o invoker.Outline) bool { return o.Name == t.Tree })
		lines = append(lines, drawTree(outlines[i], t.Active)...)
	}
	for _, tree := range slices.Sorted(maps.Keys(state.Finished)) {
		lines = append(lines, fmt.Sprintf("    %s last ended in %s", tree, state.Finished[tree]))
	}
	for _, name := range slices.Sorted(maps.Keys(state.Vars)) {
		lines = append(lines, fmt.Sprintf("    %s = %s", name, state.Vars[name]))
	}
	return lines
}

func drawTree(tree invoker.Outline, activeIDs []string) []string {
	// A node with no id is active when one below it is.
	active := make([]bool, len(tree.Nodes))
	for i, n := range slices.Backward(tree.Nodes[1:]) {
		if active[i+1] || slices.Contains(activeIDs, n.ID) {
			active[i+1], active[n.Parent] = true, true
		}
	}
	lines := []string{"  * " + tree.Name}
	depth := make([]int, len(tree.Nodes))
	for i, n := range tree.Nodes[1:] {
		depth[i+1] = depth[n.Parent] + 1
		line := "    "
		if active[i+1] {
			line = "  * "
		}
		line += strings.Repeat("  ", depth[i+1]) + strings.TrimSpace(n.Kind+" "+n.ID)
		for _, sub := range n.Events {
			line += ", on " + sub.Name
			for _, f := range sub.Filters {
				if f.Test == nil {
					line += fmt.Sprintf(" %s=%s", f.Field, f.Want)
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (e *loggedStep) draw() []string {
	lines := []string{e.title}
	if e.omitted > 0 {
		lines = append(lines, fmt.Sprintf("    (%d lines left out)", e.omitted))
	}
	for i, t := range e.traces {
		// The title already tells of the game's own event.
		if i > 0 || t.Kind != invoker.TraceEvent || t.Event.Broadcast {
			lines = append(lines, "    "+describe(t))
		}
	}
	if len(e.commands) > 0 {
		lines = append(lines, "    sent "+list(e.commands))
	}
	if len(lines) == 1 {
		lines[0] += " (nothing followed)"
	}
	return lines
}

func describe(t invoker.Trace) string {
	where := cmp.Or(t.Path, string(t.Owner))
	switch {
	case t.Kind == invoker.TraceEvent:
		return fmt.Sprintf("%s gets %s", t.Owner, show(t.Event.Name, t.Event.Data))
	case t.Kind == invoker.TraceExit:
		return fmt.Sprintf("exit %s: %s", where, t.Status)
	case t.Filter != nil && t.Filter.Test != nil:
		return fmt.Sprintf("filtered %s: its When is false", where)
	case t.Filter != nil:
		return fmt.Sprintf("filtered %s: wants %s=%s, given %s", where, t.Filter.Field, t.Filter.Want, t.Event.Data.Get(t.Filter.Field))
	case t.Err != nil:
		return fmt.Sprintf("%s %s: %v", t.Kind, where, t.Err)
	}
	return fmt.Sprintf("%s %s", t.Kind, where)
}

func show(name string, data events.Body) string {
	if data == "" || data == "{}" {
		return name
	}
	return name + " " + string(data)
}

func list(commands []events.Command) string {
	if len(commands) == 0 {
		return "none"
	}
	var shown []string
	for _, c := range commands[:min(len(commands), shownCommands)] {
		text := show(c.Name, c.Data)
		if c.Owner != Player {
			text += " for " + string(c.Owner)
		}
		shown = append(shown, text)
	}
	if more := len(commands) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}

// printable keeps a player's text from flooding or steering a terminal.
func printable(line string) string {
	var out strings.Builder
	for _, r := range line {
		switch {
		case out.Len() >= shownColumns:
			return out.String() + "..."
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
