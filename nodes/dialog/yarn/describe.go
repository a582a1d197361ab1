package yarn

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// This file describes a script's steps by the statements that they were compiled from.

// Written returns a line with its expressions in place, for drawings.
func (w *words) Written(_ nodes.Surroundings, key string) string {
	if line := w.program.Lines[key]; line != nil {
		return writtenLine(line)
	}
	return ""
}

func writtenLine(line *syntax.Line) string {
	var pairs []string
	for i, arg := range line.Args {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), "{"+syntax.Format(arg)+"}")
	}
	return strings.NewReplacer(pairs...).Replace(line.Text)
}

func writtenCommand(s *syntax.Command) string {
	var text strings.Builder
	for _, part := range s.Text.Parts {
		if text.WriteString(part.Text); part.Text == "" {
			text.WriteString("{" + syntax.Format(s.Args[part.Arg]) + "}")
		}
	}
	return strings.TrimSpace(text.String())
}

// explained gives a step the place and the words of its statement.
func (p *program) explained(s syntax.Statement, step nodes.Node) nodes.Node {
	return nodes.Explain(sourceAt(s.Position()).Locate(step), func(d *nodes.Description) { p.describe(s, d) })
}

// describe mends what a step says of itself, where that would speak of the compiler's functions.
func (p *program) describe(s syntax.Statement, d *nodes.Description) {
	switch s := s.(type) {
	case *syntax.Line:
		d.Title = "Line"
		speaker := parseSource(s).Speaker()
		if said, named := strings.CutPrefix(d.Text, speaker+":"); named && speaker != "" {
			d.Title, d.Text = speaker+" says", strings.TrimSpace(said)
		} else if d.Text == "" && s.If != nil { // the step is the test around the line
			d.Title = "If " + syntax.Format(s.If)
		}
	case *syntax.Options:
		for i, it := range s.Items {
			b := &d.Branches[i]
			b.Title, b.Details, b.Source = "Choice", conditions("Can be chosen only if ", it.Line.Condition), sourceAt(it.Line.Pos)
		}
	case *syntax.LineGroup:
		d.Title, d.Branches = "One of these lines", nil
		for i, it := range s.Items {
			d.Branches = append(d.Branches, branchAt(it.Line.Pos, fmt.Sprint("Variant ", i+1), conditions("Only if ", it.Line.Condition), false))
		}
	case *syntax.Once:
		first, later := d.Branches[0], d.Branches[1]
		d.Title, d.Branches = "Once", []nodes.Branch{branchAt(s.Pos, "The first time", conditions("Only if ", syntax.Condition{If: s.If}), first.Empty)}
		if !later.Empty {
			d.Branches = append(d.Branches, branchAt(s.Pos, "Otherwise", nil, false))
		}
	case *syntax.Set:
		d.Title = "Set $" + s.Variable.Name + " to " + syntax.Format(s.Value)
	case *syntax.CallStatement:
		d.Title = "Call " + syntax.Format(s.Call)
	case *syntax.Jump:
		if _, fixed := literal(s.Target); !fixed {
			d.Title = "Jump to {" + syntax.Format(s.Target) + "}"
			if s.Detour {
				d.Title = "Go through {" + syntax.Format(s.Target) + "}, and come back"
			}
		}
	case *syntax.Command:
		p.describeCommand(s, d)
	}
}

func (p *program) describeCommand(s *syntax.Command, d *nodes.Description) {
	switch name, _ := s.Words[0].Literal(); {
	case d.Hidden:
	case name == "set_saliency":
		d.Title = "From here on, groups choose by " + s.Words[1].Expand(nil)
	case builtInCommand(name) != nil:
		if name == "request" { // The node around it turns its failure into request_ok().
			last := &d.Details[len(d.Details)-1]
			*last = strings.Replace(*last, "Fails if", "Goes on with request_ok() false if", 1)
		}
		if len(s.Args) > 0 {
			d.Details = append(d.Details, "Written as <<"+writtenCommand(s)+">>")
		}
	case p.game.commands[name] != nil:
		d.Title = "Run <<" + writtenCommand(s) + ">>"
	default:
		d.Title = "Tell the game <<" + writtenCommand(s) + ">>"
	}
}

func conditions(lead string, when ...syntax.Condition) (lines []string) {
	for _, c := range when {
		if c.If != nil {
			lines = append(lines, lead+syntax.Format(c.If))
		}
		if c.Once {
			lines = append(lines, "Only once for each player")
		}
	}
	return lines
}

func branchAt(pos syntax.Pos, title string, details []string, empty bool) nodes.Branch {
	return nodes.Branch{Description: nodes.Description{Title: title, Details: details}, Empty: empty, Source: sourceAt(pos)}
}

// explainGroup labels each member of a node group with its when: headers.
func explainGroup(members []*syntax.Node, group nodes.Node) nodes.Node {
	return nodes.Explain(group, func(d *nodes.Description) {
		d.Title = "One of the nodes with this title"
		for i, n := range members {
			d.Branches[i] = branchAt(n.Pos, cmp.Or(n.Header("subtitle"), fmt.Sprint("Variant ", i+1)), conditions("Only if ", n.When...), d.Branches[i].Empty)
		}
	})
}

func (b branch) Describe(nodes.Surroundings) nodes.Description {
	if len(b.clauses) == 1 {
		return nodes.Description{Title: "If " + syntax.Format(b.clauses[0].If)}
	}
	d := nodes.Description{Title: "The first of these that holds"}
	for i, clause := range b.clauses {
		title := "Otherwise"
		if clause.If != nil {
			title = "If " + syntax.Format(clause.If)
		}
		d.Branches = append(d.Branches, branchAt(clause.Pos, title, nil, b.childOf[i] < 0))
	}
	return d
}

func (request) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Note the reply, and go on", Hidden: true}
}

func (memberStart) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Enter the node", Hidden: true}
}

func (yield) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Let the event take effect", Hidden: true}
}
