// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	code    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link    = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

// files returns the text of the repository's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case filepath.Ext(path) != extension:
			return nil
		}
		text, err := os.ReadFile(path)
		found[path] = string(text)
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

// A Go block is compiled by being an excerpt of a file that is.
func TestGoBlocksAreExcerptsOfCompiledFiles(t *testing.T) {
	var sources []string
	for _, source := range files(t, ".go") {
		sources = append(sources, squeeze(source))
	}
	for path, page := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			excerpt := squeeze(block[1])
			found := slices.ContainsFunc(sources, func(code string) bool { return strings.Contains(code, excerpt) })
			assert.True(t, found, "%s has a block that is in no Go file:\n%s", path, block[1])
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, page := range files(t, ".md") {
		for _, target := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), target[1]))
			assert.NoError(t, err, "a link in %s", path)
		}
	}
}
