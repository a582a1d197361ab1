// Package inside is what the host, the test kit and the search need of an Invoker, and no
// user does. Keeping it here keeps it from being a promise.
package inside

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Core is the rest of an Invoker's methods. Each is described where it is implemented.
type Core interface {
	// For tools that play trees by themselves.
	Prospect(events.Owner) (Prospect, error)
	GameVariables() []nodes.VarSpec
	Observe(Observer)
	WatchTypes(note func(TypeUse))
	Rewind(snapshot []byte) error
	Backtrack(snapshot []byte) error

	// For the host's loop.
	Congested() bool
	Loaded() int
	Residents(kind string) []events.Owner
	Rebase(now time.Time)
	StepCalendar(to time.Time)
	HandleRepair(events.Event) error
	Withhold(paid func(events.Command) (bool, error)) error
	Answer(request events.Command, ok bool) error
	Migrate(after events.Owner, limit int, each func(Patched)) (next events.Owner, sent []events.Command, err error)
	Misfits(name events.Owner, saved *record.Owner, each func(Patched)) error
	VerdictID() uint64
	Verdict() []Ruling

	// For a world of several partitions.
	Letters() (read, written uint64)
	HandleParcel(parcel record.Parcel, at time.Time) error
}

// A Share is a Source that holds one partition of a world. Its Invoker must be given only
// that partition's events, and all parcels.
type Share interface {
	Partition() record.Partition
}
