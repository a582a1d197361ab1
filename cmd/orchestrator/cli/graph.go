package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

type graphCommand struct {
	Tree    string       `arg:"" help:"The tree, quest, dialog or role to draw."`
	Format  string       `default:"mermaid" enum:"mermaid,dot" help:"mermaid or dot."`
	Content contentFlags `embed:""`
}

// A notation is the syntax of one graph language. Its format strings refer to nodes by number,
// so that names appear only in labels, where they are escaped.
type notation struct {
	open, close       []string
	node, child, jump string
	lineBreak         string
	escape            func(string) string
}

var notations = map[string]notation{
	"mermaid": {
		open: []string{"flowchart TD"},
		node: `  n%d["%s"]`, child: "  n%d --> n%d", jump: "  n%d -. jump .-> n%d",
		lineBreak: "<br>", escape: escapeMermaid,
	},
	"dot": {
		open: []string{"digraph {", "  ordering=out", "  node [shape=box, style=rounded]"}, close: []string{"}"},
		node: `  n%d [label="%s"]`, child: "  n%d -> n%d", jump: "  n%d -> n%d [label=jump, style=dashed, constraint=false]",
		lineBreak: `\n`, escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
	},
}

// escapeMermaid keeps only what is known to be plain, since Mermaid finds HTML, Markdown,
// icons, formulas and directives even inside quotes.
func escapeMermaid(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _./,=-", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

func (c *graphCommand) Run(con console, definitions []nodes.Definition, types *instruction.Types) error {
	definitions, err := c.Content.addTo(con, slog.New(slog.DiscardHandler), definitions, types)
	if err != nil {
		return err
	}
	inv, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		return err
	}
	n, drawings := notations[c.Format], map[string]func() []string{}
	for _, definition := range definitions {
		if role, ok := definition.(instruction.Role); ok {
			drawings[role.Name] = func() []string { return n.drawRole(role) }
		}
	}
	for _, tree := range inv.Outlines() {
		drawings[tree.Name] = func() []string { return n.drawTree(tree) }
	}
	draw, known := drawings[c.Tree]
	if !known {
		return fmt.Errorf("no tree is named %q: want one of [%s]", c.Tree, strings.Join(slices.Sorted(maps.Keys(drawings)), ", "))
	}
	return con.lines(slices.Concat(n.open, draw(), n.close))
}

func (n notation) box(number int, label ...string) string {
	escaped := make([]string, len(label))
	for i, text := range label {
		escaped[i] = n.escape(printable(text))
	}
	return fmt.Sprintf(n.node, number, strings.Join(escaped, n.lineBreak))
}

func (n notation) drawTree(tree invoker.Outline) (lines []string) {
	// A jump names its target relative to the subtree that it is in, so each node's prefix is kept.
	byID, scopes := map[string]int{}, make([]string, len(tree.Nodes))
	for i, node := range tree.Nodes {
		byID[node.ID] = i
		label := describeNode(node)
		if node.Parent < 0 {
			label = []string{tree.Name, fmt.Sprint("version ", tree.Version)}
		}
		lines = append(lines, n.box(i, label...))
		if node.Parent < 0 {
			continue
		}
		lines = append(lines, fmt.Sprintf(n.child, node.Parent, i))
		scopes[i] = scopes[node.Parent]
		if parent := tree.Nodes[node.Parent]; parent.Scope {
			scopes[i] = parent.ID + "/"
		}
	}
	for i, node := range tree.Nodes {
		for _, target := range node.Targets {
			if !node.Shell { // a dialog's own jumps, back to its detours, are not the author's
				lines = append(lines, fmt.Sprintf(n.jump, i, byID[scopes[i]+target]))
			}
		}
	}
	return append(lines, n.drawEntered(tree)...)
}

// drawEntered draws one box for each dialog that a tree leads to.
func (n notation) drawEntered(tree invoker.Outline) (lines []string) {
	boxes := map[string]int{tree.Name: 0}
	for i, node := range tree.Nodes {
		for _, name := range node.Enters {
			if _, drawn := boxes[name]; !drawn {
				boxes[name] = len(tree.Nodes) + len(boxes) - 1
				lines = append(lines, n.box(boxes[name], cmp.Or(name, "chosen at run time"), "dialog"))
			}
			lines = append(lines, fmt.Sprintf(n.jump, i, boxes[name]))
		}
	}
	return lines
}

func describeNode(node invoker.NodeOutline) (lines []string) {
	if node.ID != "" {
		lines = append(lines, node.ID)
	}
	lines = append(append(lines, node.Kind), node.Captions...)
	for _, event := range node.Events {
		line := "on " + event.Name
		if event.Broadcast {
			line = "on broadcast " + event.Name
		}
		for _, filter := range event.Filters {
			if filter.Test != nil {
				line += ", if a test passes"
			} else {
				line += fmt.Sprintf(", %s = %s", filter.Field, asTyped(filter.Want.String()))
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// drawRole draws a role's instructions, which are tried from left to right.
func (n notation) drawRole(role instruction.Role) []string {
	lines, boxes := []string{n.box(0, role.Name, fmt.Sprint("version ", max(role.Version, 1)))}, 1
	var below func(parent int, instructions []instruction.Instruction)
	below = func(parent int, instructions []instruction.Instruction) {
		for _, in := range instructions {
			number := boxes
			boxes++
			lines = append(lines, n.box(number, describeInstruction(in)...), fmt.Sprintf(n.child, parent, number))
			below(number, in.Instructions)
		}
	}
	below(0, role.Instructions)
	return lines
}

func describeInstruction(in instruction.Instruction) []string {
	lines := []string{"always"}
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	if in.Sensor != nil {
		lines[0] = "if " + describePart(in.Sensor)
	}
	add(in.HeadMotion != nil, "head "+describePart(in.HeadMotion))
	add(in.BodyMotion != nil, "body "+describePart(in.BodyMotion))
	for _, action := range in.Actions {
		lines = append(lines, "do "+describePart(action))
	}
	add(in.Random, "one at random")
	add(in.Continue, "continue")
	add(in.TreeMode, "tree mode")
	return lines
}

// describePart gives the type of a sensor, motion or action, with the names and sensors that
// it holds. It uses reflection, because a studio's own types have no method to describe them.
func describePart(part any) string {
	v := reflect.Indirect(reflect.ValueOf(part))
	if !v.IsValid() {
		return ""
	}
	var held []string
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if !v.Field(i).CanInterface() || v.Field(i).IsZero() {
			continue
		}
		switch field := v.Field(i).Interface().(type) {
		case string:
			held = append(held, field)
		case instruction.Sensor:
			held = append(held, describePart(field))
		case []instruction.Sensor:
			for _, sensor := range field {
				held = append(held, describePart(sensor))
			}
		}
	}
	if len(held) == 0 {
		return v.Type().Name()
	}
	return v.Type().Name() + "(" + strings.Join(held, ", ") + ")"
}
