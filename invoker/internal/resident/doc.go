// Package resident loads, saves and guards a [nodes.Resident], the part of an owner, such as
// a zone's NPCs, that an extension keeps in memory and saves under keys of its own.
package resident
