// Package declared holds a studio's declarations of events and commands, and checks content and
// the game's events against them. Each Go type becomes a JSON Schema, and the checks are made from
// that, so what a game programmer is given is what is enforced.
package declared
