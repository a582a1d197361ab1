// Package reload replaces the content of a running world.
//
// A reload has two rounds. In the first, every process loads its own files and checks them against
// the partitions that it holds. Only if all agree does the second round have each play them. Nothing
// of this is saved: a process that starts reads its files, and is checked in the same way.
package reload
