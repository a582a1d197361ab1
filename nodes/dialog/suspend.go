package dialog

import (
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const suspendedPrefix = "$dialog.suspended:"

// A slot numbers, from 1, a variable that holds a suspended run. The runs are kept out of the
// session, which every line and detour decodes at each change.
type slot int

func (n slot) variable() nodes.Var[[]byte] {
	return nodes.StateVar[[]byte](suspendedPrefix+strconv.Itoa(int(n)), nil)
}

// suspend puts away the run of the caller at an index.
func suspend(sc nodes.Scope, dialog string, at int) slot {
	n := slot(at + 1)
	n.variable().Set(sc, sc.(invokerContext).SuspendTree(dialog))
	return n
}

// take empties the slot, and returns the save that it held, if any.
func (n slot) take(c nodes.Context) []byte {
	if n == 0 {
		return nil
	}
	v := n.variable()
	save := v.Get(c)
	c.Store(nodes.OwnerState, v.Spec().Name, events.Value{})
	return save
}

// stopAbandoned interrupts the session's abandoned runs, and removes a session that held nothing else.
func stopAbandoned(sc nodes.Scope) {
	stopCallers(sc, sessionVar.Get(sc).Abandoned)
	s := sessionVar.Get(sc)
	if s.Abandoned = nil; s.Dialog == "" {
		sc.Store(nodes.OwnerState, sessionName, events.Value{})
	} else {
		s.save(sc)
	}
}

// stopCallers interrupts callers, the innermost first. A suspended one is resumed for that, so
// that its nodes exit.
func stopCallers(sc nodes.Scope, callers []caller) {
	for _, c := range slices.Backward(callers) {
		sc.StopTree(c.Dialog)
		if !c.running() && sc.(invokerContext).ResumeTree(c.Suspended.take(sc)) == nil {
			sc.StopTree(c.Dialog)
		}
	}
}
