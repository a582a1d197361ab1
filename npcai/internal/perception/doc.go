// Package perception tracks how far a zone can trust what the game has reported, and says
// when to ask for a full update of the world.
package perception
