package rolefile

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
)

// An expansion is the work of building one role from the files that it uses.
type expansion struct {
	*loader
	*problems
	name      string
	functions map[string]any
	// origins finds where a part was written, by its path in the role.
	origins   map[string]origin
	gameTypes map[GameType]bool
	// flawed has the paths of the parts that could not be read.
	flawed map[string]bool

	spent, depth int
	exhausted    bool
}

type origin struct {
	at place
	in *scope
}

func (l *loader) expand(name string, problems *problems) *expansion {
	// Every server and every restart must compute the same role.
	seed := fnv.New64a()
	seed.Write([]byte(name))
	return &expansion{
		loader: l, problems: problems, name: name,
		functions: functions(rand.New(rand.NewPCG(seed.Sum64(), 0))),
		origins:   map[string]origin{}, gameTypes: map[GameType]bool{}, flawed: map[string]bool{},
	}
}

// spend counts work, and reports whether the expansion may go on.
func (x *expansion) spend(at place, in *scope, values int) bool {
	if x.exhausted {
		return false
	}
	x.spent += values
	x.total += values
	switch {
	case x.spent > maxRoleValues:
		x.fail(at, in, "%s expands past the limit of %d values", x.name, maxRoleValues)
	case x.total > maxLoadValues:
		x.fail(at, in, "the roles together expand past the limit of %d values", maxLoadValues)
	default:
		return true
	}
	x.exhausted = true
	return false
}

// enter goes one level down. Whatever it reports, leave must follow.
func (x *expansion) enter(at place, in *scope) bool {
	if x.depth++; x.depth > maxDepth && !x.exhausted {
		x.fail(at, in, "%s nests deeper than the limit of %d levels", x.name, maxDepth)
		x.exhausted = true
	}
	return !x.exhausted
}

func (x *expansion) leave() { x.depth-- }

// hint ends a message about an unknown name. It searches once for each mistake, however
// many roles share it, and gives up when a load has compared too many names.
func (l *loader) hint(at place, name string, known []string) string {
	mistake := sighting{at, name}
	if _, searched := l.hints[mistake]; !searched && len(known) > 0 && l.compared < maxComparisons {
		l.compared += len(known)
		best, _ := nearest(name, known)
		l.hints[mistake] = "; the nearest is " + quote(best)
	}
	return l.hints[mistake]
}

// want resolves an attribute that must be of one kind. An absent one is nil.
func (x *expansion) want(k kind, name string, v *value, in *scope) *value {
	return x.check(k, name, x.resolve(v, in), in)
}

func (x *expansion) check(k kind, name string, v *value, in *scope) *value {
	if v != nil && v.kind != k {
		x.fail(v.place, in, "%s: want %s, not %s", name, k, v)
		return nil
	}
	return v
}

func (x *expansion) texts(name string, v *value, in *scope) (texts []string) {
	if v = x.want(list, name, v, in); v != nil {
		for _, item := range v.items {
			if item = x.want(text, name, item, in); item != nil {
				texts = append(texts, item.text)
			}
		}
	}
	return texts
}

func (x *expansion) warnOfOthers(v *value, in *scope, owner string, known ...string) {
	for _, m := range v.members {
		if !slices.Contains(known, m.key) {
			x.warn(m.at, in, "unknown attribute %s on %s is ignored%s", quote(m.key), owner, x.hint(m.at, m.key, known))
		}
	}
}

// checkRootKey lets the game's own keys be, unless one looks like a slip.
func (x *expansion) checkRootKey(m member, in *scope, known ...string) {
	if meant, ok := misspelled(m.key, known); ok && meant != m.key {
		x.warn(m.at, in, "unknown key %s is left to the game; did you mean %q?", quote(m.key), meant)
	}
}
