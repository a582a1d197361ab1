// Package demo is a scripted tour of the sample game. It plays the game server's
// part against a real orchestrator process, and checks each thing that it shows.
package demo
