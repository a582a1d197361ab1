package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/nodes"
)

func TestSchemaIsWrittenWhileContentHasFaults(t *testing.T) {
	type Give struct {
		Item string `json:"item" jsonschema:"Which one."`
	}
	definitions := []nodes.Definition{nodes.DeclareCommand[Give]("give", "Give an item."), nodes.Tree("t", nodes.Emit("n", "giv", nil))}
	assert.Equal(t, exitFailure, invoke(t, definitions, []string{"check"}).status)

	printed := invoke(t, definitions, []string{"schema"})
	assert.JSONEq(t, `{"type": "object", "title": "Give", "description": "Give an item.", "required": ["item"],
		"properties": {"item": {"type": "string", "description": "Which one."}}}`,
		gjson.Get(printed.stdout, "properties.commands.properties.give").Raw)

	path := filepath.Join(t.TempDir(), "game.json")
	assert.Equal(t, outcome{}, invoke(t, definitions, []string{"schema", path}))
	refused := invoke(t, append(definitions, definitions[0]), []string{"schema", path})
	assert.Equal(t, exitFailure, refused.status)
	assert.Contains(t, refused.stderr, "it is declared already")
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, printed.stdout, string(written))
}
