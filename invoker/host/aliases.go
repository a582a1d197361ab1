package host

import "github.com/throughline-engine/throughline/invoker/host/admin"

// Progress is told now and then of long work: its stage, and how many keys or owners
// that stage has passed. It may be nil.
type Progress func(stage string, done int)

type (
	// Status says how far a world has got.
	Status = admin.Status
	// A PartitionStatus is one partition's share of a [Status].
	PartitionStatus = admin.PartitionStatus
	// A Census says where the owners of a world are, as they were saved.
	Census = admin.Census
	// A Crowd is the runs of one version of a tree in which one node is active.
	Crowd = admin.Crowd
	// An Aside is a save that fits no definition.
	Aside = admin.Aside
	// A Report says what today's definitions make, or would make, of every save.
	Report = admin.Report
	// A Place is the saves at one node that have one outcome.
	Place = admin.Place
	// An Outcome is what today's definitions make of a save.
	Outcome = admin.Outcome
	// An Explanation is an event, with what became of it.
	Explanation = admin.Explanation
	// A Reason is one sentence of an [Explanation].
	Reason = admin.Reason
)

// The outcomes, which [admin.Outcome] describes.
const (
	Unchanged  = admin.Unchanged
	Migrated   = admin.Migrated
	Completing = admin.Completing
	Stuck      = admin.Stuck
)
