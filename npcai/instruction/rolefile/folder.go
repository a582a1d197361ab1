package rolefile

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A form is the Type at the root of a file.
type form string

const (
	generic   form = "Generic"
	abstract  form = "Abstract"
	variant   form = "Variant"
	component form = "Component"
)

// The classes of component.
const (
	instructionClass = "Instruction"
	sensorClass      = "Sensor"
	filterClass      = "Filter"
	headMotionClass  = "HeadMotion"
	bodyMotionClass  = "BodyMotion"
	actionClass      = "Action"
	actionListClass  = "ActionList"
)

var (
	forms   = []string{string(generic), string(abstract), string(variant), string(component)}
	classes = []string{instructionClass, sensorClass, filterClass, headMotionClass, bodyMotionClass, actionClass, actionListClass}
)

type file struct {
	name, path string
	// root is nil if the file is unusable, which has been reported.
	root  *value
	form  form
	class string
	used  bool
}

func (f *file) describe() string {
	if f.form == component {
		return "of Class " + f.class
	}
	return "of Type " + string(f.form)
}

// readFolder reads every JSON file but the hidden ones, which editors and version
// control leave about.
func (l *loader) readFolder(fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil:
			l.found.fail(place{file: name}, nil, "read folder: %v", err)
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && strings.EqualFold(path.Ext(name), ".json"):
			l.readFile(fsys, name)
		}
		return nil
	})
}

func (l *loader) readFile(fsys fs.FS, name string) {
	f := &file{name: strings.TrimSuffix(path.Base(name), path.Ext(name)), path: name}
	if first := l.files[f.name]; first != nil {
		l.found.fail(place{file: name}, nil, "the name %s is taken by %s", quote(f.name), first.path)
		return
	}
	l.files[f.name], l.names = f, append(l.names, f.name)
	source, err := read(fsys, name)
	if err != nil {
		l.found.fail(place{file: name}, nil, "read file: %v", err)
		return
	}
	if root := parse(name, source, &l.found); root != nil && l.classify(f, root) {
		f.root = root
	}
}

func (l *loader) classify(f *file, root *value) bool {
	if root.kind != object {
		l.found.fail(root.place, nil, "a role file holds one object, not %s", root)
		return false
	}
	f.form = generic
	if given := root.get("Type"); given != nil {
		f.form = form(l.oneOf("Type", given, forms))
	}
	if f.form != component {
		return f.form != ""
	}
	if root.get("Class") == nil || root.get("Content") == nil {
		l.found.fail(root.place, nil, "a Component needs a Class and a Content")
		return false
	}
	f.class = l.oneOf("Class", root.get("Class"), classes)
	return f.class != ""
}

func (l *loader) oneOf(name string, v *value, known []string) string {
	i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, v.text) })
	if i < 0 {
		l.found.fail(v.place, nil, "%s: want one of %s, not %s", name, strings.Join(known, ", "), v)
		return ""
	}
	return known[i]
}
