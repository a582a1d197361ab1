package explore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
)

type unexported struct{ count int }

// forgetful is a node whose state saves nothing.
type forgetful struct{}

func (forgetful) Spec() nodes.Spec { return nodes.Spec{Kind: "forgetful", ID: "x", Keeps: true} }

func (forgetful) Init(f nodes.Frame) nodes.Status {
	nodes.NodeState[[]unexported]{}.Set(f, []unexported{{count: 1}})
	return nodes.Success
}

func setter[T any](tree string, v nodes.Var[T], to T) nodes.Definition {
	return nodes.Tree(tree, nodes.Exec("x", func(c nodes.Context) error { v.Set(c, to); return nil }))
}

func TestFaultsInTheTypesOfState(t *testing.T) {
	type defs = []nodes.Definition
	number, text := nodes.StateVar("gold", 0), nodes.StateVar("gold", "")
	for name, c := range map[string]struct {
		defs defs
		want string
	}{
		"neither is listed": {defs{setter("a", number, 1), setter("b", text, "1")}, `b/x: variable "gold" has the type string here, and int at a/x`},
		"one is listed":     {defs{number, setter("b", text, "1")}, `b/x: variable "gold" has the type string here, and int among the definitions`},
		"a variable":        {defs{setter("a", nodes.TreeVar("v", unexported{}), unexported{})}, `a/x: variable "v": explore_test.unexported saves nothing`},
		"inside any":        {defs{setter("a", nodes.StateVar("v", events.Data{}), events.Data{"u": unexported{}})}, "saves nothing"},
		"node state":        {defs{nodes.Tree("a", forgetful{})}, "a/x: node state: explore_test.unexported saves nothing"},
		"another world":     {defs{setter("a", text, "1"), setter("b", text, "2")}, ""},
		"two blackboards":   {defs{setter("a", nodes.TreeVar("v", 0), 1), setter("b", nodes.TreeVar("v", struct{}{}), struct{}{})}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := explore.Run(c.defs, explore.Config{})
			require.NoError(t, err)
			if c.want == "" {
				assert.Empty(t, report.Findings)
				return
			}
			require.Len(t, report.Findings, 1)
			f := report.Findings[0]
			assert.True(t, f.Proven())
			assert.Contains(t, f.Path+": "+f.Message, c.want)
		})
	}
}

func TestAListedVariableThatSavesNothingStillStarts(t *testing.T) {
	inv, err := invoker.New([]nodes.Definition{nodes.StateVar[*unexported]("v", nil)}, invoker.Config{})
	require.NoError(t, err)
	require.Len(t, inv.Warnings(), 1)
	assert.ErrorContains(t, inv.Warnings()[0], `variable "v": explore_test.unexported saves nothing`)
}
