package world

import (
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// WatchTypes has note told of the typed values that trees read and write, from now on.
// It is the only way to learn of a variable that is not among the definitions.
func (inv *World) WatchTypes(note func(exec.TypeUse)) { inv.onType = note }

// WatchesTypes and NoteType are called by [nodes.Var] and [nodes.NodeState].
func (s *step) WatchesTypes() bool { return s.inv.onType != nil && s.in != nil }

func (s *step) NoteType(v nodes.VarSpec, value any) {
	s.inv.onType(exec.TypeUse{
		Tree: s.in.tree.Name, Path: s.def().path, Variable: v, Listed: s.inv.catalog.variables[v.Name].Type, Value: value,
	})
}
