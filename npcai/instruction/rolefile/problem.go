package rolefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/npcai/instruction/internal/spelling"
)

// A Problem is an error or a warning about a place in a file.
type Problem struct {
	File string
	// Line and Column count from 1. They are zero for the file as a whole.
	Line, Column int
	Cause        string
	// Via lists the references that led here as file:line:column, the nearest first.
	// A problem that several roles share is given once, with the first one's chain.
	Via []string
}

// Error returns one line.
func (p Problem) Error() string {
	line := place{p.File, p.Line, p.Column}.String() + ": " + p.Cause
	if len(p.Via) > 0 {
		line += " (via " + strings.Join(p.Via, ", ") + ")"
	}
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(line)
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d:%d", p.file, p.line, p.column)
}

type problems struct {
	errors, warnings []Problem
	seen             map[problemKey]bool
	// failures counts repeats too, so it tells whether any one step went wrong.
	failures int
	hints    *hints
}

// hints are shared by all the expansions of a load.
type hints struct {
	given map[problemKey]string
	// compared counts the names that have been compared to find them.
	compared int
}

// A problemKey identifies a problem, so that it is reported once.
type problemKey struct {
	at    place
	cause string
}

func (p *problems) fail(at place, in *scope, format string, args ...any) {
	p.failures++
	p.add(&p.errors, at, in, fmt.Sprintf(format, args...))
}

func (p *problems) warn(at place, in *scope, format string, args ...any) {
	p.add(&p.warnings, at, in, fmt.Sprintf(format, args...))
}

// repeatAsWarning warns of a problem that another expansion found, with its chain of references.
func (p *problems) repeatAsWarning(problem Problem) {
	before := len(p.warnings)
	if p.add(&p.warnings, place{problem.File, problem.Line, problem.Column}, nil, problem.Cause); len(p.warnings) > before {
		p.warnings[before].Via = problem.Via
	}
}

func (p *problems) add(to *[]Problem, at place, in *scope, cause string) {
	if len(*to) > maxProblems || p.seen[problemKey{at, cause}] {
		return
	}
	if p.seen == nil {
		p.seen = map[problemKey]bool{}
	}
	p.seen[problemKey{at, cause}] = true
	if len(*to) == maxProblems {
		cause = fmt.Sprintf("more than %d problems: the rest are not listed", maxProblems)
	}
	problem := Problem{File: at.file, Line: at.line, Column: at.column, Cause: cause}
	for ; in != nil && in.caller != nil; in = in.caller {
		problem.Via = append(problem.Via, in.calledAt.String())
	}
	*to = append(*to, problem)
}

// hint ends a message about an unknown name. It searches once for each mistake, however
// many roles share it, and gives up when a load has compared too many names.
func (p *problems) hint(at place, name string, known []string) string {
	mistake := problemKey{at, name}
	if _, searched := p.hints.given[mistake]; !searched && len(known) > 0 && p.hints.compared < maxComparisons {
		p.hints.compared += len(known)
		best, _ := spelling.Nearest(name, known)
		p.hints.given[mistake] = "; the nearest is " + quote(best)
	}
	return p.hints.given[mistake]
}

// warnOfOthers warns of each attribute of v that is not among known.
func (p *problems) warnOfOthers(v *value, in *scope, owner string, known ...string) {
	for _, m := range v.members {
		if !slices.Contains(known, m.key) {
			p.warn(m.at, in, "unknown attribute %s on %s is ignored%s", quote(m.key), owner, p.hint(m.at, m.key, known))
		}
	}
}

// checkRootKey ignores the game's own keys, unless one looks like a misspelling.
func (p *problems) checkRootKey(m member, in *scope, known ...string) {
	if meant, ok := misspelled(m.key, known); ok && meant != m.key {
		p.warn(m.at, in, "unknown key %s is left to the game; did you mean %q?", quote(m.key), meant)
	}
}

func (p *problems) err() error {
	var all []error
	for _, problem := range inOrder(p.errors) {
		all = append(all, problem)
	}
	return errors.Join(all...)
}

func inOrder(problems []Problem) []Problem {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return problems
}

// brief shortens text from a file so that it fits in a message.
func brief(s string) string {
	const most = 160
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}

func quote(s string) string { return strconv.Quote(brief(s)) }

// misspelled returns the known name that name is probably meant to be.
func misspelled(name string, known []string) (string, bool) {
	best, edits := spelling.Nearest(name, known)
	return best, edits >= 0 && edits <= min(2, len(best)/4)
}
