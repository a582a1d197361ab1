// Package membership decides which process of a cluster holds which partition.
//
// Every [Process] announces itself as a [Member], and works out the same [Plan] from the members
// that it hears. For each partition that the plan gives it, it copies the log into a local store,
// waits for the [Lease], takes the log over, and passes the [Assignment] to [Config.Play].
//
// None of this is needed for safety, which rests on the fence in package eventlog. It only keeps
// processes from fighting over a log, so each process's view of the others is allowed to be wrong.
package membership
