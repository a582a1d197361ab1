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
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	outputBlock = regexp.MustCompile("(?s)```output\n(.*?)```")
	code        = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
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

// An output block is kept true by being the whole output of an Example function.
func TestOutputBlocksAreThoseOfExamples(t *testing.T) {
	var sources strings.Builder
	for _, source := range files(t, ".go") {
		sources.WriteString(source)
	}
	for path, page := range files(t, ".md") {
		for _, block := range outputBlock.FindAllStringSubmatch(page, -1) {
			comment := "// Output:\n"
			for line := range strings.Lines(block[1]) {
				comment += "\t// " + line
			}
			assert.True(t, strings.Contains(sources.String(), comment+"}"), "%s has output that no Example gives:\n%s", path, block[1])
		}
	}
}

// anchors returns the names by which links refer to a page's headings.
func anchors(page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for path, page := range pages {
		for _, target := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			file, anchor := path, target[2]
			if target[1] != "" {
				file = filepath.Join(filepath.Dir(path), target[1])
			}
			_, err := os.Stat(file)
			assert.NoError(t, err, "a link in %s", path)
			if anchor != "" {
				assert.Contains(t, anchors(pages[file]), anchor, "a link in %s to a heading of %s", path, file)
			}
		}
	}
}

func TestGosFirstQuestIsWholeAndShort(t *testing.T) {
	page, err := os.ReadFile("go.md")
	require.NoError(t, err)
	program, err := os.ReadFile("examples/wolfhunt/main.go")
	require.NoError(t, err)
	quest := goBlock.FindStringSubmatch(string(page))[1]
	assert.Contains(t, squeeze(string(program)), "func main() { "+squeeze(quest)+" }")
	assert.LessOrEqual(t, strings.Count(quest, "\n"), 15)
}
