// Package state holds what is saved for a world in the form that it has in memory: owners,
// their running trees and their variables. It calls no node.
//
// owner.go and instance.go have that form, and record.go converts it to and from records.
package state
