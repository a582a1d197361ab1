// Package route runs a function on a partition, in whichever process holds it.
//
// A function is registered under a name in every process. It is called directly if this process
// holds the partition, and otherwise through the subject <world>.internal.ask.<partition>.<name>.
// Processes of different releases call each other, so those names and their JSON must not change.
package route
