package nodes

import "slices"

// A TreeDef is a named tree that owners can run. Its methods return changed
// copies.
type TreeDef struct{ spec TreeSpec }

// A TreeSpec is a tree as a [Registry] takes it.
type TreeSpec struct {
	Name string
	// Version is saved with each instance. It starts at 1.
	Version uint64
	// Steps run in sequence.
	Steps []Node
	// Params must be given, with the right types, to start the tree.
	Params []VarSpec
	// After names the trees whose success starts this one.
	After []string
	// OnRename, if set, follows a migration's renaming of each node, so that an
	// [Extension] can move what it keeps under that id.
	OnRename func(s Save, from, to string)
	// Restartable starts a run again, where a patch would otherwise set its save aside for want
	// of its position. The run then passes over each effect as often as that has succeeded in it.
	// If the tree itself is removed, its runs end as they would with [RetireTree].
	//
	// In such a tree, what follows a "~" in an id is a revision. A node that is gone is taken to
	// have become a new one of its kind whose id differs only there, and several do so in order.
	Restartable bool
	// Notes are set for a tree whose authors write no Go.
	Notes MemoryNotes
	// Managed leaves the tree to its [Extension]: the game cannot start or stop
	// it by name, and is not sent tree.finished.
	Managed bool
	// ForActors makes it a Managed tree that only an [Actor] runs. It cannot await
	// broadcasts.
	ForActors bool
	// OwnerKind and Requires tell tools that play a Managed tree who may run it, and what
	// must come first. It is the Extension that enforces them.
	OwnerKind string
	Requires  []Prerequisite
	// Source is where the author made the definition.
	Source Source
}

// A Prerequisite is a quest that an owner must have completed, with one of the
// Outcomes if there are any.
type Prerequisite struct {
	Quest    string
	Outcomes []string
}

// Tree defines a tree that runs its steps in order. It succeeds after the last
// and fails with the first that fails.
func Tree(name string, steps ...Node) TreeDef {
	return TreeDef{TreeSpec{Name: name, Version: 1, Steps: slices.Clone(steps), Source: Caller()}}
}

// Name returns the name by which the game starts the tree.
func (t TreeDef) Name() string { return t.spec.Name }

// Version sets the number that is saved with each instance. A save written by
// a higher version is set aside.
func (t TreeDef) Version(version uint64) TreeDef {
	t.spec.Version = version
	return t
}

// Needs makes tree.start reject params that lack one of these blackboard
// variables, or give it another type.
func (t TreeDef) Needs(params ...Variable) TreeDef {
	t.spec.Params = slices.Clone(t.spec.Params)
	for _, p := range params {
		t.spec.Params = append(t.spec.Params, p.Spec())
	}
	return t
}

// After makes the tree a stage, which starts whenever earlier succeeds for the
// same owner.
func (t TreeDef) After(earlier TreeDef) TreeDef {
	t.spec.After = append(slices.Clone(t.spec.After), earlier.Name())
	return t
}

// Define implements [Definition].
func (t TreeDef) Define(r Registry) { r.AddTree(t.spec) }
