// Package exec runs steps. A step is one event, timer or patch for one owner, run to its end.
//
// A [Runner] is the way in, and holds all of a step's scratch state. Whatever lies outside the
// owner is reached through an [Env]. Inside a step, the dispatcher offers events to nodes, the
// walker enters and leaves nodes, and the waiter keeps their timers and requests. Definitions
// see the step as a content, which is their Context, Frame or Scope.
package exec
