// Package explore plays each tree, quest and dialog on a real Invoker, to find soft-locks, faults
// and nodes that are never reached before a player does.
//
// The search is seeded and bounded by a count of moves, so one [Config] always
// gives one [Report]. It cannot look inside a lambda. A [Finding] that hinges on
// one says so, and a [Sample] supplies the data that a lambda wants.
package explore
