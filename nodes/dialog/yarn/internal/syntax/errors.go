package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1, and a column is a Unicode character.
type Pos struct {
	File         string
	Line, Column int
}

// Position returns p, for the types that embed it.
func (p Pos) Position() Pos { return p }

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Error is one mistake in a script.
type Error struct {
	Pos   Pos
	Cause string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Cause }

// Errorf returns an Error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{pos, fmt.Sprintf(format, args...)}
}

// Errors is a list of mistakes, which prints as one on each line.
type Errors []*Error

// Add appends a mistake.
func (list *Errors) Add(pos Pos, format string, args ...any) {
	*list = append(*list, Errorf(pos, format, args...))
}

// Err returns the list in the order of files and positions and without repeats, or nil if it is empty.
func (list Errors) Err() error {
	if len(list) == 0 {
		return nil
	}
	slices.SortStableFunc(list, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return slices.CompactFunc(slices.Clone(list), func(a, b *Error) bool { return *a == *b })
}

func (list Errors) Error() string {
	lines := make([]string, len(list))
	for i, e := range list {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns each mistake as an error of its own.
func (list Errors) Unwrap() []error {
	errs := make([]error, len(list))
	for i, e := range list {
		errs[i] = e
	}
	return errs
}
