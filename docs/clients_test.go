package docs_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A client's page opens with its whole first quest, and its other blocks are excerpts of files that the
// client's check script covers.
func TestClientPagesShowCheckedCode(t *testing.T) {
	for _, client := range []struct{ page, fence, extension, firstQuest string }{
		{"csharp.md", "csharp", ".cs", "csharp/first-quest/Program.cs"},
		{"lua.md", "lua", ".lua", "lua/examples/first_quest.lua"},
		{"typescript.md", "ts", ".ts", "typescript/game/first-quest.ts"},
	} {
		t.Run(client.page, func(t *testing.T) {
			page, err := os.ReadFile(client.page)
			require.NoError(t, err)
			quest, err := os.ReadFile("../events/client/" + client.firstQuest)
			require.NoError(t, err)
			blocks := regexp.MustCompile("(?s)```"+client.fence+"\n(.*?)```").FindAllStringSubmatch(string(page), -1)
			require.NotEmpty(t, blocks)
			assert.Equal(t, string(quest), blocks[0][1])
			assert.LessOrEqual(t, strings.Count(string(quest), "\n"), 15, "lines in the first quest")

			sources := squeeze(strings.Join(slices.Collect(maps.Values(files(t, client.extension))), "\x00"))
			for _, block := range blocks[1:] {
				assert.True(t, strings.Contains(sources, squeeze(block[1])), "a block is in no file:\n%s", block[1])
			}
		})
	}
}
