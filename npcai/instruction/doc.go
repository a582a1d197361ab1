// Package instruction is the style of brain that is a list of instructions in order
// of priority. At each think, the first whose sensor matches moves the head and the
// body and runs its actions.
//
// A [Role] is plain data, written in Go or read from a designer's file. The exported
// fields of its parts are the attributes of that file, times are in seconds, and a
// [2]float64 is a range to draw from. A part with defaults other than zero has a
// constructor that gives them.
//
// A studio adds parts by implementing [Sensor], [Filter], [HeadMotion], [BodyMotion]
// or [Action]. Each turns itself, once, into a function that all the role's NPCs
// share, and keeps what is one NPC's in a [Memory].
package instruction
