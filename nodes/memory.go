package nodes

import "errors"

// A Rememberer is a node whose id keys something that outlives its run, such as a reward
// that has been paid. A patch that drops such an id and adds another of the same kind is
// refused, unless a migration renames or retires the old one.
type Rememberer interface {
	Node
	// Remembers is called at registration. It reports whether the node as a whole is
	// remembered, and lists its marks: the fields of its [Frame.Memory] that are named
	// by ids of their own, as a line's once-only choices are.
	Remembers() (whole bool, marks []string)
}

func (cooldown) Remembers() (bool, []string)  { return true, nil }
func (r *random) Remembers() (bool, []string) { return r.noRepeats, nil }

// A memoryEditor is the rest of the Invoker's [Save].
type memoryEditor interface {
	RetireNode(id string, marks []string)
	MoveMark(fromNode, fromMark, toNode, toMark string)
}

func editMemory(edit func(memoryEditor)) MigrationStep {
	return func(s Save) error {
		editor, ok := s.(memoryEditor)
		if !ok {
			return errors.New("edit a node's memory: the save is not an Invoker's")
		}
		edit(editor)
		return nil
	}
}

// RetireNode says that nothing takes over what owners remember of a node, or of some of
// its marks, such as a line's choices. A reward that is added in its place is a new one,
// and is paid to those who had the old one too. It changes no save.
func RetireNode(id string, marks ...string) MigrationStep {
	return editMemory(func(e memoryEditor) { e.RetireNode(id, marks) })
}

// MoveMark carries one mark of a [Rememberer] over to another name, another node, or both.
func MoveMark(fromNode, fromMark, toNode, toMark string) MigrationStep {
	return editMemory(func(e memoryEditor) { e.MoveMark(fromNode, fromMark, toNode, toMark) })
}
