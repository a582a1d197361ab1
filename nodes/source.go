package nodes

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

// A Source is the place in Go code where a node or a definition was made. It is for
// messages only, and no part of a save or a fingerprint. The zero Source is no place.
type Source struct {
	// calls are the innermost callers. There are several, since one constructor of
	// this module may call another.
	calls [4]uintptr
}

// Caller returns the place from which the calling function was called. A constructor
// of your own keeps it for its node's [Spec], so that errors point at each use.
func Caller() (s Source) {
	runtime.Callers(3, s.calls[:])
	return s
}

// module is the import path of this module, with its last slash.
var module = strings.TrimSuffix(reflect.TypeFor[Source]().PkgPath(), "nodes")

// Position returns the author's file and line. The file is empty if there is none, as
// for a node that this module made by itself.
func (s Source) Position() (file string, line int) {
	frames := runtime.CallersFrames(s.calls[:])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, ours := strings.CutPrefix(frame.Function, module)
		if !ours || strings.HasSuffix(frame.File, "_test.go") {
			return frame.File, frame.Line
		}
		switch name[:strings.IndexAny(name, "./")] {
		case "nodes", "npcai":
		case "invoker", "cmd": // made during registration, whose caller is not the author
			return "", 0
		default:
			return frame.File, frame.Line
		}
	}
	return "", 0
}

// Wrap puts "file:line: " before err, if there is a position. It returns nil for nil.
func (s Source) Wrap(err error) error {
	if err == nil {
		return nil
	}
	if file, line := s.Position(); file != "" {
		return fmt.Errorf("%s:%d: %w", file, line, err)
	}
	return err
}
