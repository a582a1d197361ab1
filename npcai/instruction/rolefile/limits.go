package rolefile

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
