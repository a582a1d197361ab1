package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// contentExtensions are those of the files that any loader reads. Editors' swap files and backups have others.
var contentExtensions = []string{".csv", ".json", ".tsv", ".txt", ".yarn"}

// A listing has the content files of some folders, as of one moment.
type listing map[contentFile]fs.FileInfo

// A contentFile is named so that it is the same on every machine.
type contentFile struct {
	// folder indexes the list of folders, and name is a slash-separated path in that.
	folder int
	name   string
}

// listContent leaves out hidden files and folders, as the loaders do. What it cannot read is left
// out too, since the loaders report that.
func listContent(folders []string) listing {
	found := listing{}
	for i, folder := range folders {
		files := os.DirFS(folder)
		_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
			case hidden(entry.Name()) && entry.IsDir():
				return fs.SkipDir
			case !hidden(entry.Name()) && slices.Contains(contentExtensions, strings.ToLower(path.Ext(name))):
				// Stat follows a link, whose target is what changes.
				if info, err := fs.Stat(files, name); err == nil && info.Mode().IsRegular() {
					found[contentFile{i, name}] = info
				}
			}
			return nil
		})
	}
	return found
}

// hidden includes the file that Excel keeps beside a sheet while that is open.
func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") }

// equal also sees a file that was replaced by another of the same size and time.
func (l listing) equal(other listing) bool {
	return maps.EqualFunc(l, other, func(a, b fs.FileInfo) bool {
		return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode() && os.SameFile(a, b)
	})
}

// lost reports whether a file of an earlier listing is now gone or empty.
func (l listing) lost(earlier listing) bool {
	for file, was := range earlier {
		if now, there := l[file]; was.Size() > 0 && (!there || now.Size() == 0) {
			return true
		}
	}
	return false
}

// digest sums up the files' names and bytes.
func (l listing) digest(folders []string) (string, error) {
	var sums []string
	for file := range l {
		text, err := os.ReadFile(filepath.Join(folders[file.folder], filepath.FromSlash(file.name)))
		if err != nil {
			return "", err
		}
		sums = append(sums, fmt.Sprintf("%d %q %x", file.folder, file.name, sha256.Sum256(text)))
	}
	slices.Sort(sums)
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(sums, "\n")))), nil
}

// readTries is how often the folders are read before it is taken that they will not stay still.
const readTries = 3

var errChanging = errors.New("the content files keep changing while they are read: try again when they are all written")

// readSteadily calls read until the folders are the same before and after it, and returns their digest.
func readSteadily(folders []string, read func() error) (digest string, _ error) {
	for range readTries {
		before := listContent(folders)
		err := read()
		if err == nil {
			digest, err = before.digest(folders)
		}
		if before.equal(listContent(folders)) {
			return digest, err
		}
	}
	return "", errChanging
}
