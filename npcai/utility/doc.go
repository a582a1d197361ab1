// Package utility builds brains that choose among small behaviours by score.
//
// At each think a [Brain] scores its behaviours, runs the best, and thinks again
// after the delay that the run returns. A choice stands for a short hold, so that
// two close scores do not make a body jitter.
//
// Behaviours keep no state of their own. What they remember, and what a designer
// tunes, is on each NPC's blackboard as an [npcai.Var], and is saved with the world.
package utility
