// Package playtest plays content for one player, in a world that is only in memory, with a person
// standing in for the game. The command play and the inspector's preview are built on it.
//
// Nothing leaves a [Session]: what the game would be sent goes to the functions of its [Config].
// Its clock stands still unless it is told to move, so nothing times out while the person thinks.
package playtest
