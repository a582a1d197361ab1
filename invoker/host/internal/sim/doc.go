// Package sim tests a whole world under faults, deterministically. It runs the real partition and
// eventlog packages on fakes of the store, the streams and the clock, and [Run] derives all that
// happens from one seed.
//
//   - scheduler.go runs one thread at a time on a virtual clock, and process.go groups threads
//     into processes that can be paused and killed.
//   - store.go, streams.go, bus.go and registers.go are the fakes. The contract tests hold each to the real thing.
//   - holder.go and driver.go run a partition, as the host and package runner do.
//   - game.go sends events, content.go pays a reward for each, and model.go checks the rewards.
//   - faults.go and saves.go disturb all that.
//
// Nothing here may read the real time, start a goroutine or depend on the order of a map.
package sim
