// Package gameserver stands in for a game, in the demo and in tests. It runs one zone of flat,
// open ground, where it moves bodies and resolves hits. It leaves every NPC's decisions to an
// orchestrator, which it knows only by the wire protocol.
//
// Like a real game it plays on while the orchestrator is down, and then sends the
// events that it could not.
package gameserver
