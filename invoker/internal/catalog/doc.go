// Package catalog validates definitions and compiles each tree into a flat list of nodes.
//
// Nothing in a [Catalog] changes once [New] has returned, so all owners and steps share one.
package catalog
