package rolefile

import (
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// An expansion builds one role. It decodes into Go values what its linker and its evaluator
// make of the files. A method of any of the three returns nil only after a problem has been reported.
type expansion struct {
	*evaluator
	links *linker

	catalogs       map[string]catalog
	allowGameTypes bool
	// withoutInteraction leaves the interactionKeys unread.
	withoutInteraction bool

	gameTypes map[GameType]bool
	gameFacts map[GameFact]bool
	// origins holds where each part was written, and flawed whether it could not be read, by its path in the role.
	origins map[string]origin
	flawed  map[string]bool
}

type origin struct {
	at place
	in *scope
}

func (l *loader) expand(name string, found *problems) *expansion {
	// The seed is the role's name, because every server and every restart must compute the same role.
	seed := fnv.New64a()
	seed.Write([]byte(name))
	b := &budget{problems: found, role: name, total: &l.total}
	values := &evaluator{b, functions(rand.New(rand.NewPCG(seed.Sum64(), 0)))}
	return &expansion{
		evaluator: values, links: &linker{evaluator: values, files: l.files, names: l.names, absent: l.absent},
		catalogs: l.catalogs, allowGameTypes: l.allowGameTypes,
		origins: map[string]origin{}, gameTypes: map[GameType]bool{}, gameFacts: map[GameFact]bool{}, flawed: map[string]bool{},
	}
}

// roleKeys are the keys at the root of a role that are about its brain.
var roleKeys = []string{"Version", "StartState", "Instructions", "StateTransitions", interactionKey, "InteractionRange", "IgnoreUntestedStates"}

func (x *expansion) role(f *file) (role instruction.Role, ok bool) {
	before := x.failures
	in := x.links.template(f)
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
		case m.key == "Version", x.withoutInteraction && slices.Contains(interactionKeys, m.key):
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
	// A file that could not be read may be what tests for a state.
	if !x.links.incomplete {
		for _, warning := range role.Warnings() {
			from, _ := x.originOf(warning.Path)
			x.warn(from.at, from.in, "%s: %s", leaf(warning.Path), brief(warning.Err.Error()))
			// It has been reported with its place, so registering the role need not repeat it.
			role.IgnoreUntestedStates = true
		}
	}
	return role, x.failures == before
}

// version returns the highest Version that a template and its variants give, so that raising any of them takes
// effect.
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

// validate reports the faults that [instruction.Role.Validate] finds, at their places in the files.
func (x *expansion) validate(role instruction.Role) {
	for _, fault := range role.Validate() {
		// A part that could not be read is missing from the role, and has been reported already. It may also be
		// what sets a state.
		if from, flawed := x.originOf(fault.Path); !flawed && (!x.links.incomplete || !errors.Is(fault, instruction.ErrStateNeverSet)) {
			x.fail(from.at, from.in, "%s: %s", leaf(fault.Path), brief(fault.Err.Error()))
		}
	}
}

// originOf returns where the nearest part that holds a path was written, and whether it could not be read.
func (x *expansion) originOf(path string) (from origin, flawed bool) {
	from, known := x.origins[path]
	for ; !known; from, known = x.origins[path] {
		path = parent(path)
	}
	return from, x.flawed[path]
}

// component builds a component with its defaults, only to find its faults.
func (x *expansion) component(f *file) {
	in := &scope{file: f, states: map[string]string{}}
	x.links.bind(in, nil)
	for _, state := range x.links.imports(in) {
		in.states[state] = state
	}
	for t, class := range classOf {
		if class == f.class {
			x.decode(reflect.New(t).Elem(), f.root.get("Content"), in, "Content")
		}
	}
}

// The limits that docs/role-files.md states.
const (
	maxFileBytes = 1 << 20
	// maxBrackets is checked before parsing, since the parser recurses without bound.
	maxBrackets = 20_000
	// maxDepth bounds the nesting in a file, and again once references are expanded.
	maxDepth      = 100
	maxReferences = 32
	// Expansion is counted in values, and text as one value for each textUnit bytes.
	maxRoleValues = 100_000
	maxLoadValues = 5_000_000
	textUnit      = 64

	maxProblems    = 1000
	maxComparisons = 200_000
)

// A budget holds the expansion of one role to the limits on its size and depth.
type budget struct {
	*problems
	role string
	// spent counts the values read for this role, and total those read for all roles.
	spent, depth int
	total        *int
	exhausted    bool
}

// spend counts work, and reports whether the expansion may go on.
func (b *budget) spend(at place, in *scope, values int) bool {
	if b.exhausted {
		return false
	}
	b.spent += values
	*b.total += values
	switch {
	case b.spent > maxRoleValues:
		b.fail(at, in, "%s expands past the limit of %d values", b.role, maxRoleValues)
	case *b.total > maxLoadValues:
		b.fail(at, in, "the roles together expand past the limit of %d values", maxLoadValues)
	default:
		return true
	}
	b.exhausted = true
	return false
}

// enter goes one level down. Whatever it reports, leave must follow.
func (b *budget) enter(at place, in *scope) bool {
	if b.depth++; b.depth > maxDepth && !b.exhausted {
		b.fail(at, in, "%s nests deeper than the limit of %d levels", b.role, maxDepth)
		b.exhausted = true
	}
	return !b.exhausted
}

func (b *budget) leave() { b.depth-- }
