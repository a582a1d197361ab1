package instruction

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/npcai/instruction/internal/spelling"
)

// ErrStateNeverSet is the cause of the [Fault] of a sensor that tests for a state which the role never sets.
var ErrStateNeverSet = errors.New("nothing sets the state")

// A stateUse is a part that sets a state or tests for one. An exempt one needs no counterpart.
type stateUse struct {
	state
	path   string
	exempt bool
}

// checkTested refuses a test for a state that nothing enters, which is a misspelling
// more often than not.
func (c *Compiler) checkTested() {
	entered, bare := map[state]bool{{}: true}, map[string]bool{}
	for _, s := range c.entered {
		entered[s.state], entered[state{main: s.main}] = true, true
		entered[state{s.main, cmp.Or(s.sub, defaultSub)}], entered[state{sub: cmp.Or(s.sub, defaultSub)}] = true, true
		bare[s.sub] = bare[s.sub] || s.main == "" && s.sub != ""
	}
	for _, s := range c.tested {
		if byParts := entered[state{main: s.main}] && bare[s.sub]; !s.exempt && !entered[s.state] && !byParts {
			c.faults = append(c.faults, Fault{Path: s.path, Err: fmt.Errorf("%w %q: add IgnoreMissingSetState if the game does", ErrStateNeverSet, s.state)})
		}
	}
}

// checkEntered notes each action that sets a state that nothing tests for. In a role that tests for none, the
// states are only labels for the game.
func (c *Compiler) checkEntered() {
	if len(c.tested) == 0 {
		return
	}
	known := map[state]bool{{main: c.start.main}: true, {sub: c.start.sub}: true}
	for _, s := range c.tested {
		known[state{main: s.main}], known[state{sub: s.sub}] = true, true
	}
	for _, s := range c.entered {
		if part, found := unknownPart(s.state, known); found && !s.exempt {
			hint, likely := hintFor(part, known)
			fault := Fault{Path: s.path, Err: fmt.Errorf("nothing tests for the state %q%s", part, hint)}
			if c.untested = append(c.untested, fault); likely {
				c.warnings = append(c.warnings, fault)
			}
		}
	}
}

// checkNamed returns an error for a state from the game that the role does not mention.
func (p *program) checkNamed(s state) error {
	part, found := unknownPart(s, p.named)
	if !found {
		return nil
	}
	hint, _ := hintFor(part, p.named)
	return fmt.Errorf("its role has no state %q%s", part, hint)
}

// unknownPart returns the main state or the sub-state of s that is not known.
func unknownPart(s state, known map[state]bool) (part state, found bool) {
	if part = (state{main: s.main}); s.main != "" && !known[part] {
		return part, true
	}
	part = state{sub: s.sub}
	return part, s.sub != "" && s.sub != defaultSub && !known[part]
}

// hintFor ends a message about an unknown part of a state, and reports whether that is likely a misspelling.
func hintFor(part state, known map[state]bool) (hint string, likely bool) {
	var names []string
	for s := range known {
		if s != (state{}) && (s.main == "") == (part.main == "") {
			names = append(names, s.String())
		}
	}
	best, edits := spelling.Nearest(part.String(), names)
	if edits < 0 {
		return "", false
	}
	return fmt.Sprintf("; the nearest is %q", best), edits <= min(2, len(best)/2)
}
