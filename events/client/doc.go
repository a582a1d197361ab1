// Package client connects a game server written in Go to Throughline.
//
// A game with one loop and a save of its own opens a [Game], which never blocks
// the loop, and whose state goes into that save.
//
// A [Client] publishes events, answers requests and asks queries, and waits for
// each. It has two ways to read commands. A game with one place to apply them calls
// [Client.Consume], and NATS remembers how far it got. A game whose players move
// between shards runs a [Follower] on each, and stores a [Position] with each player.
//
// A [Zone] connects a game loop to a zone of NPCs.
//
// Everything here works with the rights of the embedded server's game login.
package client
