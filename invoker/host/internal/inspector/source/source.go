// Package source finds, on this machine's disk, the files that definitions were written in.
package source

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is above the limits on scripts and role files.
const maxFile = 16 << 20

// mainModule begins the names of the program's own files, if it was built with -trimpath.
var mainModule = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Path + "/"
	}
	return ""
})

// Find returns the absolute path of a file that a definition names, or "" if it is not here. A
// relative name is looked for in some folders, and then in the working directory.
func Find(file string, folders ...string) string {
	candidates := []string{file}
	if !filepath.IsAbs(file) {
		candidates = nil
		for _, folder := range append(slices.Clip(folders), ".") {
			candidates = append(candidates, filepath.Join(folder, strings.TrimPrefix(file, mainModule())))
		}
	}
	for _, name := range candidates {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() <= maxFile {
			path, _ := filepath.Abs(name) // Without a working directory, it is as good as not here.
			return path
		}
	}
	return ""
}

// Decode returns the text of a file in UTF-8, or in the UTF-16 that its byte order mark names.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // It replaces what is malformed.
	return string(text)
}
