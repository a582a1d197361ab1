package dialog

import "github.com/throughline-engine/throughline/nodes"

// Remembers implements [nodes.Rememberer].
func (l Line) Remembers() (whole bool, marks []string) {
	for _, o := range l.choices {
		if o.once {
			marks = append(marks, o.id)
		}
	}
	return l.once, marks
}

// RenameChoice follows a change of the id of a once-only choice, so that it stays hidden
// from those who have taken it. [nodes.MoveMark] follows one to another line.
func RenameChoice(line, from, to string) nodes.MigrationStep {
	return nodes.MoveMark(line, from, line, to)
}
