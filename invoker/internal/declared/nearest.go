package declared

import (
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/throughline-engine/throughline/events"
)

// Nearest returns the candidate that name is likeliest to be a misspelling of, the first in a tie,
// or "" if none is near.
func Nearest(name string, candidates iter.Seq[string]) string {
	name = strings.ToLower(name[:min(len(name), events.MaxNameBytes)]) // bounds the cost of comparing
	nearest, least := "", 0
	for candidate := range candidates {
		if edits := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); nearest == "" || edits < least {
			nearest, least = candidate, edits
		}
	}
	if least > max(len(name), len(nearest))/2 {
		return ""
	}
	return nearest
}
