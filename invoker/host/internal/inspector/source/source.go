// Package source finds, on this machine's disk, the files that definitions were written in.
package source

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is above the limits on scripts and role files.
const maxFile = 16 << 20

// mainModule begins the names of the program's own files, if it was built with -trimpath.
var mainModule = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Path != "" {
		return build.Main.Path + "/"
	}
	return "./"
})

// Find returns the absolute path of a file that a definition names, or "" if it is not here. A
// relative name is looked for in some folders. If it has a folder of its own, it is then looked for in
// the working directory, where a bare name such as config.json could well be another file. A file of
// the program's own module is looked for in that directory and in those above it.
func Find(file string, folders ...string) string {
	var candidates []string
	if inModule, trimmed := strings.CutPrefix(file, mainModule()); trimmed {
		dir, _ := os.Getwd() // Without one, there is nowhere to look.
		for last := ""; dir != last; last, dir = dir, filepath.Dir(dir) {
			candidates = append(candidates, filepath.Join(dir, inModule))
		}
	} else if !filepath.IsAbs(file) {
		for _, folder := range folders {
			candidates = append(candidates, filepath.Join(folder, file))
		}
	}
	if filepath.Base(file) != file {
		candidates = append(candidates, file)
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
