package rolefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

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
	// LeaveToGame names types, separated by commas, that are left to the game even though Types has
	// them. A name such as "Action.Sequence" applies to one class.
	LeaveToGame string
}

// A Set is what a folder holds.
type Set struct {
	// Roles are the Generic and Variant files, in the order of their paths.
	Roles    []instruction.Role
	Warnings []Problem
	// GameTypes are those that the roles leave to the game, sorted.
	GameTypes []GameType
	// GameFacts are the sensors and filters among those that have attributes, once for each set of them, sorted.
	GameFacts []GameFact
	// sources are by the role's name. They are kept apart so that roles which differ only in layout are equal.
	sources map[string]map[string]nodes.Source
}

// A GameType is a type that the game must implement.
type GameType struct {
	// Class is Sensor, Filter, HeadMotion, BodyMotion or Action.
	Class string `json:"class"`
	Name  string `json:"name"`
}

// A GameFact is a test with attributes, which the game answers in the fact of that Name.
type GameFact struct {
	// Class is Sensor, for a fact of the NPC, or Filter, for one of the candidate.
	Class  string      `json:"class"`
	Name   string      `json:"name"`
	Type   string      `json:"type"`
	Params events.Body `json:"params"`
}

// Definitions returns the roles with their Sources set, to list with a game's other definitions.
func (s Set) Definitions() []nodes.Definition {
	definitions := make([]nodes.Definition, len(s.Roles))
	for i, role := range s.Roles {
		role.Sources = s.sources[role.Name]
		definitions[i] = role
	}
	return definitions
}

type loader struct {
	catalogs       map[string]catalog
	allowGameTypes bool
	files          map[string]*file
	names          []string
	absent         map[string]bool
	found          problems
	// total counts the values that all expansions have read.
	total int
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
		files: map[string]*file{}, absent: map[string]bool{}, found: problems{hints: &hints{given: map[problemKey]string{}}},
	}
	for _, name := range strings.Fields(strings.ReplaceAll(options.LeaveToGame, ",", " ")) {
		if !leaveToGame(l.catalogs, name) {
			return Set{}, fmt.Errorf("leave %s to the game: no built-in type has that name", quote(name))
		}
	}
	if err := l.readFolder(fsys); err != nil {
		return Set{}, fmt.Errorf("read role folder: %w", err)
	}
	if len(l.files) == 0 && l.found.failures == 0 {
		return Set{}, errors.New("read role folder: it has no .json files")
	}
	set := Set{sources: map[string]map[string]nodes.Source{}}
	gameTypes, gameFacts := map[GameType]bool{}, map[GameFact]bool{}
	for _, name := range l.names {
		if f := l.files[name]; f.root != nil && (f.form == generic || f.form == variant) && l.total <= maxLoadValues {
			x := l.expand(name, &l.found)
			x.withoutInteraction = l.dropsInteraction(f)
			if role, ok := x.role(f); ok {
				set.Roles, set.sources[role.Name] = append(set.Roles, role), x.sources()
			}
			maps.Copy(gameTypes, x.gameTypes)
			maps.Copy(gameFacts, x.gameFacts)
		}
	}
	l.tryUnused()
	set.Warnings = inOrder(l.found.warnings)
	set.GameTypes = slices.SortedFunc(maps.Keys(gameTypes), func(a, b GameType) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Name, b.Name))
	})
	set.GameFacts = slices.SortedFunc(maps.Keys(gameFacts), func(a, b GameFact) int {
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
	trial := problems{hints: l.found.hints}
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
		if at := (place{p.File, p.Line, p.Column}); !l.found.seen[problemKey{at, p.Cause}] {
			l.found.warn(at, nil, "%s (in a part that no role uses)", p.Cause)
		}
	}
}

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
