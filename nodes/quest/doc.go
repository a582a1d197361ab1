// Package quest adds quests to an Invoker: a journal, objectives, prerequisites,
// daily and weekly periods, parties, world events and rewards.
//
// A quest is a tree made by [New]. Its steps are the objectives and rewards of this
// package, mixed freely with any other nodes. The game drives it with quest.accept
// and quest.abandon, and reads it with the query "journal".
//
// What outlives a quest's tree is kept in owner variables named "$<quest>/...", by the
// ids of nodes, so content can be reordered under a save.
package quest
