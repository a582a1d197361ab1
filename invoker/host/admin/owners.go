package admin

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

// The commands that read the index of owners.
const (
	ListOwners  Command[OwnersRequest, OwnersAnswer]           = "owners"
	CountOwners Command[CountOwnersRequest, CountOwnersAnswer] = "owners.count"
)

// An OwnerStatus is how an owner's latest run of a tree stands.
type OwnerStatus string

// The statuses. A run that was abandoned or stopped has failed.
const (
	OwnerActive    OwnerStatus = "active"
	OwnerSetAside  OwnerStatus = "set_aside"
	OwnerCompleted OwnerStatus = "completed"
	OwnerFailed    OwnerStatus = "failed"
)

// An OwnerFilter chooses owners by where they are in one tree.
type OwnerFilter struct {
	// Tree is required. It also finds the saves that still have one of its former names.
	Tree string `json:"tree"`
	// Node, unless it is empty, is the id of a node that must be active, in the save or once that is patched.
	Node string `json:"node,omitzero"`
	// Status is empty for both the active and those set aside.
	Status OwnerStatus `json:"status,omitzero"`
	// WaitedSeconds is the least time since the node was entered.
	WaitedSeconds float64 `json:"waited_seconds,omitzero"`
}

// An OwnersRequest asks for one page of owners.
type OwnersRequest struct {
	OwnerFilter
	// Limit is at most 1,000, and zero means 100.
	Limit int `json:"limit,omitzero"`
	// After is empty for the first page, and then the Next of the page before.
	After string `json:"after,omitzero"`
}

// An OwnersAnswer has the longest waits first, or else finished owners by name. Later pages leave
// out those who have entered the node since the first page.
type OwnersAnswer struct {
	Owners []ListedOwner `json:"owners"`
	// Next is empty on the last page.
	Next string `json:"next,omitzero"`
	// Incomplete says that the index is still being built, so owners may be missing.
	Incomplete bool `json:"incomplete,omitzero"`
}

// A ListedOwner is where one owner stands in a tree. One that has finished has no node, version or time.
type ListedOwner struct {
	Owner events.Owner `json:"owner"`
	// Tree, Node and Version are as saved, so they may be those of before a patch.
	Tree   string      `json:"tree"`
	Status OwnerStatus `json:"status"`
	// Node is the one asked for, or else the innermost on the first running branch.
	Node    string `json:"node,omitzero"`
	Version uint64 `json:"version,omitzero"`
	// Run counts the owner's starts of the tree, from 1.
	Run           uint64    `json:"run,omitzero"`
	Since         time.Time `json:"since,omitzero"`
	WaitedSeconds float64   `json:"waited_seconds,omitzero"`
	// Reason is why it is set aside.
	Reason string `json:"reason,omitzero"`
	// Expired says that the run's period or season is over. It is saved as active until its owner's next event.
	Expired bool `json:"expired,omitzero"`
	// IfPayment is for a [RepairBatchRequest], and is as in [RepairOwnerRequest]. A listing leaves it empty.
	IfPayment string `json:"if_payment,omitzero"`
}

// A CountOwnersRequest names a tree, or none for all.
type CountOwnersRequest struct {
	Tree string `json:"tree,omitzero"`
}

// A CountOwnersAnswer counts owners as they are saved, without reading any.
type CountOwnersAnswer struct {
	// Counts are sorted by tree, node, status and version.
	Counts []OwnerCount `json:"counts"`
	// Incomplete is as in an [OwnersAnswer].
	Incomplete bool `json:"incomplete,omitzero"`
}

// An OwnerCount is the owners of one status at one node of one version of a tree.
type OwnerCount struct {
	Tree string `json:"tree"`
	// Node is empty for the tree as a whole.
	Node    string      `json:"node"`
	Status  OwnerStatus `json:"status"`
	Version uint64      `json:"version"`
	Owners  int         `json:"owners"`
	// Unpatched is how many of them were saved by another revision of the tree. Loading them may
	// move them, or set them aside.
	Unpatched int `json:"unpatched,omitzero"`
}
