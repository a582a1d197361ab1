// Package state holds what is saved for a world in the form that it has in memory: owners,
// their running trees, their variables and their residents. It calls no node.
package state
