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

// warnIfHalfUsed is for an undeclared variable that scripts only read, or only set. A misspelt one
// is valid Yarn, and is one or the other.
func (c *compiler) warnIfHalfUsed(v *check.Variable) {
	if v.Declared || v.Assigned && v.Read {
		return
	}
	suggestion := ""
	if len(c.warnings) < maxSuggestions {
		known := slices.Collect(maps.Keys(c.game.variables))
		for name, other := range c.Variables {
			if other.Declared || other.Assigned && !v.Assigned || other.Read && v.Assigned {
				known = append(known, name)
			}
		}
		suggestion = check.Suggest(v.Name, slices.Values(known))
	}
	verb := "sets"
	if v.Assigned {
		verb = "reads"
	}
	c.warnings.Add(v.Pos, "no script %s $%s: declare it if the game does%s", verb, v.Name, suggestion)
}

// warnIfMisspelt is for a command that goes to the game, as any unknown word does.
func (c command) warnIfMisspelt() {
	name := strings.ToLower(c.name)
	for _, known := range ownCommands {
		near := len(name) <= len(known)+1 && levenshtein.ComputeDistance(name, known) == 1
		if name == known || isMistyped(name, known) || near && (len(known) >= longName || c.hasArgumentsOf(known)) {
			c.warnings.Add(c.Pos, "%s is not built in, so it goes to the game; did you mean %q?", c.name, known)
			return
		}
	}
}

// isMistyped reports whether name is word with two letters swapped, one doubled, or one left out
// after the first. Unlike a wrong letter, these seldom make another word, though rise is one.
func isMistyped(name, word string) bool {
	for i := range len(word) {
		before, letter, after := word[:i], word[i:i+1], word[i+1:]
		swapped := after != "" && name == before+after[:1]+letter+after[1:]
		if swapped || name == before+letter+letter+after || i > 0 && name == before+after && name != "rise" {
			return true
		}
	}
	return false
}

// hasArgumentsOf reports whether the command goes on as only a built-in one would.
func (c command) hasArgumentsOf(known string) bool {
	if len(c.Words) < 2 {
		return false
	}
	first, _ := c.Words[1].Literal()
	return known == "jump" && len(c.Words) == 2 && c.Nodes[first] != nil || known == "set" && strings.HasPrefix(first, "$")
}
