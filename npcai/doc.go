// Package npcai runs NPC brains. The game owns geometry, physics and the results
// of combat; brains decide.
//
// A zone is an owner of kind "zone". It builds its view of the world from the
// game's sense messages, and an [NPC] for each body that the game has spawned with
// a brain. What must not be lost, such as threat, orders and each [Mind], is saved
// with the world. Positions in and intents out are live traffic, and never saved.
//
// Every style of brain is a [Brain] that sees and acts through [NPC]. The threat,
// utility, tree and instruction styles are packages below this one, and use
// nothing that a style of your own could not.
package npcai
