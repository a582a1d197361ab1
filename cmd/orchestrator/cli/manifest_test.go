package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
)

func TestManifest(t *testing.T) {
	type release = []nodes.Definition
	errand := func(name string, version uint64, steps ...string) nodes.Definition {
		var all []nodes.Node
		for _, id := range steps {
			all = append(all, nodes.Await(id, "went"))
		}
		return nodes.Tree(name, all...).Version(version)
	}
	path := filepath.Join(t.TempDir(), "manifest.json")
	require.Zero(t, invoke(t, release{errand("errand", 2, "go")}, []string{"check", "--write-manifest", path}).status)
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	saved := "\uFEFF" + strings.ReplaceAll(string(written), "\n", "\r\n")

	for name, c := range map[string]struct {
		release release
		status  int
		says    string
	}{
		"safe edit":     {release{errand("errand", 2, "go", "return")}, 0, `^ok: 1 tree\nplayed `},
		"no bump":       {release{errand("errand", 2, "walk")}, 1, `at "go" .*raise the version`},
		"bump alone":    {release{errand("errand", 3, "walk")}, 0, `^warning: errand: .*\nok: 1 tree, 1 warning\nplayed `},
		"migrated":      {release{errand("errand", 3, "walk"), nodes.Migrate("errand", 2, nodes.RenameNode("go", "walk"))}, 0, `^ok: 1 tree\nplayed `},
		"lowered":       {release{errand("errand", 1, "go")}, 1, `lowered from 2 to 1`},
		"removed":       {release{errand("chore", 2, "go")}, 1, `no longer defined`},
		"retired":       {release{errand("chore", 2, "go"), nodes.RetireTree("errand")}, 0, `^ok`},
		"renamed":       {release{errand("chore", 2, "go"), nodes.RenameTree("errand", "chore")}, 0, `^ok`},
		"renamed, edit": {release{errand("chore", 2, "walk"), nodes.RenameTree("errand", "chore")}, 1, `raise the version`},
	} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		got := invoke(t, c.release, []string{"check", "--manifest", path, "--write-manifest", path})
		assert.Equal(t, c.status, got.status, name)
		assert.Regexp(t, c.says, got.stdout, name)
		now, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, c.status != 0, string(now) == saved, "%s: only a check that passes writes", name)
	}

	for text, cause := range map[string]string{
		"{}": "not a manifest", "{\n<<<<<<< HEAD": "manifest.json:2:", `{"manifest":9}`: "format 9", "\"Zo\xeb\"": "UTF-8",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		got := invoke(t, sound, []string{"check", "--manifest", path})
		assert.Equal(t, exitFailure, got.status, text)
		assert.Contains(t, got.stdout, cause)
	}
}
