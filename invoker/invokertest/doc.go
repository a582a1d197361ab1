// Package invokertest plays stories against definitions in a Go test, with a
// fake clock and no NATS.
//
//	s := invokertest.New(t, definitions.All())
//	s.Start("fuse", events.Data{"seconds": 5}).Expect("fuse.lit")
//	s.Advance(5 * time.Second).Expect("fuse.exploded")
//
// Each story also tests that it survives a restart at any point. A twin takes
// the same steps, but is saved and restored into a new Invoker after every one,
// and the whole story is replayed, forward and backward, when the test ends. Any
// difference in commands or saved state fails the test, which is how state that is
// hidden in a closure or a node's field comes to light. A captured value that
// every run overwrites alike shows only with [Rebuilding].
package invokertest
