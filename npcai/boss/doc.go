// Package boss is a brain that joins a threat list to behavior trees. A [threat.Brain] chooses
// the target, chases and leashes, while the tree of the current [Phase] casts and summons on timers.
//
// Phases only go forward. When the fight ends the trees are interrupted and the adds removed, and
// a boss that has survived goes home to be healed.
package boss
