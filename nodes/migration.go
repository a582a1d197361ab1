package nodes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// A Migration takes saves of a tree, quest or dialog from one version to the next.
// List it among the definitions. A save runs through those of each version in turn
// when its owner is loaded, and a version with only safe edits needs none. An owner who is
// not running the tree goes through them too, once, with a save that is at no node.
type Migration struct {
	// Tree is today's name.
	Tree  string
	From  uint64
	Steps []MigrationStep
}

// Migrate defines the steps from version from to the next. They apply in order.
func Migrate(tree string, from uint64, steps ...MigrationStep) Migration {
	return Migration{Tree: tree, From: from, Steps: slices.Clone(steps)}
}

// Define implements [Definition].
func (m Migration) Define(r Registry) { r.AddMigration(m) }

// A MigrationStep edits a save. If it returns an error or panics, the save is set
// aside as it was.
type MigrationStep func(Save) error

// A Save is one owner's run of a tree on its way through migrations. The Invoker
// implements it. Node ids are those of the version being left, or as an earlier
// step has renamed them.
type Save interface {
	Owner() events.Owner
	// At reports whether the save is at or inside a node.
	At(node string) bool
	// Load and Store reach the owner's state and the root's blackboard.
	Load(place Place, name string) events.Value
	Store(place Place, name string, v events.Value)

	// These do what the steps of the same names do.
	RenameNode(from, to string)
	MoveTo(from, to string)
	Restart()
	Retire()
	TrustOrder()
}

func step(edit func(Save)) MigrationStep { return func(s Save) error { edit(s); return nil } }

// RenameNode follows a change of a node's id. Its state, timer and memory carry over.
func RenameNode(from, to string) MigrationStep { return step(func(s Save) { s.RenameNode(from, to) }) }

// MoveTo takes saves that are at or inside from to the start of to, as a [Goto]
// would. from need no longer exist.
func MoveTo(from, to string) MigrationStep { return step(func(s Save) { s.MoveTo(from, to) }) }

// Restart interrupts the saves at any of some nodes, or all saves if none is named,
// and begins their steps again in the same run, with the blackboard as it is.
func Restart(at ...string) MigrationStep { return where(at, Save.Restart) }

// Retire ends, as interrupted, the saves at any of some nodes, or all saves if none
// is named.
func Retire(at ...string) MigrationStep { return where(at, Save.Retire) }

func where(at []string, edit func(Save)) MigrationStep {
	return step(func(s Save) {
		if len(at) == 0 || slices.ContainsFunc(at, s.At) {
			edit(s)
		}
	})
}

// TrustOrder lets saves through although an effect may now run twice or not at all,
// or a move or restart leads back to a reward that was paid.
func TrustOrder() MigrationStep { return step(Save.TrustOrder) }

// ChangeVar sets a variable from the saved value of another, which may be itself
// under an earlier type, and unsets that one. It does nothing if from is not set.
func ChangeVar[A, B any](from Var[A], to Var[B], convert func(A) B) MigrationStep {
	return func(s Save) error {
		saved := s.Load(from.spec.Place, from.spec.Name)
		if saved.IsNil() {
			return nil
		}
		a, err := events.As[A](saved)
		if err == nil {
			saved, err = events.ValueOf(convert(a))
		}
		if err != nil {
			return fmt.Errorf("change variable %q: %w", from.spec.Name, err)
		}
		s.Store(from.spec.Place, from.spec.Name, events.Value{})
		s.Store(to.spec.Place, to.spec.Name, saved)
		return nil
	}
}

// A Successor says what became of a tree, quest or dialog that is no longer defined
// under a name. List it among the definitions.
type Successor struct {
	// To is empty for one that is retired.
	From, To string
}

// RenameTree carries running saves, results and memories over to a new name.
func RenameTree(from, to string) Successor { return Successor{From: from, To: to} }

// RetireTree ends, as interrupted, the saves of a tree that has been removed. With no
// definition left, no clean-up runs; [Retire] does run it.
func RetireTree(name string) Successor { return Successor{From: name} }

// Define implements [Definition].
func (s Successor) Define(r Registry) { r.AddSuccessor(s) }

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

// A SharedMemory is something that owners remember by name in all trees, such as a dialog's
// reward, so it may move between them. A patch that drops one and adds another of the same kind
// in its place is refused, unless [RetireNode] or [MemoryNotes] retires the old one.
type SharedMemory struct {
	// Kind is what messages call it, such as "reward".
	Kind string
	// Names has at least one. An owner who remembers any of them has had it.
	Names []string
}

// MemoryNotes let authors who write no migrations understand and answer the refusal of an edit
// to a [SharedMemory].
type MemoryNotes struct {
	// Retired names those that are gone, from any tree, and that nothing takes over.
	Retired []string
	// Labels has the words by which an author knows each, under its first name. A memory that
	// appears in another tree with the label of one that is gone is taken to have been moved.
	Labels map[string]string
	// Remedy says what to do about one that is gone.
	Remedy func(gone SharedMemory) string
	// RenameRemedy says what to do if the tree is new and takes the place of one that is gone.
	// Setting it has such a tree refused if it makes one of the other's requests, or takes over
	// a detour with its effects, since a player may be in the middle of them. Retired may name the tree that is gone.
	RenameRemedy func(from string) string
	// Ordered holds the first names that come from a memory's place among those with its label.
	// A patch that adds or removes one of those is refused, and OrderRemedy, which must then be
	// set, says what to do. It is given their earlier names, in order.
	Ordered     map[string]bool
	OrderRemedy func(names []string) string
	// Resumes is for a restartable tree with no loops and no parallel nodes. A run whose step is
	// replaced goes on at the new one, and one that has had an effect and has passed a branch goes
	// on from where it was, since from the start it might take another way.
	Resumes bool
}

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
