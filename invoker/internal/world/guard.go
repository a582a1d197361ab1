package world

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// wakeRetry is how long a Resident whose Wake has panicked is left alone.
const wakeRetry = time.Second

// A guardedResident reports the panics of the Resident methods that run outside any step,
// where nothing else would stop them from ending the process.
type guardedResident struct {
	nodes.Resident
	report func(fault Trace)
	// notBefore keeps a Wake that always panics from being called in a busy loop.
	notBefore time.Duration
}

// guardResident returns nil if create panics.
func (inv *World) guardResident(name events.Owner, create func(events.Owner) nodes.Resident) (guarded *guardedResident) {
	g := &guardedResident{report: func(fault Trace) {
		fault.Owner = name
		inv.emitTrace(fault)
	}}
	defer g.contain(nil)
	g.Resident = create(name)
	return g
}

// contain must be deferred. It also stores the panic in failure, unless that is nil.
func (g *guardedResident) contain(failure *error) {
	if p := recover(); p != nil {
		fault := faultOf(p)
		if g.report(fault); failure != nil {
			*failure = fault.Err
		}
	}
}

func (g *guardedResident) Load(part string, v events.Value) (fit nodes.Fit) {
	defer g.contain(&fit.Stuck)
	return g.Resident.Load(part, v)
}

func (g *guardedResident) Save(exact bool, put func(part string, v events.Value)) {
	defer g.contain(nil)
	g.Resident.Save(exact, put)
}

// Occupied is true after a panic, so that the owner's parts are still loaded at the next start.
func (g *guardedResident) Occupied() (occupied bool) {
	occupied = true
	defer g.contain(nil)
	return g.Resident.Occupied()
}

func (g *guardedResident) Due() (at time.Duration, wanted bool) {
	defer g.contain(nil)
	at, wanted = g.Resident.Due()
	return max(at, g.notBefore), wanted
}

// printable wraps an error of content's, whose own Error method may panic, as that of a nil
// pointer does. Formatting catches that.
func printable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w", err)
}
