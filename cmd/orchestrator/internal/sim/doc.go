// Package sim is a small game server for one zone of flat, open ground. It moves
// bodies and resolves hits, and leaves every NPC's decisions to an orchestrator,
// which it knows only by the wire protocol.
//
// Like a real game it plays on while the orchestrator is down, and then sends the
// events that it could not.
package sim
