package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

type graphCommand struct {
	Tree   string `arg:"" help:"The tree, quest or dialog to draw."`
	Format string `default:"mermaid" enum:"mermaid,dot" help:"mermaid or dot."`
}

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

func (c *graphCommand) Run(con console, definitions []nodes.Definition) error {
	inv, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		return err
	}
	var known []string
	for _, tree := range inv.Outlines() {
		if tree.Name != c.Tree {
			known = append(known, tree.Name)
			continue
		}
		for _, line := range notations[c.Format].draw(tree) {
			if err := con.printf("%s", line); err != nil {
				return err
			}
		}
		return nil
	}
	slices.Sort(known)
	return fmt.Errorf("no tree is named %q: want one of [%s]", c.Tree, strings.Join(known, ", "))
}

func (n notation) draw(tree invoker.Outline) []string {
	lines := slices.Clone(n.open)
	// A jump names its target as the subtree around it does, without that subtree's id.
	byID, scopes := map[string]int{}, make([]string, len(tree.Nodes))
	for i, node := range tree.Nodes {
		byID[node.ID] = i
		label := describeNode(node)
		if node.Parent < 0 {
			label = []string{tree.Name, fmt.Sprint("version ", tree.Version)}
		}
		for j, text := range label {
			label[j] = n.escape(printable(text))
		}
		lines = append(lines, fmt.Sprintf(n.node, i, strings.Join(label, n.lineBreak)))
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
	return append(lines, n.close...)
}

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
				line += fmt.Sprintf(", %s = %s", filter.Field, filter.Want)
			}
		}
		lines = append(lines, line)
	}
	return lines
}
