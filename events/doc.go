// Package events holds what passes between a game and Throughline: owners,
// events, commands and values, with their subjects and limits. It imports no
// transport, so definitions and embedding games can use it freely.
package events
