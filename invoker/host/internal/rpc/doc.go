// Package rpc carries a JSON request and its answer over core NATS.
//
// A failure is answered with {"error":{"code","message"}}. A request that has "progress":true is
// sent {"progress":{"stage","done"}} until its answer is ready, so that its caller can tell slow
// work from a server that has died. A request for which there is no room is answered with the
// code "unavailable", and is not run.
package rpc
