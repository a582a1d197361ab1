package yarn

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
)

const (
	// maxSuggestions bounds the searches for a near name, since each goes through all the names.
	maxSuggestions = 50
	// longName is the length from which one wrong letter is taken for a slip. Below it, shop is as near to stop.
	longName = 6
)

// ownCommands are the words that start a statement of the language or a built-in command.
var ownCommands = strings.Fields(`if elseif else endif once endonce enum case endenum set declare jump detour return call
	stop wait set_saliency accept_quest raise request reward`)

// warnOfUnset is for a variable that scripts only read. A misspelt one is valid Yarn, and stays at zero.
func (c *compiler) warnOfUnset(v *check.Variable) {
	suggestion := ""
	if len(c.warnings) < maxSuggestions {
		known := slices.Collect(maps.Keys(c.game.variables))
		for name, other := range c.Variables {
			if other.Declared || other.Assigned {
				known = append(known, name)
			}
		}
		suggestion = check.Suggest(v.Name, slices.Values(known))
	}
	c.warnings.Add(v.Pos, "no script sets $%s: declare it if the game does%s", v.Name, suggestion)
}

// warnIfMisspelt is for a command that goes to the game, as any unknown word does.
func (c command) warnIfMisspelt() {
	name := strings.ToLower(c.name)
	for _, known := range ownCommands {
		near := len(known) >= longName && len(name) <= len(known)+1 && levenshtein.ComputeDistance(name, known) == 1
		if name == known || near {
			c.warnings.Add(c.Pos, "%s is not built in, so it goes to the game; did you mean %q?", c.name, known)
			return
		}
	}
}
