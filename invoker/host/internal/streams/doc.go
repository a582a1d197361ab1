// Package streams carries a world's events and commands on NATS JetStream.
//
// [Open] prepares the two streams and returns a [Bus], which reads events in order with no
// silent gap, publishes each command once, and trims both streams.
//
// No fault is retried here. A server that comes back may have lost the end of its
// streams, so after any error the caller opens a new Bus, asks [Bus.Locate] and
// [Publisher.Position] what the streams hold, and goes on from there. Only
// [ErrUnusable] and [ErrMismatch] need a person.
package streams
