package invoker_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// exportOfMiner returns the export of an owner who is at the end of the tree "mine".
func exportOfMiner(t *testing.T, definitions ...nodes.Definition) string {
	inv, err := invoker.New(definitions, invoker.Config{})
	require.NoError(t, err)
	playZoe(t, inv, "tree.start", `{"tree":"mine","params":{"depth":71}}`)
	exported, err := inv.Export("player.zoe")
	require.NoError(t, err)
	return string(exported)
}

func TestAnImportRefusesAValueOfAnotherType(t *testing.T) {
	gold, ore := nodes.StateVar("gold", 0), nodes.StateVar("ore", int8(0))
	depth, lamps := nodes.TreeVar("depth", 0), nodes.TreeVar("lamps", 0)
	game := []nodes.Definition{gold, nodes.Tree("mine",
		nodes.Exec("sell", func(c nodes.Context) error { gold.Set(c, 1250); return nil }),
		nodes.Add("dig", ore, 72),
		nodes.Subtree("shaft", nodes.Tree("shaft", nodes.Set("light", lamps, 73), nodes.Await("leave", "left")), nil),
	).Needs(depth)}
	good := exportOfMiner(t, game...)

	for _, c := range []struct{ was, now, variable, types string }{
		{"1250", `"1250"`, "gold", `int, but holds a string: "1250"`},
		{"1250", "12.5", "gold", "int, but holds a number: 12.5"},
		{"72", "300", "ore", "int8, but holds an integer: 300"},
		{"71", "true", "depth", "int, but holds a boolean: true"},
		{"73", "[73]", "lamps", "int, but holds a list: [73]"},
	} {
		before, after, found := strings.Cut(good, `"value": `+c.was)
		require.True(t, found)
		inv, err := invoker.New(game, invoker.Config{})
		require.NoError(t, err)
		empty, err := inv.Snapshot()
		require.NoError(t, err)

		_, err = inv.Import([]byte(before+`"value": `+c.now+after), "player.copy")
		require.EqualError(t, err, fmt.Sprintf("import: line %d: variable %q of player.copy has the type %s",
			1+strings.Count(before, "\n"), c.variable, c.types))
		left, err := inv.Snapshot()
		require.NoError(t, err)
		assert.True(t, bytes.Equal(empty, left), "nothing is imported")
		_, err = inv.Import([]byte(good), "player.copy")
		require.NoError(t, err)
	}
}

func TestAnImportChecksTypesAfterRenamesAndMigrations(t *testing.T) {
	text, number := nodes.StateVar("gold", ""), nodes.StateVar("gold", 0)
	leave := nodes.Await("leave", "left")
	exported := []byte(exportOfMiner(t, nodes.Tree("mine", nodes.Set("sell", text, "1250"), leave)))
	mine := nodes.Tree("mine", nodes.Set("sell", number, 1250), leave)
	importInto := func(game ...nodes.Definition) (*invoker.Invoker, error) {
		inv, err := invoker.New(game, invoker.Config{})
		require.NoError(t, err)
		_, err = inv.Import(exported, "")
		return inv, err
	}

	_, err := importInto(nodes.Tree("mine", leave), nodes.StateVar("coins", 0).Formerly("gold"))
	require.Error(t, err)
	assert.Regexp(t, `^import: line \d+: variable "coins" of player.zoe has the type int, but holds a string`, err.Error())

	inv, err := importInto(number, mine.Version(2), nodes.Migrate("mine", 1, nodes.ChangeVar(text, number, func(s string) int {
		n, _ := strconv.Atoi(s)
		return n
	})))
	require.NoError(t, err)
	state, err := inv.Query("player.zoe", "state")
	require.NoError(t, err)
	assert.Contains(t, string(state), `"gold":1250`)
}

func TestAnImportRefusesAVariableWithNoName(t *testing.T) {
	mine := nodes.Tree("mine", nodes.Set("sell", nodes.StateVar("gold", 0), 1250), nodes.Await("leave", "left"))
	inv, err := invoker.New([]nodes.Definition{mine}, invoker.Config{})
	require.NoError(t, err)
	_, err = inv.Import([]byte(strings.Replace(exportOfMiner(t, mine), `"gold"`, `""`, 1)), "")
	require.ErrorContains(t, err, "variables has no name")
}
