package cli

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

type graphCommand struct {
	Tree   string    `arg:"" help:"The tree, quest, dialog or role to draw."`
	Format string    `default:"mermaid" enum:"mermaid,dot" help:"mermaid or dot."`
	Roles  roleFlags `embed:""`
}

func (c *graphCommand) Validate() error { return c.Roles.validate() }

// A notation is one language's way to write a graph. Its formats take the numbers of nodes,
// so that names appear only in labels.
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
	definitions, err := c.Roles.forServing(con, slog.New(slog.DiscardHandler), definitions, types)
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
	for _, line := range slices.Concat(n.open, draw(), n.close) {
		if err := con.printf("%s", line); err != nil {
			return err
		}
	}
	return nil
}

func (n notation) box(number int, label ...string) string {
	escaped := make([]string, len(label))
	for i, text := range label {
		escaped[i] = n.escape(printable(text))
	}
	return fmt.Sprintf(n.node, number, strings.Join(escaped, n.lineBreak))
}

func (n notation) drawTree(tree invoker.Outline) (lines []string) {
	// A jump names its target as the subtree around it does, without that subtree's id.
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
			lines = append(lines, fmt.Sprintf(n.jump, i, byID[scopes[i]+target]))
		}
	}
	return lines
}

// asTyped undoes the escapes that encoders add to JSON for the sake of HTML. Its first pair
// keeps an escaped backslash whole.
var asTyped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace

func describeNode(node invoker.NodeOutline) (lines []string) {
	if node.ID != "" {
		lines = append(lines, node.ID)
	}
	lines = append(lines, node.Kind)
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
