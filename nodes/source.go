package nodes

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

// A Source is the place in Go code, or in a script, where a node or a definition was made.
// It is for messages only, and no part of a save or a fingerprint. The zero Source is no place.
type Source struct {
	// calls are the innermost callers. There are several, since one constructor of
	// this module may call another.
	calls [4]uintptr
	// script takes the place of calls. It is a pointer to keep every Spec small.
	script *scriptPlace
}

type scriptPlace struct {
	file         string
	line, column int
}

// SourceAt returns a place in a file that is not Go. Lines and columns count from 1.
func SourceAt(file string, line, column int) Source {
	return Source{script: &scriptPlace{file, line, column}}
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
	if s.script != nil {
		return s.script.file, s.script.line
	}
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

// Column returns the column of a place in a script, and 0 for one in Go code.
func (s Source) Column() int {
	if s.script == nil {
		return 0
	}
	return s.script.column
}

// String returns "file:line" or "file:line:column", or "" if there is no position.
func (s Source) String() string {
	switch file, line := s.Position(); {
	case file == "":
		return ""
	case s.Column() > 0:
		return fmt.Sprintf("%s:%d:%d", file, line, s.Column())
	default:
		return fmt.Sprintf("%s:%d", file, line)
	}
}

// Wrap puts the position and a colon before err, if there is a position. It returns nil for nil.
func (s Source) Wrap(err error) error {
	if err == nil {
		return nil
	}
	if place := s.String(); place != "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return err
}

// Locate returns node with s as its Source. It adds no node to the tree.
func (s Source) Locate(node Node) Node {
	if l, again := node.(located); again {
		l.source = s
		return l
	}
	if node == nil { // registration refuses it
		return nil
	}
	return located{Node: node, source: s}
}

// A located node has been given a place, an edit of its description by [Explain], or both.
type located struct {
	Node
	source Source
	edit   func(*Description)
}

func (l located) Spec() Spec {
	spec := l.Node.Spec()
	spec.Source = cmp.Or(l.source, spec.Source)
	return spec
}

// Located gives registration the node itself, whose other methods the wrapper hides.
func (l located) Located() Node { return l.Node }
