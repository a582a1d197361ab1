// Package host runs an orchestrator: it joins NATS, an Invoker and a store.
//
// [Start] reads a world's events, commits what they change, and then publishes the commands that
// they cause. With [Config.Partitions], several Hosts share a world, and each commit goes to a
// replicated log first. A [Host]'s methods are the admin commands, such as saves and repairs.
//
// This package only wires together the ones under internal, which docs/architecture.md describes.
package host
