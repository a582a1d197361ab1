package rolefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// Options say which types the files may name.
type Options struct {
	// Types defaults to [instruction.Builtin].
	Types *instruction.Types
	// GameTypes leaves unknown types to the game instead of refusing them. Actions and
	// motions become custom intents, and sensors and filters read a fact.
	GameTypes bool
}

// A Set is what a folder holds.
type Set struct {
	// Roles are the Generic and Variant files, in the order of their paths.
	Roles    []instruction.Role
	Warnings []Problem
	// GameTypes are those that the roles leave to the game, sorted.
	GameTypes []GameType
}

// A GameType is a type that the game must implement.
type GameType struct {
	// Class is Sensor, Filter, HeadMotion, BodyMotion or Action.
	Class string `json:"class"`
	Name  string `json:"name"`
}

// Definitions returns the roles, to list with a game's other definitions.
func (s Set) Definitions() []nodes.Definition {
	definitions := make([]nodes.Definition, len(s.Roles))
	for i, role := range s.Roles {
		definitions[i] = role
	}
	return definitions
}

type loader struct {
	catalogs       map[string]catalog
	allowGameTypes bool
	files          map[string]*file
	names          []string
	found          problems
	hints          map[sighting]string
	// total and compared count the work of all expansions.
	total, compared int
}

// Load reads the .json files of a folder and its sub-folders. The same files always
// give the same roles.
//
// The error joins a [Problem] for each fault in the files. The Set then still has
// the warnings, the game types and the roles that could be built.
func Load(fsys fs.FS, options Options) (Set, error) {
	if options.Types == nil {
		options.Types = instruction.Builtin()
	}
	l := &loader{
		catalogs: catalogs(options.Types), allowGameTypes: options.GameTypes,
		files: map[string]*file{}, hints: map[sighting]string{},
	}
	if err := l.readFolder(fsys); err != nil {
		return Set{}, fmt.Errorf("read role folder: %w", err)
	}
	if len(l.files) == 0 && l.found.failures == 0 {
		return Set{}, errors.New("read role folder: it has no .json files")
	}
	var set Set
	gameTypes := map[GameType]bool{}
	for _, name := range l.names {
		if f := l.files[name]; f.root != nil && (f.form == generic || f.form == variant) && l.total <= maxLoadValues {
			x := l.expand(name, &l.found)
			if role, ok := x.role(f); ok {
				set.Roles = append(set.Roles, role)
			}
			maps.Copy(gameTypes, x.gameTypes)
		}
	}
	l.tryUnused()
	set.Warnings = inOrder(l.found.warnings)
	set.GameTypes = slices.SortedFunc(maps.Keys(gameTypes), func(a, b GameType) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Name, b.Name))
	})
	return set, l.found.err()
}

// tryUnused builds the templates and components that no role uses. Their faults are
// only warnings, since a default may be there just to be overridden.
func (l *loader) tryUnused() {
	unused := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool {
		f := l.files[name]
		return f.used || f.root == nil || f.form != abstract && f.form != component
	})
	var trial problems
	for _, name := range unused {
		if l.total > maxLoadValues {
			break
		}
		if x, f := l.expand(name, &trial), l.files[name]; f.form == abstract {
			x.role(f)
		} else {
			x.component(f)
		}
	}
	for _, p := range append(trial.errors, trial.warnings...) {
		if at := (place{p.File, p.Line, p.Column}); !l.found.seen[sighting{at, p.Cause}] {
			l.found.warn(at, nil, "%s (in a part that no role uses)", p.Cause)
		}
	}
}

// roleKeys are the keys at the root of a role that are about its brain.
var roleKeys = []string{"Version", "StartState", "Instructions", "StateTransitions"}

func (x *expansion) role(f *file) (role instruction.Role, ok bool) {
	before := x.failures
	in := x.template(f)
	if in == nil {
		return role, false
	}
	role.Name = f.name
	if err := events.ValidateName(f.name); err != nil && f.form != abstract {
		x.fail(place{file: f.path}, nil, "rename the file: brain %v", err)
	}
	role.Version = x.version(in)
	root := in.file.root
	x.origins[""] = origin{f.root.place, nil}
	for _, m := range root.members {
		switch {
		case m.key == "Version":
		case slices.Contains(roleKeys, m.key):
			if x.given(m, in) {
				x.decode(reflect.ValueOf(&role).Elem().FieldByName(m.key), m.value, in, m.key)
			}
		case m.key == "Reference" || m.key == "Modify" || m.key == "Content":
			x.fail(m.at, in, "a file of Type %s cannot have a %s", in.file.form, m.key)
		default:
			x.checkRootKey(m, in, append([]string{"Type", "Parameters"}, roleKeys...)...)
		}
	}
	if x.exhausted {
		return role, false
	}
	if listed := root.get("Instructions"); listed == nil || listed.kind == null {
		x.fail(root.place, in, "a role needs Instructions")
		return role, false
	}
	x.validate(role)
	return role, x.failures == before
}

// version is the highest that a template and its variants give, so that none of them
// can hide a rise in another.
func (x *expansion) version(in *scope) (highest uint64) {
	for ; in != nil; in = in.caller {
		var version uint64
		if v := in.file.root.get("Version"); v != nil && x.given(member{key: "Version", value: v}, in) {
			x.decode(reflect.ValueOf(&version).Elem(), v, in, "Version")
		}
		highest = max(highest, version)
	}
	return highest
}

// validate reports the engine's own objections at the places that they are about.
func (x *expansion) validate(role instruction.Role) {
	for _, fault := range role.Validate() {
		path := fault.Path
		from, known := x.origins[path]
		for ; !known; from, known = x.origins[path] {
			path = parent(path)
		}
		// What could not be read is missing from the role, which is no second fault.
		if !x.flawed[path] {
			x.fail(from.at, from.in, "%s: %s", leaf(fault.Path), brief(fault.Err.Error()))
		}
	}
}

// component builds a component with its defaults, only to find its faults.
func (x *expansion) component(f *file) {
	in := &scope{file: f, states: map[string]string{}}
	x.bind(in, nil)
	for _, state := range x.imports(in) {
		in.states[state] = state
	}
	for t, class := range classOf {
		if class == f.class {
			x.decode(reflect.New(t).Elem(), f.root.get("Content"), in, "Content")
		}
	}
}
