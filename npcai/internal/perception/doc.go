// Package perception tracks how far a zone can trust what the game has reported, and says
// when to ask again: for a full update of the world, or for one line of sight.
package perception
