package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A workFolder is a content folder that a test edits.
type workFolder struct {
	*testing.T
	dir string
}

func newWorkFolder(t *testing.T) workFolder {
	f := workFolder{t, t.TempDir()}
	f.write("inn.yarn", "one")
	return f
}

func (f workFolder) path(name string) string { return filepath.Join(f.dir, name) }
func (f workFolder) list() listing           { return listContent([]string{f.dir}) }

func (f workFolder) write(name, text string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	require.NoError(f, os.WriteFile(f.path(name), []byte(text), 0o600))
}

// replace saves as an atomic rename does, and keeps the file's time.
func (f workFolder) replace(name, text string) {
	was, err := os.Stat(f.path(name))
	require.NoError(f, err)
	f.write("saving.tmp", text)
	require.NoError(f, os.Chtimes(f.path("saving.tmp"), time.Time{}, was.ModTime()))
	require.NoError(f, os.Rename(f.path("saving.tmp"), f.path(name)))
}

func TestWatcherReloadsOnceTheFilesHaveSettled(t *testing.T) {
	t.Parallel()
	write := func(name, text string) func(workFolder) { return func(f workFolder) { f.write(name, text) } }
	remove := func(f workFolder) { require.NoError(f, os.Remove(f.path("inn.yarn"))) }
	idle := func(workFolder) {}
	for name, c := range map[string]struct {
		// edits come before one poll each, and reloads are the numbers of the polls that ask for one.
		edits   []func(workFolder)
		reloads []int
	}{
		"an edit":                        {[]func(workFolder){write("inn.yarn", "longer")}, []int{1}},
		"a rename of like size and time": {[]func(workFolder){func(f workFolder) { f.replace("inn.yarn", "two") }}, []int{1}},
		"a new folder":                   {[]func(workFolder){write("act 2/deep/DE.CSV", "id")}, []int{1}},
		"a burst":                        {[]func(workFolder){write("a.json", "1"), write("b.json", "1"), write("a.json", "22")}, []int{3}},
		"two saves":                      {[]func(workFolder){write("a.json", "1"), idle, write("a.json", "22")}, []int{1, 3}},
		"emptied, and slowly written":    {[]func(workFolder){write("inn.yarn", ""), idle, idle, write("inn.yarn", "longer")}, []int{4}},
		"moved away, and slowly written": {[]func(workFolder){remove, idle, idle, write("inn.yarn", "longer")}, []int{4}},
		"deleted":                        {[]func(workFolder){remove}, []int{4}},
		"what editors leave": {[]func(workFolder){
			write(".inn.yarn.swp", "x"), write("inn.yarn~", "x"), write(".vscode/settings.json", "x"), write("~$de.csv", "x"), write(".#inn.yarn", "x"),
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newWorkFolder(t)
			w := newWatcher(f.list())
			var reloads []int
			for poll := range 10 {
				if poll < len(c.edits) {
					c.edits[poll](f)
				}
				if w.poll(f.list()) {
					reloads = append(reloads, poll)
				}
			}
			assert.Equal(t, c.reloads, reloads)
		})
	}
}

func TestDigestDependsOnlyOnNamesAndBytes(t *testing.T) {
	t.Parallel()
	digest := func(f workFolder) string {
		sum, err := readSteadily([]string{f.dir}, func() error { return nil })
		require.NoError(t, err)
		return sum
	}
	here, there := newWorkFolder(t), newWorkFolder(t)
	there.write(".git/config.json", "x")
	assert.Regexp(t, `^[0-9a-f]{12}$`, digest(here))
	assert.Equal(t, digest(here), digest(there))
	there.replace("inn.yarn", "two")
	assert.NotEqual(t, digest(here), digest(there))
	there.replace("inn.yarn", "one")
	require.NoError(t, os.Rename(there.path("inn.yarn"), there.path("pub.yarn")))
	assert.NotEqual(t, digest(here), digest(there))
}

func TestFilesThatChangeUnderALoadAreReadAgain(t *testing.T) {
	t.Parallel()
	f, reads := newWorkFolder(t), 0
	_, err := readSteadily([]string{f.dir}, func() error {
		if reads++; reads > 1 {
			return nil
		}
		f.write("inn.yarn", "finished")
		return errors.New("half-written")
	})
	require.NoError(t, err)
	assert.Equal(t, 2, reads)

	text := "more"
	_, err = readSteadily([]string{f.dir}, func() error { text += "."; f.write("inn.yarn", text); return nil })
	assert.ErrorIs(t, err, errChanging)
}
