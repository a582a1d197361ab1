// Package spelling finds the name that a mistyped one was meant to be.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that takes the fewest edits, ignoring case. With none known, edits is -1.
func Nearest(name string, known []string) (best string, edits int) {
	name, edits = fold(name), -1
	for _, candidate := range known {
		d := levenshtein.ComputeDistance(name, fold(candidate))
		if edits < 0 || d < edits || d == edits && candidate < best {
			best, edits = candidate, d
		}
	}
	return best, edits
}

// fold also shortens a name, since a comparison costs the product of two lengths.
func fold(name string) string { return strings.ToLower(name[:min(len(name), 160)]) }
