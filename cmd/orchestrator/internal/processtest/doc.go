// Package processtest tests the orchestrator as real processes on loopback.
//
// The test binary runs itself as the orchestrator, or as a NATS server, so the
// race detector watches those too. A package that uses it calls [Main] from
// its TestMain. Every process is killed when its test ends.
package processtest
