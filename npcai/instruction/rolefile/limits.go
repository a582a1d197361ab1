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

	maxExpressionBytes = 1024
	maxProblems        = 1000
	maxComparisons     = 200_000
)
