// Package host joins NATS, an Invoker and a store into a running orchestrator.
//
// Three stages overlap. Events are stepped as they are read; whatever has been
// stepped is committed as one entry as soon as the disk is free, so groups grow
// under load and nothing waits when idle; and committed commands are published.
// Each stage stalls the one before it when it falls behind.
//
// With [Config.Partitions], several Hosts share a world. Each partition is then that same
// loop, which commits to a replicated log before its store.
package host
