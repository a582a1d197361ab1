package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

func TestGraph(t *testing.T) {
	patrol := []nodes.Definition{nodes.Tree("patrol", nodes.Await("go", "went", nodes.Where("leg", 2)), nodes.Goto("go"))}
	assert.Equal(t, outcome{stdout: `flowchart TD
  n0["patrol<br>version 1"]
  n1["go<br>await<br>on went, leg = 2"]
  n0 --> n1
  n2["goto"]
  n0 --> n2
  n2 -. jump .-> n1
`}, invoke(t, patrol, []string{"graph", "patrol"}))
	assert.Equal(t, outcome{stdout: `digraph {
  ordering=out
  node [shape=box, style=rounded]
  n0 [label="patrol\nversion 1"]
  n1 [label="go\nawait\non went, leg = 2"]
  n0 -> n1
  n2 [label="goto"]
  n0 -> n2
  n2 -> n1 [label=jump, style=dashed, constraint=false]
}
`}, invoke(t, patrol, []string{"graph", "patrol", "--format", "dot"}))
}

func TestGraphKeepsAJumpInItsSubtree(t *testing.T) {
	inner := nodes.Tree("inner", nodes.Await("go", "went"), nodes.Goto("go"))
	outer := []nodes.Definition{nodes.Tree("outer", nodes.Await("go", "went"), nodes.Subtree("side", inner, nil))}
	drawn := invoke(t, outer, []string{"graph", "outer"})
	assert.Contains(t, drawn.stdout, `n4["side/go<br>`, drawn.stderr)
	assert.Contains(t, drawn.stdout, "n5 -. jump .-> n4")
}

func TestGraphShowsWhereADialogLeads(t *testing.T) {
	inn := []nodes.Definition{dialog.New("inn", dialog.Detour("chat", "news"), dialog.Jump("again", "inn")), dialog.New("news", dialog.End("bye"))}
	drawn := invoke(t, inn, []string{"graph", "inn"})
	assert.Contains(t, drawn.stdout, `  n2 --> n4
  n5["news<br>dialog"]
  n3 -. jump .-> n5
  n4 -. jump .-> n0
`, drawn.stderr)
}

func TestGraphLabelsStayText(t *testing.T) {
	odd := []nodes.Definition{nodes.Tree("odd", nodes.Await("go", "went", nodes.Where("<b>\"]\\&\x1b", 1)))}
	assert.Contains(t, invoke(t, odd, []string{"graph", "odd"}).stdout, `on went, #60;b#62;#34;#93;#92;#38;#92;u001b = 1"]`)
	assert.Contains(t, invoke(t, odd, []string{"graph", "odd", "--format=dot"}).stdout, `on went, <b>\"]\\&amp;\\u001b = 1"]`)
}

func TestGraphOfAnUnknownTreeListsTheKnown(t *testing.T) {
	assert.Equal(t, outcome{status: exitFailure, stderr: "error: no tree is named \"erand\": want one of [errand]\n"},
		invoke(t, sound, []string{"graph", "erand"}))
}

func TestGraphShowsAWantedValueAsItWasWritten(t *testing.T) {
	odd := []nodes.Definition{nodes.Tree("odd", nodes.Await("go", "went", nodes.Where("to", "<inn>")))}
	assert.Contains(t, invoke(t, odd, []string{"graph", "odd", "--format=dot"}).stdout, `to = \"<inn>\"`)
}

func TestGraphDrawsARole(t *testing.T) {
	const guard = `{"Instructions": [{"Sensor": {"Type": "Not", "Sensor": {"Type": "OnDuty"}}, "Instructions": [
		{"Actions": [{"Type": "Salute"}], "Continue": true}, {"BodyMotion": {"Type": "Nothing"}}]}]}`
	assert.Equal(t, outcome{stdout: `digraph {
  ordering=out
  node [shape=box, style=rounded]
  n0 [label="guard\nversion 1"]
  n1 [label="if Not(Fact(OnDuty))"]
  n0 -> n1
  n2 [label="always\ndo Custom(Salute)\ncontinue"]
  n1 -> n2
  n3 [label="always\nbody Nothing"]
  n1 -> n3
}
`}, invoke(t, nil, []string{"graph", "guard", "--roles", roleFolder(t, guard), "--game-types", "--format=dot"}))
}
