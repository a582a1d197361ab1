// Package tree makes any behavior tree an NPC's brain.
//
// A brain is an ordered list of priorities, each a condition and a tree. At each
// think the first whose condition holds runs, and the one that it interrupts is
// paused until its turn comes again. The trees are made of the nodes of package
// nodes and the leaves of this one. A nodes.StateVar in them is a variable of the
// NPC's blackboard, and the events of package npcai reach their Await nodes.
package tree
