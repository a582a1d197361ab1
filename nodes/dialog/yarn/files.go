package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/tagger"
)

// A TaggedFile is a script to which [Tag] has added tags.
type TaggedFile struct {
	// Path is the file's path, after the folder that Tag was given.
	Path string
	Data []byte
	// Added is the number of new tags.
	Added int
}

// Tag returns the scripts in files that have a line without a #line: tag, with the tags added and
// every other byte as it was. Each tag is the id that its line has already, so tagging changes no
// save and no translation. The folder is as in [Options].
func Tag(files fs.FS, folder string) ([]TaggedFile, error) {
	scripts, err := readScripts(files, folder)
	if err != nil {
		return nil, err
	}
	changed, err := tagger.Tag(scripts)
	var tagged []TaggedFile
	for _, f := range changed {
		tagged = append(tagged, TaggedFile{Path: f.Name, Data: f.Data, Added: f.Added})
	}
	return tagged, err
}

// readScripts returns the scripts in the order of their paths, which it puts folder before.
func readScripts(files fs.FS, folder string) (scripts []tagger.File, err error) {
	var errs []error
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name != "." && isHidden(path.Base(name)):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case err != nil || entry.IsDir() || !strings.EqualFold(path.Ext(name), ".yarn"):
			return err
		}
		script := tagger.File{Name: path.Join(folder, name)}
		if script.Data, err = readScript(files, name); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", script.Name, err))
		}
		scripts = append(scripts, script)
		return nil
	})
	if err == nil && len(scripts) == 0 {
		err = fmt.Errorf("%s has no .yarn file", cmp.Or(folder, "the folder"))
	}
	return scripts, errors.Join(append(errs, err)...)
}

// isHidden is true of what editors and archivers leave beside a person's files.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}

// readScript stops just past the limit on size, which the parser then reports.
func readScript(files fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(files, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return io.ReadAll(io.LimitReader(file, syntax.MaxFileSize+1))
}
