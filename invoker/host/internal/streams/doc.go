// Package streams implements [backend.Bus] on NATS JetStream.
//
// [Open] prepares a world's two streams and returns a Bus. No fault is retried here: after any
// error the caller opens a new Bus, and compares the streams with its store before it goes on.
package streams
